// Float32 pairs: unevaluated sums of a float in x and a much smaller one in y.

// a + b exactly, where a is 0 or its exponent is at least b's.
vec2 exact_sum_f32(float a, float b) {
  float sum = add_f32(a, b);
  return vec2(sum, add_f32(b, add_f32(a, -sum)));
}

// The same for any a and b.
vec2 exact_unordered_sum_f32(float a, float b) {
  bool ordered = magnitude_bits_f32(a) >= magnitude_bits_f32(b);
  return exact_sum_f32(select_f32(ordered, a, b), select_f32(ordered, b, a));
}

// a * b exactly.
vec2 exact_product_f32(float a, float b) {
  float product = multiply_f32(a, b);
#if HAS_FUSED_FMA
  return vec2(product, mad_f32(a, b, -product));
#else
  // Dekker's method: halves of 12 bits multiply without rounding.
  vec2 high = uintBitsToFloat(floatBitsToUint(vec2(a, b)) & 0xfffff000u);
  vec2 low = vec2(add_f32(a, -high.x), add_f32(b, -high.y));
  float error = ordered_mad_f32(high.x, high.y, -product);
  error = ordered_mad_f32(high.x, low.y, error);
  error = ordered_mad_f32(low.x, high.y, error);
  return vec2(product, ordered_mad_f32(low.x, low.y, error));
#endif
}

// a.x and b.x must meet the condition of exact_sum_f32.
vec2 add_pairs_f32(vec2 a, vec2 b) {
  vec2 sum = exact_sum_f32(a.x, b.x);
  return vec2(sum.x, sum.y + (a.y + b.y));
}

vec2 multiply_pairs_f32(vec2 a, vec2 b) {
  vec2 product = exact_product_f32(a.x, b.x);
  return vec2(product.x, mad_f32(a.x, b.y, mad_f32(a.y, b.x, product.y)));
}
