// Ops on complex128, held as the real part in x and the imaginary part in y.

double real_c128(dvec2 z) { return z.x; }
double imag_c128(dvec2 z) { return z.y; }
dvec2 conj_c128(dvec2 z) { return dvec2(z.x, negative_f64(z.y)); }
dvec2 negative_c128(dvec2 z) { return dvec2(negative_f64(z.x), negative_f64(z.y)); }
dvec2 round_c128(dvec2 z) { return dvec2(round_f64(z.x), round_f64(z.y)); }

bool equal_c128(dvec2 a, dvec2 b) { return equal_f64(a.x, b.x) && equal_f64(a.y, b.y); }
bool not_equal_c128(dvec2 a, dvec2 b) { return !equal_c128(a, b); }
bool isnan_c128(dvec2 z) { return isnan_f64(z.x) || isnan_f64(z.y); }
bool isinf_c128(dvec2 z) { return isinf_f64(z.x) || isinf_f64(z.y); }
bool isfinite_c128(dvec2 z) { return isfinite_f64(z.x) && isfinite_f64(z.y); }

dvec2 add_c128(dvec2 a, dvec2 b) { return dvec2(add_f64(a.x, b.x), add_f64(a.y, b.y)); }

dvec2 subtract_c128(dvec2 a, dvec2 b) {
  return dvec2(subtract_f64(a.x, b.x), subtract_f64(a.y, b.y));
}

dvec2 multiply_by_real_c128(dvec2 z, double factor) {
  return dvec2(multiply_f64(z.x, factor), multiply_f64(z.y, factor));
}

dvec2 multiply_c128(dvec2 a, dvec2 b) {
  return dvec2(subtract_f64(multiply_f64(a.x, b.x), multiply_f64(a.y, b.y)),
               add_f64(multiply_f64(a.x, b.y), multiply_f64(a.y, b.x)));
}

dvec2 square_c128(dvec2 z) { return multiply_c128(z, z); }

// Smith's method, rounded as in NumPy: the divisor's parts are never squared.
dvec2 divide_c128(dvec2 a, dvec2 b) {
  if (!cast_c128_bool(b)) {
    return multiply_by_real_c128(a, infinity_f64());
  }
  if (less_u64(magnitude_bits_f64(b.x), magnitude_bits_f64(b.y))) {
    a = conj_c128(a.yx);
    b = conj_c128(b.yx);
  }
  // The reciprocal of a huge divisor would be subnormal.
  double shrink = abs(b.x) > power_of_two_f64(1020) ? 0.125lf : 1.0lf;
  a = multiply_by_real_c128(a, shrink);
  b = multiply_by_real_c128(b, shrink);
  double ratio = divide_f64(b.y, b.x);
  dvec2 numerator = add_c128(a, multiply_by_real_c128(conj_c128(a.yx), ratio));
  double denominator = add_f64(b.x, multiply_f64(b.y, ratio));
  return multiply_by_real_c128(numerator, divide_f64(1.0lf, denominator));
}

// The parts are scaled by a power of two so that their squares stay in range.
double abs_c128(dvec2 z) {
  int exponent = max(exponent_f64(z.x), exponent_f64(z.y));
  exponent = clamp(exponent, -1022, 1022);
  dvec2 scaled = multiply_by_real_c128(z, power_of_two_f64(-exponent));
  double root = sqrt_f64(add_f64(square_f64(scaled.x), square_f64(scaled.y)));
  return isinf_c128(z) ? infinity_f64() : multiply_f64(root, power_of_two_f64(exponent));
}

// z / |z|. A single infinite part gives the direction of its axis.
dvec2 sign_c128(dvec2 z) {
  if (isinf_f64(z.x) != isinf_f64(z.y)) {
    return dvec2(sign_f64(isinf_f64(z.x) ? z.x : 0.0lf), sign_f64(isinf_f64(z.y) ? z.y : 0.0lf));
  }
  // Halving keeps |z| finite.
  z = multiply_by_real_c128(z, max(abs(z.x), abs(z.y)) > power_of_two_f64(1022) ? 0.5lf : 1.0lf);
  double radius = abs_c128(z);
  return is_zero_f64(radius) ? dvec2(radius)
                             : dvec2(divide_f64(z.x, radius), divide_f64(z.y, radius));
}
