// Exponentials, logarithms and powers in complex64.
// Infinities, NaN and signed zeros follow C99's Annex G.

// e^(x + iy), from e^x and the point at the angle y on the unit circle.
vec2 from_polar_c64(vec2 z, ScaledFloat32 radius, vec2 direction) {
  if (isinf_f32(z.x) && !isfinite_f32(z.y)) {
    direction = is_negative_f32(z.x) ? vec2(0.0, copysign_f32(0.0, z.y)) : vec2(z.x, nan_f32());
  }
  return vec2(scale_product_f32(direction.x, radius.value, radius.exponent),
              scale_product_f32(direction.y, radius.value, radius.exponent));
}

vec2 exp_c64(vec2 z) { return from_polar_c64(z, exp_scaled_f32(z.x), cos_and_sin_f32(z.y)); }

// The angle is y ln 2. A small error in rounding it is made good by a further rotation.
vec2 exp2_c64(vec2 z) {
  vec2 angle = multiply_pairs_f32(vec2(z.y, 0.0), vec2(LN2, -1.9046542e-09));
  vec2 direction = cos_and_sin_f32(angle.x);
  if (is_regular_f32(angle.y) && exponent_f32(angle.y) < -12) {
    direction += angle.y * vec2(-direction.y, direction.x);
  }
  ScaledFloat32 radius = exp2_scaled_f32(bound_f32(z.x, 512.0));
  vec2 power = from_polar_c64(z, radius, direction);

  // A tiny angle is its own sine, and might have been flushed.
  float linear = scale_product_f32(z.y, multiply_f32(radius.value, LN2), radius.exponent);
  return vec2(power.x, select_f32(exponent_f32(z.y) < -100, linear, power.y));
}

// Near zero the real part is (e^x - 1) cos y - (1 - cos y).
vec2 expm1_c64(vec2 z) {
  vec2 direction = cos_and_sin_f32(z.y);
  vec2 power = from_polar_c64(z, exp_scaled_f32(z.x), direction);
  float versine = divide_finite_f32(square_f32(direction.y), add_f32(1.0, direction.x));
  float near_zero = ordered_mad_f32(expm1_f32(z.x), direction.x, -versine);

  // The standard asks for +0 from either zero.
  near_zero = add_f32(near_zero, opaque_f32(0.0));
  bool near = exponent_f32(z.x) < 0 && greater_f32(direction.x, 0.5);
  return vec2(near ? near_zero : add_f32(power.x, -1.0), power.y);
}

// offset + |z|^2 as a pair, which stays accurate when the two cancel.
vec2 add_squares_c64(float offset, vec2 z) {
  vec2 first = exact_product_f32(z.x, z.x);
  vec2 second = exact_product_f32(z.y, z.y);
  vec2 squares = exact_unordered_sum_f32(first.x, second.x);
  vec2 sum = exact_unordered_sum_f32(offset, squares.x);
  return exact_unordered_sum_f32(sum.x, opaque_f32(sum.y + (squares.y + (first.y + second.y))));
}

// ln z, given that |z|^2 = (1 + offset + |scaled|^2) * 4^exponent.
vec2 log_from_parts_c64(vec2 z, float offset, vec2 scaled, int exponent) {
  float doubled = log1p_pair_f32(add_squares_c64(offset, scaled), float(2 * exponent));
  float real = isinf_c64(z) ? infinity_f32() : multiply_f32(0.5, doubled);
  return vec2(real, atan2_f32(z.y, z.x));
}

// Zero near the unit circle, so that no multiple of ln 2 has to cancel there.
int exponent_for_log_c64(vec2 z) {
  int exponent = exponent_c64(z);
  return exponent + int(exponent < 0);
}

vec2 log_c64(vec2 z) {
  int exponent = exponent_for_log_c64(z);
  return log_from_parts_c64(z, -1.0, scale_c64(z, -exponent), exponent);
}

vec2 log2_c64(vec2 z) { return multiply_by_real_c64(log_c64(z), LOG2_E); }
vec2 log10_c64(vec2 z) { return multiply_by_real_c64(log_c64(z), LOG10_E); }

// Where 1 + x would round, |1 + z|^2 is taken as 1 + 2x + |z|^2.
vec2 log1p_c64(vec2 z) {
  vec2 sum = vec2(add_f32(1.0, z.x), z.y);
  bool near = exponent_c64(z) < 2 && greater_f32(z.x, -0.5);
  int exponent = near ? 0 : exponent_for_log_c64(sum);
  vec2 scaled = near ? z : scale_c64(sum, -exponent);
  return log_from_parts_c64(sum, near ? 2.0 * z.x : -1.0, scaled, exponent);
}

vec2 sqrt_c64(vec2 z) {
  int halved = max(exponent_c64(z) >> 1, -126);
  vec2 scaled = scale_c64(z, -2 * halved);
  float radius = sqrt_f32(add_f32(square_f32(scaled.x), square_f32(scaled.y)));
  float larger = sqrt_f32(0.5 * add_f32(abs_f32(scaled.x), radius));
  larger = isinf_c64(z) ? infinity_f32() : multiply_f32(larger, power_of_two_f32(halved));
  float smaller = divide_f32(abs_f32(z.y), multiply_f32(2.0, larger));
  smaller = isinf_f32(z.y) || is_zero_f32(larger) ? larger : smaller;
  vec2 root = is_negative_f32(z.x) ? vec2(smaller, larger) : vec2(larger, smaller);
  return vec2(root.x, copysign_f32(root.y, z.y));
}

// z^count for a positive count. No factor is 1, whose zero part would turn an infinity into NaN.
vec2 whole_power_c64(vec2 z, int count) {
  vec2 result = z;
  bool started = (count & 1) != 0;
  for (count >>= 1; count != 0; count >>= 1) {
    z = square_c64(z);
    if ((count & 1) != 0) {
      result = started ? multiply_c64(result, z) : z;
      started = true;
    }
  }
  return result;
}

// As in NumPy, small whole exponents multiply, which keeps Gaussian integers exact.
vec2 pow_c64(vec2 z, vec2 w) {
  if (!cast_c64_bool(w)) {
    return vec2(opaque_f32(1.0), opaque_f32(0.0));
  }
  if (!cast_c64_bool(z)) {
    return vec2(greater_f32(w.x, 0.0) ? opaque_f32(0.0) : nan_f32());
  }
  if (is_zero_f32(w.y) && less_f32(abs_f32(w.x), 100.0) && equal_f32(trunc_f32(w.x), w.x)) {
    vec2 power = whole_power_c64(z, int(abs(w.x)));
    // A product at either end of the range has lost its direction.
    if (!isfinite_c64(z) || (isfinite_c64(power) && exponent_c64(power) > -100)) {
      return is_negative_f32(w.x) ? reciprocal_c64(power) : power;
    }
  }
  return exp_c64(multiply_c64(w, log_c64(z)));
}
