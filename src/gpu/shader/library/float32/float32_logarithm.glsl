// Logarithms in float32.

// A regular |x| as m * 2^n with m in [sqrt(1/2), sqrt(2)): gives m - 1, which is exact, and n.
vec2 reduce_for_log_f32(float x) {
  const uint sqrt_half = 0x3f3504f3u;
  uint bits = magnitude_bits_f32(x);
  bool subnormal = bits < F32_MIN_NORMAL;
  uint offset = (subnormal ? floatBitsToUint(float(int(bits))) : bits) - sqrt_half;
  int n = (int(offset) >> 23) - (subnormal ? 149 : 0);
  return vec2(add_f32(uintBitsToFloat((offset & F32_FRACTION) + sqrt_half), -1.0), float(n));
}

// (ln(1 + f) - f) / f^2: a minimax fit for f from -0.293 to 0.414.
float log_series_f32(float f) {
  float series = mad_f32(-0.076385185, f, 0.12764874);
  series = mad_f32(series, f, -0.1316015);
  series = mad_f32(series, f, 0.14201264);
  series = mad_f32(series, f, -0.16623317);
  series = mad_f32(series, f, 0.2000125);
  series = mad_f32(series, f, -0.25000823);
  series = mad_f32(series, f, 0.3333333);
  return mad_f32(series, f, -0.5);
}

// `result` where x is positive and finite, and elsewhere the logarithm of x to any base.
float finish_log_f32(float x, float result) {
  uint bits = floatBitsToUint(x);
  if (bits - 1u >= F32_INFINITY - 1u) {
    uint otherwise = bits == F32_INFINITY ? F32_INFINITY : F32_NAN;
    return opaque_bits_f32(is_zero_f32(x) ? F32_SIGN | F32_INFINITY : otherwise);
  }
  return result;
}

// ln(1 + f) + n ln 2 + small.
float log_reduced_f32(float f, float n, float small) {
  float small_terms = ordered_mad_f32(log_series_f32(f), f * f, mad_f32(n, LN2_LOW, small));
  return ordered_mad_f32(n, LN2_HIGH, add_f32(f, small_terms));
}

float log_f32(float x) {
  vec2 reduced = reduce_for_log_f32(x);
  return finish_log_f32(x, log_reduced_f32(reduced.x, reduced.y, -0.0));
}

// The logarithm to the base in which e has the logarithm `of_e`, a pair, and 2 has `of_two`, whose
// first part is short enough to multiply exactly.
float log_to_base_f32(float x, vec2 of_e, vec2 of_two) {
  vec2 reduced = reduce_for_log_f32(x);
  float f = reduced.x;
  float small_terms = mad_f32(log_series_f32(f) * of_e.x, f, of_e.y);
  small_terms = ordered_mad_f32(small_terms, f, reduced.y * of_two.y);
  float fraction = ordered_mad_f32(f, of_e.x, small_terms);
  return finish_log_f32(x, ordered_mad_f32(reduced.y, of_two.x, fraction));
}

const float LOG10_E = 0.4342945;

float log2_f32(float x) { return log_to_base_f32(x, vec2(LOG2_E, 1.925963e-08), vec2(1.0, 0.0)); }

float log10_f32(float x) {
  return log_to_base_f32(x, vec2(LOG10_E, -1.010305e-08), vec2(0.301025390625, 4.605039e-06));
}

// ln(1 + x) + doublings * ln 2 for a pair x. What rounding takes from 1 + x comes back through the
// derivative.
float log1p_pair_f32(vec2 x, float doublings) {
  float sum = add_f32(1.0, x.x);
  float lost = add_f32(x.x, -add_f32(sum, -1.0)) + x.y;
  vec2 reduced = reduce_for_log_f32(sum);
  return finish_log_f32(sum, log_reduced_f32(reduced.x, reduced.y + doublings, lost / sum));
}

float log1p_scaled_f32(float x, float doublings) { return log1p_pair_f32(vec2(x, 0.0), doublings); }

float log1p_f32(float x) { return unless_tiny_f32(x, log1p_scaled_f32(x, -0.0)); }

float logaddexp_f32(float a, float b) {
  bool ordered = rank_f32(a) >= rank_f32(b);
  float larger = select_f32(ordered, a, b);
  vec2 gap = exact_unordered_sum_f32(select_f32(ordered, b, a), -larger);
  ScaledFloat32 ratio = exp_sum_f32(gap.x, gap.y);

  // The gap between equal infinities is NaN, which also fails this test.
  bool near = magnitude_bits_f32(gap.x) < floatBitsToUint(128.0);

  // Tiny terms are added at a larger scale, where neither is flushed and log1p changes nothing.
  int lift = near && ratio.exponent < -90 && abs(larger) < 1.0 ? 64 : 0;
  float excess = log1p_f32(select_f32(near, scale_f32(ratio.value, ratio.exponent + lift), 0.0));
  float sum = add_f32(multiply_f32(larger, power_of_two_f32(lift)), excess);
  return select_f32(are_ordered_f32(a, b), multiply_f32(sum, power_of_two_f32(-lift)), nan_f32());
}
