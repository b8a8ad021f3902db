// Exponentials in float32. The built-ins are off by anything from tens to millions of ULP.
// Each polynomial is a minimax fit of the relative error over the range that its comment gives.

// Adding this to a small float rounds it to an integer, which then sits in the sum's low bits.
const float F32_ROUNDER = 12582912.0;

// ln 2 in two parts. The first has 12 bits, so its product with an exponent is exact.
const float LN2_HIGH = 0.693115234375;
const float LN2_LOW = 3.19461833e-05;

const float LN2 = 0.6931472;
const float LOG2_E = 1.44269504;

// The number value * 2^exponent, which may lie beyond the range of a float.
struct ScaledFloat32 {
  float value;
  int exponent;
};

// e^r for |r| <= ln 2 / 2.
float exp_reduced_f32(float r) {
  float series = mad_f32(0.0013820967, r, 0.008368672);
  series = mad_f32(series, r, 0.041668262);
  series = mad_f32(series, r, 0.16666521);
  series = mad_f32(series, r, 0.49999994);
  return ordered_mad_f32(mad_f32(series, r, 1.0), r, 1.0);
}

float exp_f32(float x) {
  // x = n ln 2 + r. With the bias added, n's bits are the exponent field of 2^n.
  const float rounder = F32_ROUNDER + 127.0;
  float rounded = ordered_mad_f32(x, LOG2_E, rounder);
  float n = add_f32(rounded, -rounder);
  float power = exp_reduced_f32(mad_f32(n, -LN2_LOW, ordered_mad_f32(n, -LN2_HIGH, x)));

  // NaN gives the right result on either branch.
  if (abs(x) > 87.0) {
    if (magnitude_bits_f32(x) < floatBitsToUint(128.0)) {
      return scale_f32(power, int(n));
    }
    return opaque_bits_f32(isnan_f32(x) ? F32_NAN : is_negative_f32(x) ? 0u : F32_INFINITY);
  }
  return multiply_f32(power, uintBitsToFloat(floatBitsToUint(rounded) << 23));
}

// The integer that was rounded by adding F32_ROUNDER.
int rounded_integer_f32(float rounded) {
  return int(floatBitsToUint(rounded) - floatBitsToUint(F32_ROUNDER));
}

// e^(x + small) for |x| up to 1000, without rounding the sum.
ScaledFloat32 exp_sum_f32(float x, float small) {
  float rounded = ordered_mad_f32(add_f32(x, small), LOG2_E, F32_ROUNDER);
  float n = add_f32(rounded, -F32_ROUNDER);
  float r = add_f32(ordered_mad_f32(n, -LN2_HIGH, x), ordered_mad_f32(n, -LN2_LOW, small));
  return ScaledFloat32(exp_reduced_f32(r), rounded_integer_f32(rounded));
}

// e^x for any x. Beyond the bound, its product with every float overflows or vanishes.
ScaledFloat32 exp_scaled_f32(float x) { return exp_sum_f32(bound_f32(x, 256.0), -0.0); }

// 2^x for |x| below 2^22.
ScaledFloat32 exp2_scaled_f32(float x) {
  float rounded = add_f32(x, F32_ROUNDER);
  float f = add_f32(x, -add_f32(rounded, -F32_ROUNDER));

  // (2^f - 1) / f for |f| <= 1/2.
  float series = mad_f32(0.00015329332, f, 0.0013390972);
  series = mad_f32(series, f, 0.009618499);
  series = mad_f32(series, f, 0.055503596);
  series = mad_f32(series, f, 0.24022648);
  series = mad_f32(series, f, 0.6931472);
  return ScaledFloat32(ordered_mad_f32(series, f, 1.0), rounded_integer_f32(rounded));
}

float exp2_f32(float x) {
  ScaledFloat32 power = exp2_scaled_f32(bound_f32(x, 256.0));
  return scale_f32(power.value, power.exponent);
}

float expm1_f32(float x) {
  // Beyond these bounds the result is -1 or overflows.
  float bounded = clamp(x, -32.0, 89.0);
  float rounded = ordered_mad_f32(bounded, LOG2_E, F32_ROUNDER);
  float n = add_f32(rounded, -F32_ROUNDER);
  float high = ordered_mad_f32(n, -LN2_HIGH, bounded);
  float r = mad_f32(n, -LN2_LOW, high);

  // (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2.
  float series = mad_f32(0.00019764411, r, 0.0013932381);
  series = mad_f32(series, r, 0.008333543);
  series = mad_f32(series, r, 0.041666493);
  series = mad_f32(series, r, 0.16666666);
  series = mad_f32(series, r, 0.5);
  float reduced = add_f32(high, ordered_mad_f32(series, r * r, n * -LN2_LOW));

  // 2^n (e^r - 1) + (2^n - 1), halved because n reaches 128.
  float scale = power_of_two_f32(rounded_integer_f32(rounded) - 1);
  float halved = ordered_mad_f32(scale, reduced, add_f32(scale, -0.5));
  return unless_tiny_f32(x, multiply_f32(halved, 2.0));
}
