// Correctly rounded float32 arithmetic. Each op rounds once and on its own, whatever surrounds it.
// Subnormal operands and results may be flushed to zero.

float add_f32(float a, float b) {
#if HAS_FUSED_FMA
  precise float sum = a + b;
  return sum;
#else
  return opaque_f32(a + b);
#endif
}

// Hiding one operand keeps x - x from becoming 0.
float subtract_f32(float a, float b) { return add_f32(a, -opaque_f32(b)); }

float multiply_f32(float a, float b) {
#if HAS_FUSED_FMA
  precise float product = a * b;
  return product;
#else
  return opaque_f32(a * b);
#endif
}

float square_f32(float x) { return multiply_f32(x, x); }

// a * b + c, rounded once or twice and open to regrouping: for polynomials.
float mad_f32(float a, float b, float c) {
#if HAS_FUSED_FMA
  precise float result = fma(a, b, c);
  return result;
#else
  return a * b + c;
#endif
}

// a * b + c, rounded once or twice but never regrouped with what uses it.
float ordered_mad_f32(float a, float b, float c) {
#if HAS_FUSED_FMA
  return mad_f32(a, b, c);
#else
  return opaque_f32(a * b + c);
#endif
}

// x * 2^n for any n, where x is 0 or within a factor of 2^100 of 1.
float scale_f32(float x, int n) {
  int bounded = clamp(n, -252, 254);
  int first = bounded >> 1;
  return multiply_f32(multiply_f32(x, power_of_two_f32(first)), power_of_two_f32(bounded - first));
}

// factor * x * 2^n, with no overflow on the way, for an x as in scale_f32. A factor that is zero,
// infinite or NaN comes back as it is, and a subnormal one is not flushed.
float scale_product_f32(float factor, float x, int n) {
  Float32Parts parts = split_f32(factor);
  float product = multiply_f32(copysign_f32(significand_f32(parts), factor), x);
  return select_f32(is_regular_f32(factor), scale_f32(product, n + parts.exponent), factor);
}

// a / b where both magnitudes lie in [2^-63, 2^65), so that no residual underflows.
float divide_moderate_f32(float a, float b) {
#if HAS_FUSED_FMA
  // Newton's step on the reciprocal, then one on the quotient with its exact residual.
  float reciprocal = 1.0 / b;
  reciprocal = mad_f32(mad_f32(-b, reciprocal, 1.0), reciprocal, reciprocal);
  float quotient = multiply_f32(a, reciprocal);
  return mad_f32(mad_f32(-b, quotient, a), reciprocal, quotient);
#else
  // The residual of an estimate is small, so wrapping integer arithmetic gives it exactly.
  uint dividend = (floatBitsToUint(a) & F32_FRACTION) | F32_MIN_NORMAL;
  uint divisor = (floatBitsToUint(b) & F32_FRACTION) | F32_MIN_NORMAL;
  uint borrow = uint(dividend < divisor);
  dividend <<= borrow;
  float reciprocal = 1.0 / float(divisor);
  uint quotient = uint(float(dividend) * reciprocal * 8388608.0);
  dividend <<= 23;
  quotient += uint(int(floor(float(int(dividend - quotient * divisor)) * reciprocal)));
  quotient += uint(2 * int(dividend - quotient * divisor) > int(divisor));
  uint sign_and_exponent = (floatBitsToUint(a) >> 23) - (floatBitsToUint(b) >> 23) + 126u - borrow;
  return uintBitsToFloat((sign_and_exponent << 23) + quotient);
#endif
}

float divide_extreme_f32(float a, float b) {
  Float32Parts top = split_f32(a);
  Float32Parts bottom = split_f32(b);
  float quotient = divide_moderate_f32(significand_f32(top), significand_f32(bottom));
  uint bits = floatBitsToUint(scale_f32(quotient, top.exponent - bottom.exponent));
  bool vanishes = is_zero_f32(a) || isinf_f32(b);
  bool overflows = isinf_f32(a) || is_zero_f32(b);
  bits = vanishes ? 0u : overflows ? F32_INFINITY : bits;
  bits = (vanishes && overflows) || !are_ordered_f32(a, b) ? F32_NAN : bits;
  return opaque_bits_f32(bits | (sign_bit_f32(a) ^ sign_bit_f32(b)));
}

float divide_f32(float a, float b) {
#if HAS_IEEE_DIVIDE
  return opaque_f32(a / opaque_f32(b));
#else
  // Adding 64 to an exponent field sets its top bit just when it lies from 64 to 191.
  uint moderate = (floatBitsToUint(a) + 0x20000000u) & (floatBitsToUint(b) + 0x20000000u);
  if ((moderate & 0x40000000u) != 0u) {
    return divide_moderate_f32(a, b);
  }
  // Zeros are common in data, so they skip the slow path.
  if (is_zero_f32(a) && is_regular_f32(b)) {
    return opaque_bits_f32(sign_bit_f32(a) ^ sign_bit_f32(b));
  }
  return divide_extreme_f32(a, b);
#endif
}

float reciprocal_f32(float x) { return divide_f32(opaque_f32(1.0), x); }

// a / b more cheaply, for a finite quotient and |b| from 2^-126 to 2^126. Where a is below 2^-100,
// the result may be off by an ULP or have the wrong sign of zero.
float divide_finite_f32(float a, float b) {
#if HAS_FUSED_FMA
  float reciprocal = 1.0 / b;
  float quotient = multiply_f32(a, reciprocal);
  return mad_f32(mad_f32(-b, quotient, a), reciprocal, quotient);
#else
  return divide_f32(a, b);
#endif
}

// The root of a finite x of at least 2^-100, so that no residual underflows.
float sqrt_moderate_f32(float x) {
#if HAS_FUSED_FMA
  float reciprocal = inversesqrt(x);
  float root = multiply_f32(x, reciprocal);
  return mad_f32(mad_f32(-root, root, x), 0.5 * reciprocal, root);
#else
  // The residual of an estimate is small, so wrapping integer arithmetic gives it exactly.
  uint biased = (floatBitsToUint(x) >> 23) + 125u;
  uint radicand = ((floatBitsToUint(x) & F32_FRACTION) | F32_MIN_NORMAL) << (biased & 1u);
  float wide = float(radicand) * 8388608.0;
  float reciprocal = inversesqrt(wide);
  uint root = uint(wide * reciprocal);
  radicand <<= 23;
  root += uint(int(floor(float(int(radicand - root * root)) * 0.5 * reciprocal)));
  root += uint(int(radicand - root * root) > int(root));
  return uintBitsToFloat((biased >> 1 << 23) + root);
#endif
}

float sqrt_f32(float x) {
  uint bits = floatBitsToUint(x);
#if HAS_IEEE_DIVIDE
  return opaque_f32(bits > F32_SIGN ? nan_f32() : sqrt(x));
#else
  const uint smallest_moderate = (127u - 100u) << 23;
  if (bits - smallest_moderate < F32_INFINITY - smallest_moderate) {
    return sqrt_moderate_f32(x);
  }
  if (bits - 1u >= smallest_moderate) {
    return opaque_bits_f32(bits > F32_SIGN ? F32_NAN : bits);
  }
  Float32Parts parts = split_f32(x);
  float root = sqrt_moderate_f32(significand_f32(parts) * power_of_two_f32(parts.exponent & 1));
  return multiply_f32(root, power_of_two_f32(parts.exponent >> 1));
#endif
}

// |a| mod |b| for |a| >= |b|, in units of b's last place. It is exact: long division of the
// significands, 18 bits an iteration and 16 iterations at most. Each digit is a float estimate
// rounded to nearest, which keeps |rest| below the divisor.
uint significand_mod_f32(Float32Parts top, Float32Parts bottom) {
  float reciprocal = 1.0 / float(bottom.significand);
  uint rest = top.significand;
  int remaining = top.exponent - bottom.exponent;
  do {
    int count = min(remaining, 18);
    int digit = int(roundEven(float(int(rest)) * reciprocal * power_of_two_f32(count)));
    rest = (rest << count) - uint(digit) * bottom.significand;
    remaining -= count;
  } while (remaining > 0);
  return rest + (int(rest) < 0 ? bottom.significand : 0u);
}

// The magnitude of C's fmod or, with `complement`, of what it lacks to |b|. The complement is taken
// on the significands, because the fmod of normal numbers can be subnormal.
float magnitude_mod_f32(float a, float b, bool complement) {
  if (!isfinite_f32(a) || isnan_f32(b) || is_zero_f32(b)) {
    return nan_f32();
  }
  if (magnitude_bits_f32(a) < magnitude_bits_f32(b)) {
    return abs_f32(select_f32(complement && !is_zero_f32(a), add_f32(a, b), a));
  }
  Float32Parts bottom = split_f32(b);
  uint rest = significand_mod_f32(split_f32(a), bottom);
  rest = complement && rest != 0u ? bottom.significand - rest : rest;
  // A result that was flushed must still count as nonzero.
  uint bits = floatBitsToUint(scale_f32(float(rest), bottom.exponent - 23));
  return uintBitsToFloat(max(bits, min(rest, 1u)));
}

float remainder_f32(float a, float b) {
  float rest = magnitude_mod_f32(a, b, is_negative_f32(a) != is_negative_f32(b));
  // The multiplication flushes that nonzero placeholder wherever the true result was flushed.
  return copysign_f32(multiply_f32(rest, opaque_f32(1.0)), b);
}

// NumPy's steps, which keep the quotient consistent with the remainder.
float floor_divide_f32(float a, float b) {
  float rest = is_zero_f32(b) ? 0.0 : copysign_f32(magnitude_mod_f32(a, b, false), a);
  bool opposite = is_negative_f32(a) != is_negative_f32(b);
  float quotient = divide_f32(subtract_f32(a, rest), b);
  quotient = add_f32(quotient, opposite && !is_zero_f32(rest) ? -1.0 : 0.0);
  float whole = floor(quotient);
  whole += isfinite_f32(quotient) && quotient - whole > 0.5 ? 1.0 : 0.0;
  return opaque_bits_f32(magnitude_bits_f32(whole) | (opposite ? F32_SIGN : 0u));
}
