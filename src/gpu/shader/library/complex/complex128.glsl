// Ops on complex128, held as the real part in x and the imaginary part in y.

dvec2 from_parts_f64(double real, double imag) { return dvec2(real, imag); }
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

// NumPy's order: by the real parts first. A NaN in any part makes the numbers unordered.
bool less_c128(dvec2 a, dvec2 b) {
  return are_ordered_f64(a.y, b.y) &&
         (less_f64(a.x, b.x) || (equal_f64(a.x, b.x) && less_f64(a.y, b.y)));
}

bool less_equal_c128(dvec2 a, dvec2 b) { return less_c128(a, b) || equal_c128(a, b); }
bool greater_c128(dvec2 a, dvec2 b) { return less_c128(b, a); }
bool greater_equal_c128(dvec2 a, dvec2 b) { return less_equal_c128(b, a); }
dvec2 maximum_c128(dvec2 a, dvec2 b) { return isnan_c128(a) || less_equal_c128(b, a) ? a : b; }
dvec2 minimum_c128(dvec2 a, dvec2 b) { return isnan_c128(a) || less_equal_c128(a, b) ? a : b; }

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

// The exponent of the larger part, even if that is subnormal.
int exponent_c128(dvec2 z) {
  return split_f64(less_f64(abs_f64(z.x), abs_f64(z.y)) ? z.y : z.x).exponent;
}

// z * 2^n.
dvec2 scale_c128(dvec2 z, int n) {
  return dvec2(scale_product_f64(z.x, 1.0lf, n), scale_product_f64(z.y, 1.0lf, n));
}

// A power of two that keeps the steps of a division from overflowing or being flushed.
int shift_from_extremes_c128(dvec2 z) {
  int exponent = max(exponent_f64(z.x), exponent_f64(z.y));
  return exponent < -960 ? 60 : exponent >= 1020 ? -3 : 0;
}

// Smith's method, rounded as in NumPy: the divisor's parts are never squared.
dvec2 divide_c128(dvec2 a, dvec2 b) {
  if (!cast_c128_bool(b)) {
    return multiply_by_real_c128(a, infinity_f64());
  }
  if (exceeds_f64(b.y, b.x)) {
    a = conj_c128(a.yx);
    b = conj_c128(b.yx);
  }
  int a_shift = shift_from_extremes_c128(a);
  int b_shift = shift_from_extremes_c128(b);
  a = multiply_by_real_c128(a, power_of_two_f64(a_shift));
  b = multiply_by_real_c128(b, power_of_two_f64(b_shift));
  double ratio = divide_f64(b.y, b.x);
  dvec2 numerator = add_c128(a, multiply_by_real_c128(conj_c128(a.yx), ratio));
  double denominator = add_f64(b.x, multiply_f64(b.y, ratio));
  dvec2 quotient = multiply_by_real_c128(numerator, divide_f64(1.0lf, denominator));
  return multiply_by_real_c128(quotient, power_of_two_f64(b_shift - a_shift));
}

dvec2 reciprocal_c128(dvec2 z) {
  return divide_c128(dvec2(opaque_f64(1.0lf), opaque_f64(0.0lf)), z);
}

double abs_c128(dvec2 z) { return hypot_f64(z.x, z.y); }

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
