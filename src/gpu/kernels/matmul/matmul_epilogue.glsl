// The epilogue of the float32 forms, which make the product a texel at a time.

vec4 finished_quad;

uint product_at(int index) { return pick_4(floatBitsToUint(finished_quad), index); }

uvec4 finish(int texel, vec4 product) {
  uint values[4];
  finished_quad = product;
  expression(texel * 4, values);
  return uvec4(values[0], values[1], values[2], values[3]);
}
