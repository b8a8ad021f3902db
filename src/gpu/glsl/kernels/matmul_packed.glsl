// What the float32 forms share. They need every row of A, B and the output to begin a texel, and
// count columns in quads. A 4x4 block is a mat4 whose GLSL columns are the matrix's rows.

vec4 fetch_a(Layer layer, int row, int k) {
  return uintBitsToFloat(fetch0((layer.a + row * u_a_row_stride + k) >> 2));
}

vec4 fetch_b(Layer layer, int k, int quad) {
  return uintBitsToFloat(fetch1(((layer.b + k * u_b_row_stride) >> 2) + quad));
}

// Whatever lies past the end of the inner axis may be NaN, so it is replaced, not multiplied away.
vec4 clip_a(Layer layer, int k, vec4 values) {
  return mix(vec4(0.0), values, lessThan(ivec4(0, 1, 2, 3), ivec4(layer.k_end - k)));
}

vec4 clip_b(Layer layer, int k, vec4 values) { return k < layer.k_end ? values : vec4(0.0); }

mat4 block_of_b(Layer layer, int k, int quad) {
  return mat4(fetch_b(layer, k, quad), clip_b(layer, k + 1, fetch_b(layer, k + 1, quad)),
              clip_b(layer, k + 2, fetch_b(layer, k + 2, quad)),
              clip_b(layer, k + 3, fetch_b(layer, k + 3, quad)));
}

vec4 finished_quad;

uint product_at(int index) { return pick_4(floatBitsToUint(finished_quad), index); }

// The epilogue, applied to one texel of the product.
uvec4 finish(int texel, vec4 product) {
  uint values[4];
  finished_quad = product;
  expression(texel * 4, values);
  return uvec4(values[0], values[1], values[2], values[3]);
}

#if !IS_FRAGMENT
void store_quad(int layer, int row, int quad, vec4 product) {
  int texel = (layer * u_m + row) * u_quads + quad;
  if (row < u_m && quad < u_quads) store(texel, finish(texel, product));
}

void store_block(int layer, int row, int quad, mat4 block) {
  store_quad(layer, row, quad, block[0]);
  store_quad(layer, row + 1, quad, block[1]);
  store_quad(layer, row + 2, quad, block[2]);
  store_quad(layer, row + 3, quad, block[3]);
}
#endif
