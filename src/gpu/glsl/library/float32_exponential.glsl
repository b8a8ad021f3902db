// exp, log and tanh in float32. The built-ins are off by anything from tens to millions of ULP.
// Each polynomial is a minimax fit of the relative error over the range that its comment gives.

// Adding this to a small float rounds it to an integer, which then sits in the sum's low bits.
const float F32_ROUNDER = 12582912.0;

// ln 2 in two parts. The first has 12 bits, so its product with an exponent is exact.
const float LN2_HIGH = 0.693115234375;
const float LN2_LOW = 3.19461833e-05;

float exp_f32(float x) {
  // x = n ln 2 + r. With the bias added, n's bits are the exponent field of 2^n.
  const float rounder = F32_ROUNDER + 127.0;
  float rounded = ordered_mad_f32(x, 1.44269504, rounder);
  float n = add_f32(rounded, -rounder);
  float r = mad_f32(n, -LN2_LOW, ordered_mad_f32(n, -LN2_HIGH, x));

  // e^r for |r| <= ln 2 / 2.
  float series = mad_f32(0.0013820967, r, 0.008368672);
  series = mad_f32(series, r, 0.041668262);
  series = mad_f32(series, r, 0.16666521);
  series = mad_f32(series, r, 0.49999994);
  series = ordered_mad_f32(mad_f32(series, r, 1.0), r, 1.0);

  // NaN is right on either side of this test.
  if (abs(x) > 87.0) {
    if (magnitude_bits_f32(x) < floatBitsToUint(128.0)) {
      return scale_f32(series, int(n));
    }
    return opaque_bits_f32(isnan_f32(x) ? F32_NAN : is_negative_f32(x) ? 0u : F32_INFINITY);
  }
  return multiply_f32(series, uintBitsToFloat(floatBitsToUint(rounded) << 23));
}

// A regular |x| as m * 2^n with m in [sqrt(1/2), sqrt(2)): gives m - 1, which is exact, and n.
vec2 reduce_for_log_f32(float x) {
  const uint sqrt_half = 0x3f3504f3u;
  uint bits = magnitude_bits_f32(x);
  bool subnormal = bits < F32_MIN_NORMAL;
  uint offset = (subnormal ? floatBitsToUint(float(int(bits))) : bits) - sqrt_half;
  int n = (int(offset) >> 23) - (subnormal ? 149 : 0);
  return vec2(add_f32(uintBitsToFloat((offset & F32_FRACTION) + sqrt_half), -1.0), float(n));
}

float log_f32(float x) {
  vec2 reduced = reduce_for_log_f32(x);
  float f = reduced.x;
  float n = reduced.y;

  // (ln(1 + f) - f) / f^2 for f from -0.293 to 0.414.
  float series = mad_f32(-0.076385185, f, 0.12764874);
  series = mad_f32(series, f, -0.1316015);
  series = mad_f32(series, f, 0.14201264);
  series = mad_f32(series, f, -0.16623317);
  series = mad_f32(series, f, 0.2000125);
  series = mad_f32(series, f, -0.25000823);
  series = mad_f32(series, f, 0.3333333);
  series = mad_f32(series, f, -0.5);
  float small_terms = ordered_mad_f32(series, f * f, n * LN2_LOW);

  uint bits = floatBitsToUint(x);
  if (bits - 1u >= F32_INFINITY - 1u) {
    uint otherwise = bits == F32_INFINITY ? F32_INFINITY : F32_NAN;
    return opaque_bits_f32(is_zero_f32(x) ? F32_SIGN | F32_INFINITY : otherwise);
  }
  return ordered_mad_f32(n, LN2_HIGH, add_f32(f, small_terms));
}

float tanh_f32(float x) {
  // (tanh(x) / x - 1) / x^2 for |x| <= 0.75.
  float s = x * x;
  float series = mad_f32(0.0017417567, s, -0.0076658125);
  series = mad_f32(series, s, 0.021457793);
  series = mad_f32(series, s, -0.053894535);
  series = mad_f32(series, s, 0.1333272);
  series = mad_f32(series, s, -0.33333316);
  float near_zero = ordered_mad_f32(series * s, x, x);

  // From 10 on the result rounds to 1.
  float bounded = uintBitsToFloat(min(magnitude_bits_f32(x), floatBitsToUint(10.0)));
  float near_one = add_f32(1.0, -2.0 / (exp_f32(2.0 * bounded) + 1.0));
  return copy_sign_f32(bounded < 0.75 || isnan_f32(x) ? near_zero : near_one, x);
}
