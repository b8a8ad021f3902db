// Ops on complex64, held as the real part in x and the imaginary part in y.

vec2 from_parts_f32(float real, float imag) { return vec2(real, imag); }
float real_c64(vec2 z) { return z.x; }
float imag_c64(vec2 z) { return z.y; }
vec2 conj_c64(vec2 z) { return vec2(z.x, negative_f32(z.y)); }
vec2 negative_c64(vec2 z) { return vec2(negative_f32(z.x), negative_f32(z.y)); }
vec2 round_c64(vec2 z) { return vec2(round_f32(z.x), round_f32(z.y)); }

bool equal_c64(vec2 a, vec2 b) { return equal_f32(a.x, b.x) && equal_f32(a.y, b.y); }
bool not_equal_c64(vec2 a, vec2 b) { return !equal_c64(a, b); }
bool isnan_c64(vec2 z) { return isnan_f32(z.x) || isnan_f32(z.y); }
bool isinf_c64(vec2 z) { return isinf_f32(z.x) || isinf_f32(z.y); }
bool isfinite_c64(vec2 z) { return isfinite_f32(z.x) && isfinite_f32(z.y); }

// NumPy's order: by the real parts first. A NaN in any part makes the numbers unordered.
bool less_c64(vec2 a, vec2 b) {
  return are_ordered_f32(a.y, b.y) &&
         (less_f32(a.x, b.x) || (equal_f32(a.x, b.x) && less_f32(a.y, b.y)));
}

bool less_equal_c64(vec2 a, vec2 b) { return less_c64(a, b) || equal_c64(a, b); }
bool greater_c64(vec2 a, vec2 b) { return less_c64(b, a); }
bool greater_equal_c64(vec2 a, vec2 b) { return less_equal_c64(b, a); }
vec2 maximum_c64(vec2 a, vec2 b) { return isnan_c64(a) || less_equal_c64(b, a) ? a : b; }
vec2 minimum_c64(vec2 a, vec2 b) { return isnan_c64(a) || less_equal_c64(a, b) ? a : b; }

vec2 add_c64(vec2 a, vec2 b) { return vec2(add_f32(a.x, b.x), add_f32(a.y, b.y)); }

vec2 subtract_c64(vec2 a, vec2 b) {
  return vec2(subtract_f32(a.x, b.x), subtract_f32(a.y, b.y));
}

vec2 multiply_by_real_c64(vec2 z, float factor) {
  return vec2(multiply_f32(z.x, factor), multiply_f32(z.y, factor));
}

vec2 multiply_c64(vec2 a, vec2 b) {
  return vec2(subtract_f32(multiply_f32(a.x, b.x), multiply_f32(a.y, b.y)),
              add_f32(multiply_f32(a.x, b.y), multiply_f32(a.y, b.x)));
}

vec2 square_c64(vec2 z) { return multiply_c64(z, z); }

// The exponent of the larger part, even if that is subnormal.
int exponent_c64(vec2 z) {
  return split_f32(less_f32(abs_f32(z.x), abs_f32(z.y)) ? z.y : z.x).exponent;
}

// z * 2^n.
vec2 scale_c64(vec2 z, int n) {
  return vec2(scale_product_f32(z.x, 1.0, n), scale_product_f32(z.y, 1.0, n));
}

// A power of two that keeps the steps of a division from overflowing or being flushed.
int shift_from_extremes_c64(vec2 z) {
  int exponent = max(exponent_f32(z.x), exponent_f32(z.y));
  return exponent < -96 ? 30 : exponent >= 124 ? -3 : 0;
}

// z * 2^n, fenced on both sides so that the factor is not moved to where it would underflow.
vec2 shift_c64(vec2 z, int n) {
  z = multiply_by_real_c64(vec2(opaque_f32(z.x), opaque_f32(z.y)), power_of_two_f32(n));
  return vec2(opaque_f32(z.x), opaque_f32(z.y));
}

// Smith's method, rounded as in NumPy: the divisor's parts are never squared.
vec2 divide_c64(vec2 a, vec2 b) {
  if (!cast_c64_bool(b)) {
    return multiply_by_real_c64(a, infinity_f32());
  }
  if (magnitude_bits_f32(b.x) < magnitude_bits_f32(b.y)) {
    a = conj_c64(a.yx);
    b = conj_c64(b.yx);
  }
  int a_shift = shift_from_extremes_c64(a);
  int b_shift = shift_from_extremes_c64(b);
  a = shift_c64(a, a_shift);
  b = shift_c64(b, b_shift);
  float ratio = divide_f32(b.y, b.x);
  vec2 numerator = add_c64(a, multiply_by_real_c64(conj_c64(a.yx), ratio));
  float denominator = add_f32(b.x, multiply_f32(b.y, ratio));
  vec2 quotient = multiply_by_real_c64(numerator, divide_f32(1.0, denominator));
  return shift_c64(quotient, b_shift - a_shift);
}

vec2 reciprocal_c64(vec2 z) { return divide_c64(vec2(opaque_f32(1.0), opaque_f32(0.0)), z); }

float abs_c64(vec2 z) { return hypot_f32(z.x, z.y); }

// z / |z|. A single infinite part gives the direction of its axis.
vec2 sign_c64(vec2 z) {
  if (isinf_f32(z.x) != isinf_f32(z.y)) {
    return vec2(sign_f32(isinf_f32(z.x) ? z.x : 0.0), sign_f32(isinf_f32(z.y) ? z.y : 0.0));
  }
  // Halving keeps |z| finite.
  z = multiply_by_real_c64(z, max(abs(z.x), abs(z.y)) > power_of_two_f32(126) ? 0.5 : 1.0);
  float radius = abs_c64(z);
  return is_zero_f32(radius) ? vec2(radius)
                             : vec2(divide_f32(z.x, radius), divide_f32(z.y, radius));
}
