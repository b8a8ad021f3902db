// Adds up a float32 product's chunks, which follow one another in source 0, and finishes it.

vec4 partial_product(int texel, int chunk) {
  vec4 values = uintBitsToFloat(fetch0(min(chunk, u_chunks - 1) * u_chunk_texels + texel));
  return chunk < u_chunks ? values : vec4(0.0);
}

uvec4 texel_at(int texel) {
  vec4 total = vec4(0.0);
  // Four at a time, so that their fetches overlap.
  for (int chunk = 0; chunk < u_chunks; chunk += 4)
    total += (partial_product(texel, chunk) + partial_product(texel, chunk + 1)) +
             (partial_product(texel, chunk + 2) + partial_product(texel, chunk + 3));
  return finish(texel, total);
}
