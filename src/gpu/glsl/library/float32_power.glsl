// pow in float32, as 2^(y log2 |x|). The product reaches 128, so the logarithm needs 32 good bits:
// it is carried in pairs, unevaluated sums of a float in x and a much smaller one in y.

// a + b exactly, where a is 0 or its exponent is at least b's.
vec2 exact_sum_f32(float a, float b) {
  float sum = add_f32(a, b);
  return vec2(sum, add_f32(b, add_f32(a, -sum)));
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

// Needs of a.x and b.x what exact_sum_f32 does.
vec2 add_pairs_f32(vec2 a, vec2 b) {
  vec2 sum = exact_sum_f32(a.x, b.x);
  return vec2(sum.x, sum.y + (a.y + b.y));
}

vec2 multiply_pairs_f32(vec2 a, vec2 b) {
  vec2 product = exact_product_f32(a.x, b.x);
  return vec2(product.x, mad_f32(a.x, b.y, mad_f32(a.y, b.x, product.y)));
}

// log2 |x| for a regular x, from ln(1 + f) = 2 atanh(s) with s = f / (2 + f).
vec2 log2_pair_f32(float x) {
  vec2 reduced = reduce_for_log_f32(x);
  vec2 denominator = exact_sum_f32(2.0, reduced.x);
  float reciprocal = 1.0 / denominator.x;
  vec2 s = vec2(multiply_f32(reduced.x, reciprocal), 0.0);
  vec2 check = exact_product_f32(s.x, denominator.x);
  s.y = (add_f32(reduced.x, -check.x) - mad_f32(s.x, denominator.y, check.y)) * reciprocal;

  // The first two coefficients are the series' own; the others are a minimax fit for |s| <= 0.172.
  vec2 squared = multiply_pairs_f32(s, s);
  float tail = mad_f32(mad_f32(0.3379599, squared.x, 0.41184402), squared.x, 0.57708025);
  vec2 series = exact_sum_f32(0.961796701, ordered_mad_f32(tail, squared.x, -7.02846181e-09));
  series = add_pairs_f32(vec2(2.88539004, 3.85192607e-08), multiply_pairs_f32(series, squared));
  return add_pairs_f32(vec2(reduced.y, 0.0), multiply_pairs_f32(series, s));
}

// 2^t for |t| below 256. All but the last rounding add up to well under half an ULP, so a power
// that a float can hold comes out exactly.
float exp2_pair_f32(vec2 t) {
  float n = roundEven(t.x);
  vec2 f = exact_sum_f32(add_f32(t.x, -n), t.y);

  // A minimax fit of ((2^f - 1) / f - ln 2) / f for |f| <= 0.501.
  float tail = mad_f32(1.5191289e-05, f.x, 0.00015455567);
  tail = mad_f32(tail, f.x, 0.0013333872);
  tail = mad_f32(tail, f.x, 0.009618079);
  tail = mad_f32(tail, f.x, 0.055504106);
  tail = mad_f32(tail, f.x, 0.2402265);
  vec2 series = exact_sum_f32(0.693147182, ordered_mad_f32(tail, f.x, -1.90465421e-09));
  series = add_pairs_f32(vec2(1.0, 0.0), multiply_pairs_f32(series, f));
  return scale_f32(add_f32(series.x, opaque_f32(series.y)), int(n));
}

float pow_f32(float x, float y) {
  vec2 logarithm = log2_pair_f32(x);
  vec2 t = exact_product_f32(logarithm.x, y);
  t.y = ordered_mad_f32(logarithm.y, y, t.y);
  uint bits = floatBitsToUint(exp2_pair_f32(t));

  if (!is_regular_f32(x) || magnitude_bits_f32(t.x) >= floatBitsToUint(256.0)) {
    uint base = magnitude_bits_f32(x);
    bits = (base > F32_ONE) != is_negative_f32(y) ? F32_INFINITY : 0u;
    bits = base == F32_ONE ? F32_ONE : bits;
    bits = are_ordered_f32(x, y) ? bits : F32_NAN;
    bits = is_zero_f32(y) || floatBitsToUint(x) == F32_ONE ? F32_ONE : bits;
  }
  if (is_negative_f32(x)) {
    bool whole = floatBitsToUint(trunc_f32(y)) == floatBitsToUint(y);
    bool odd = whole && (cast_f32_i32(y) & 1) != 0;
    bits = !whole && is_regular_f32(x) ? F32_NAN : bits | (odd ? F32_SIGN : 0u);
  }
  return opaque_bits_f32(bits);
}
