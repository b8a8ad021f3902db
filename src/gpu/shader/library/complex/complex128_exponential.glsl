// exp, expm1, tanh, log and powers in complex128, which mirror those of complex64.
// Infinities, NaN and signed zeros follow C99's Annex G.

// e^(x + iy), from e^x and the point at the angle y on the unit circle.
dvec2 from_polar_c128(dvec2 z, ScaledFloat64 radius, dvec2 direction) {
  if (isinf_f64(z.x) && !isfinite_f64(z.y)) {
    direction =
        is_negative_f64(z.x) ? dvec2(0.0lf, copysign_f64(0.0lf, z.y)) : dvec2(z.x, nan_f64());
  }
  return dvec2(scale_product_f64(direction.x, radius.value, radius.exponent),
              scale_product_f64(direction.y, radius.value, radius.exponent));
}

dvec2 exp_c128(dvec2 z) { return from_polar_c128(z, exp_scaled_f64(z.x), cos_and_sin_f64(z.y)); }

// Near zero the real part is (e^x - 1) cos y - (1 - cos y).
dvec2 expm1_c128(dvec2 z) {
  dvec2 direction = cos_and_sin_f64(z.y);
  dvec2 power = from_polar_c128(z, exp_scaled_f64(z.x), direction);
  double versine = divide_f64(square_f64(direction.y), add_f64(1.0lf, direction.x));
  double near_zero = ordered_mad_f64(expm1_f64(z.x), direction.x, -versine);

  // The standard asks for +0 from either zero.
  near_zero = add_f64(near_zero, opaque_f64(0.0lf));
  bool near = exponent_f64(z.x) < 0 && greater_f64(direction.x, 0.5lf);
  return dvec2(near ? near_zero : add_f64(power.x, -1.0lf), power.y);
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels.
dvec2 tanh_c128(dvec2 z) {
  if (isinf_f64(z.x)) {
    return dvec2(copysign_f64(1.0lf, z.x), copysign_f64(0.0lf, z.y));
  }
  dvec2 direction = cos_and_sin_f64(z.y);
  Hyperbolic64 parts = hyperbolic_f64(z.x);
  double divisor = parts.exponent == 0 ? square_f64(direction.x) : 0.0lf;
  divisor = ordered_mad_f64(parts.odd, parts.odd, divisor);

  // Taking cosh from sinh lets their errors cancel against the divisor's.
  double even = sqrt_f64(ordered_mad_f64(parts.odd, parts.odd, 1.0lf));
  double real = parts.exponent == 0 ? divide_f64(multiply_f64(parts.odd, even), divisor) : 1.0lf;
  real = isfinite_c128(z) ? real : nan_f64();
  double imaginary = divide_f64(direction.x, divisor);
  return dvec2(is_zero_f64(z.x) ? z.x : copysign_f64(real, z.x),
               scale_product_f64(direction.y, imaginary, -2 * parts.exponent));
}

// offset + |z|^2 as a pair, which stays accurate when the two cancel.
dvec2 add_squares_c128(double offset, dvec2 z) {
  dvec2 first = exact_product_f64(z.x, z.x);
  dvec2 second = exact_product_f64(z.y, z.y);
  dvec2 squares = exact_unordered_sum_f64(first.x, second.x);
  dvec2 sum = exact_unordered_sum_f64(offset, squares.x);
  return exact_unordered_sum_f64(sum.x, opaque_f64(sum.y + (squares.y + (first.y + second.y))));
}

// ln z, given that |z|^2 = (1 + offset + |scaled|^2) * 4^exponent.
dvec2 log_from_parts_c128(dvec2 z, double offset, dvec2 scaled, int exponent) {
  double doubled = log1p_pair_f64(add_squares_c128(offset, scaled), double(2 * exponent));
  double real = isinf_c128(z) ? infinity_f64() : multiply_f64(0.5lf, doubled);
  return dvec2(real, atan2_f64(z.y, z.x));
}

// Zero near the unit circle, so that no multiple of ln 2 has to cancel there.
int exponent_for_log_c128(dvec2 z) {
  int exponent = exponent_c128(z);
  return exponent + int(exponent < 0);
}

dvec2 log_c128(dvec2 z) {
  int exponent = exponent_for_log_c128(z);
  return log_from_parts_c128(z, -1.0lf, scale_c128(z, -exponent), exponent);
}

dvec2 sqrt_c128(dvec2 z) {
  int halved = exponent_c128(z) >> 1;
  dvec2 scaled = scale_c128(z, -2 * halved);
  double radius = sqrt_f64(add_f64(square_f64(scaled.x), square_f64(scaled.y)));
  double larger = sqrt_f64(0.5lf * add_f64(abs_f64(scaled.x), radius));
  larger = isinf_c128(z) ? infinity_f64() : multiply_f64(larger, power_of_two_f64(halved));
  double smaller = divide_f64(abs_f64(z.y), multiply_f64(2.0lf, larger));
  smaller = isinf_f64(z.y) || is_zero_f64(larger) ? larger : smaller;
  dvec2 root = is_negative_f64(z.x) ? dvec2(smaller, larger) : dvec2(larger, smaller);
  return dvec2(root.x, copysign_f64(root.y, z.y));
}

// z^count for a positive count. No factor is 1, whose zero part would turn an infinity into NaN.
dvec2 whole_power_c128(dvec2 z, int count) {
  dvec2 result = z;
  bool started = (count & 1) != 0;
  for (count >>= 1; count != 0; count >>= 1) {
    z = square_c128(z);
    if ((count & 1) != 0) {
      result = started ? multiply_c128(result, z) : z;
      started = true;
    }
  }
  return result;
}

// As in NumPy, small whole exponents multiply, which keeps Gaussian integers exact.
dvec2 pow_c128(dvec2 z, dvec2 w) {
  if (!cast_c128_bool(w)) {
    return dvec2(opaque_f64(1.0lf), opaque_f64(0.0lf));
  }
  if (!cast_c128_bool(z)) {
    return dvec2(greater_f64(w.x, 0.0lf) ? opaque_f64(0.0lf) : nan_f64());
  }
  if (is_zero_f64(w.y) && less_f64(abs_f64(w.x), 100.0lf) && equal_f64(trunc_f64(w.x), w.x)) {
    dvec2 power = whole_power_c128(z, int(abs(w.x)));
    // A product at either end of the range has lost its direction.
    if (!isfinite_c128(z) || (isfinite_c128(power) && exponent_c128(power) > -960)) {
      return is_negative_f64(w.x) ? reciprocal_c128(power) : power;
    }
  }
  return exp_c128(multiply_c128(w, log_c128(z)));
}
