// Float32 matmul in the portable form: one texel, four outputs of a row, at a time.

uvec4 texel_at(int texel) {
  int rest = texel;
  int quad = index_peel(rest, u_quads);
  int row = index_peel(rest, u_m);
  Layer layer = locate_layer(rest);
  vec4 total = vec4(0.0);
  for (int k = layer.k_begin; k < layer.k_end; k += 4)
    total += block_of_b(layer, k, quad) * clip_a(layer, k, fetch_a(layer, row, k));
  return finish(texel, total);
}
