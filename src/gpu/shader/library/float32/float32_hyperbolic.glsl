// The hyperbolic functions and their inverses in float32.
// Each polynomial is a minimax fit of the relative error over the range that its comment gives.

// cosh |x| and sinh |x| as multiples of 2^exponent, which is 1 wherever they differ.
struct Hyperbolic32 {
  float even;
  float odd;
  int exponent;
};

Hyperbolic32 hyperbolic_f32(float x) {
  float magnitude = abs_f32(x);
  ScaledFloat32 power = exp_scaled_f32(magnitude);
  if (magnitude_bits_f32(x) > floatBitsToUint(10.0)) {
    return Hyperbolic32(power.value, power.value, power.exponent - 1);
  }
  float rising = multiply_f32(power.value, power_of_two_f32(power.exponent - 1));
  float falling = divide_finite_f32(0.25, rising);

  // (sinh(x) / x - 1) / x^2 for |x| <= 1.
  float s = x * x;
  float series = mad_f32(2.7822132e-06, s, 0.00019842896);
  series = mad_f32(series, s, 0.0083333105);
  series = mad_f32(series, s, 0.16666667);
  float near_zero = ordered_mad_f32(series * s, magnitude, magnitude);
  float odd = magnitude < 1.0 ? near_zero : add_f32(rising, -falling);
  return Hyperbolic32(add_f32(rising, falling), odd, 0);
}

float sinh_f32(float x) {
  Hyperbolic32 parts = hyperbolic_f32(x);
  return unless_tiny_f32(x, copysign_f32(scale_f32(parts.odd, parts.exponent), x));
}

float cosh_f32(float x) {
  Hyperbolic32 parts = hyperbolic_f32(x);
  return scale_f32(parts.even, parts.exponent);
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
  return copysign_f32(bounded < 0.75 || isnan_f32(x) ? near_zero : near_one, x);
}

// From here on asinh and acosh round as ln 2x does. Their squares would overflow later.
const float F32_HUGE = 268435456.0;

bool is_huge_f32(float x) { return magnitude_bits_f32(x) > floatBitsToUint(F32_HUGE); }

float asinh_f32(float x) {
  float magnitude = abs_f32(x);
  float s = multiply_f32(x, x);
  float excess = divide_finite_f32(s, add_f32(1.0, sqrt_moderate_f32(add_f32(s, 1.0))));
  bool huge = is_huge_f32(x);
  float result = log1p_scaled_f32(huge ? magnitude : add_f32(magnitude, excess), float(huge));
  return unless_tiny_f32(x, copysign_f32(result, x));
}

float acosh_f32(float x) {
  float t = add_f32(x, -1.0);
  float root = sqrt_f32(ordered_mad_f32(t, t, 2.0 * t));
  bool huge = is_huge_f32(x);
  float result = log1p_scaled_f32(huge ? x : add_f32(t, root), float(huge));
  return select_f32(rank_f32(x) < int(F32_ONE), nan_f32(), result);
}

// ln((1 + x) / (1 - x)) / 2.
float atanh_f32(float x) {
  float magnitude = abs_f32(x);
  float excess = divide_finite_f32(multiply_f32(x, x), add_f32(1.0, -magnitude));
  float result = multiply_f32(0.5, log1p_scaled_f32(2.0 * add_f32(magnitude, excess), -0.0));
  uint bits = magnitude_bits_f32(x);
  bits = bits < F32_ONE ? floatBitsToUint(result) : bits == F32_ONE ? F32_INFINITY : F32_NAN;
  return unless_tiny_f32(x, opaque_bits_f32(bits | sign_bit_f32(x)));
}
