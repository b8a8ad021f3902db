// The hyperbolic and trigonometric functions and their inverses in complex64.
// Infinities, NaN and signed zeros follow C99's Annex G.

vec2 times_i_c64(vec2 z) { return vec2(negative_f32(z.y), z.x); }
vec2 over_i_c64(vec2 z) { return vec2(z.y, negative_f32(z.x)); }

// cosh x times the first factor, and sinh x times the second. A zero sinh absorbs even NaN.
vec2 hyperbolic_products_c64(float x, vec2 factors) {
  Hyperbolic32 parts = hyperbolic_f32(x);
  float odd = scale_product_f32(factors.y, parts.odd, parts.exponent);
  odd = select_f32(is_zero_f32(x) && isnan_f32(odd), 0.0, odd);
  return vec2(scale_product_f32(factors.x, parts.even, parts.exponent),
              uintBitsToFloat(floatBitsToUint(odd) ^ sign_bit_f32(x)));
}

vec2 cosh_c64(vec2 z) {
  vec2 result = hyperbolic_products_c64(z.x, cos_and_sin_f32(z.y));
  return vec2(isinf_f32(z.x) && !isfinite_f32(z.y) ? infinity_f32() : result.x, result.y);
}

vec2 sinh_c64(vec2 z) {
  vec2 result = hyperbolic_products_c64(z.x, cos_and_sin_f32(z.y).yx).yx;
  return vec2(isinf_f32(z.x) && !isfinite_f32(z.y) ? z.x : result.x, result.y);
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels.
vec2 tanh_c64(vec2 z) {
  if (isinf_f32(z.x)) {
    return vec2(copysign_f32(1.0, z.x), copysign_f32(0.0, z.y));
  }
  vec2 direction = cos_and_sin_f32(z.y);
  Hyperbolic32 parts = hyperbolic_f32(z.x);
  float divisor = parts.exponent == 0 ? square_f32(direction.x) : 0.0;
  divisor = ordered_mad_f32(parts.odd, parts.odd, divisor);

  // Taking cosh from sinh lets their errors cancel against the divisor's.
  float even = sqrt_f32(ordered_mad_f32(parts.odd, parts.odd, 1.0));
  float real = parts.exponent == 0 ? divide_f32(multiply_f32(parts.odd, even), divisor) : 1.0;
  real = isfinite_c64(z) ? real : nan_f32();
  float imaginary = divide_f32(direction.x, divisor);
  return vec2(select_f32(is_zero_f32(z.x), z.x, copysign_f32(real, z.x)),
              scale_product_f32(direction.y, imaginary, -2 * parts.exponent));
}

vec2 cos_c64(vec2 z) { return cosh_c64(times_i_c64(z)); }
vec2 sin_c64(vec2 z) { return over_i_c64(sinh_c64(times_i_c64(z))); }
vec2 tan_c64(vec2 z) { return over_i_c64(tanh_c64(times_i_c64(z))); }

// For asin(|x| + i|y|) = u + iv, gives |x| / tan u, and v. After Hull, Fairgrieve and Tang: with A
// the mean distance from z to -1 and 1, these are sqrt(A^2 - x^2) and asinh(sqrt(A^2 - 1)).
vec2 asin_parts_c64(vec2 z) {
  float x = abs_f32(z.x);
  float y = abs_f32(z.y);
  bool huge = is_huge_f32(x) || is_huge_f32(y);
  float shrink = huge ? 0.25 : 1.0;
  float to_left = hypot_f32(add_f32(x, 1.0) * shrink, y * shrink);
  float to_right = hypot_f32(add_f32(x, -1.0), y);
  float sum = add_f32(to_left, to_right);

  // Twice A - 1 and A - x, without cancellation: one is `wide`, and the other y^2 times `narrow`.
  float left = divide_finite_f32(1.0, add_f32(to_left, add_f32(x, 1.0)));
  float right = add_f32(to_right, abs(add_f32(x, -1.0)));
  float narrow = add_f32(left, divide_finite_f32(1.0, max(right, power_of_two_f32(-126))));
  float wide = ordered_mad_f32(y * left, y, right);

  bool inside = x < 1.0;
  float narrow_root = y * sqrt_f32(narrow * ordered_mad_f32(sum, 0.25, inside ? 0.5 : 0.5 * x));
  float wide_root = sqrt_f32(wide * ordered_mad_f32(sum, 0.25, inside ? 0.5 * x : 0.5));
  float adjacent = huge ? y : inside ? wide_root : narrow_root;
  float v = asinh_f32(huge ? to_left : inside ? narrow_root : wide_root);
  return vec2(is_zero_f32(x) ? 1.0 : adjacent, add_f32(v, huge ? 2.0 * LN2 : 0.0));
}

vec2 asin_c64(vec2 z) {
  vec2 parts = asin_parts_c64(z);
  return vec2(atan2_f32(z.x, parts.x), copysign_f32(parts.y, z.y));
}

vec2 acosh_c64(vec2 z) {
  vec2 parts = asin_parts_c64(z);
  return vec2(parts.y, copysign_f32(atan2_f32(parts.x, z.x), z.y));
}

vec2 acos_c64(vec2 z) {
  vec2 turned = acosh_c64(z);
  return vec2(abs_f32(turned.y), negative_f32(copysign_f32(turned.x, z.y)));
}

vec2 asinh_c64(vec2 z) { return asin_c64(z.yx).yx; }

// For positive x: ln(1 + 4x / |1 - z|^2) / 4 + i atan2(2y, 1 - |z|^2) / 2.
vec2 atanh_c64(vec2 z) {
  float x = abs_f32(z.x);
  float y = abs_f32(z.y);
  float gap = add_f32(1.0, -x);

  // Beside the pole y^2 would underflow, so y is scaled to about 2^-30.
  int lift = is_zero_f32(gap) ? max(-30 - split_f32(y).exponent, 0) : 0;
  float lifted = scale_product_f32(y, 1.0, lift);
  float ratio = divide_f32(4.0 * x, ordered_mad_f32(gap, gap, lifted * lifted));
  float real = multiply_f32(0.25, log1p_scaled_f32(ratio, float(2 * lift)));
  float adjacent = ordered_mad_f32(gap, add_f32(1.0, x), -square_f32(y));
  float imaginary = multiply_f32(0.5, atan2_f32(y, multiply_f32(0.5, adjacent)));

  // Far out this is 1 / z + i pi/2.
  if (is_huge_f32(x) || is_huge_f32(y)) {
    int exponent = exponent_c64(z);
    vec2 scaled = scale_c64(vec2(x, y), -exponent);
    float squared = ordered_mad_f32(scaled.x, scaled.x, scaled.y * scaled.y);
    real = scale_f32(divide_f32(scaled.x, squared), -exponent);
    real = isinf_c64(z) || is_zero_f32(x) ? 0.0 : real;
    imaginary = isnan_f32(y) || (isnan_f32(x) && !isinf_f32(y)) ? nan_f32() : F32_HALF_PI.x;
  }
  return vec2(copysign_f32(real, z.x), copysign_f32(imaginary, z.y));
}

vec2 atan_c64(vec2 z) { return atanh_c64(z.yx).yx; }
