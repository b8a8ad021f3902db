// Correctly rounded float64 arithmetic in 64-bit integers, for drivers whose own is not. AMD and
// Intel divide by multiplying with a reciprocal, and Mesa's emulated doubles round sums and products
// wrongly.

uint bit_length_u64(uvec2 x) { return x.y != 0u ? 32u + bit_length_u32(x.y) : bit_length_u32(x.x); }

// x / 2^count, with the lowest bit set if any that was dropped is.
uvec2 shift_right_sticky_u64(uvec2 x, uint count) {
  uvec2 kept = count < 64u ? shift_right_u64(x, count) : uvec2(0u);
  return kept | uvec2(uint(shift_left_u64(kept, count & 63u) != x), 0u);
}

// The double nearest to magnitude * 2^exponent. A magnitude that has lost bits has at least 55, of
// which the lowest is set.
double round_scaled_f64(uint sign_bit, uvec2 magnitude, int exponent) {
  uint count = bit_length_u64(magnitude);
  int biased = exponent + int(count) + 1022;
  uvec2 aligned = shift_left_u64(magnitude, (64u - count) & 63u);
  aligned = shift_right_sticky_u64(aligned, uint(9 + max(1 - biased, 0)));
  uvec2 kept = shift_right_u64(aligned, 2u);
  bool rounds_up = (aligned.x & 3u) + (kept.x & 1u) > 2u;
  // The leading bit adds one to the exponent field, and so does a carry out of the fraction.
  uvec2 bits = add_u64(kept, uvec2(uint(rounds_up), uint(max(biased, 1) - 1) << 20));
  bits = count == 0u ? uvec2(0u) : biased > 2046 ? uvec2(0u, F64_INFINITY) : bits;
  return packDouble2x32(bits | uvec2(0u, sign_bit));
}

// Like split_f64, but with no float arithmetic. Zero has the significand 0.
Float64Parts split_in_integers_f64(double x) {
  uvec2 bits = magnitude_bits_f64(x);
  if (bits.y >= F64_MIN_NORMAL) {
    return Float64Parts(uvec2(bits.x, (bits.y & F64_FRACTION) | F64_MIN_NORMAL), exponent_f64(x));
  }
  uint shift = 53u - bit_length_u64(bits);
  return Float64Parts(shift_left_u64(bits, shift), -1022 - int(shift));
}

double special_f64(bool is_nan, bool is_infinite, uint sign_bit) {
  return packDouble2x32(uvec2(0u, is_nan ? F64_NAN : (is_infinite ? F64_INFINITY : 0u) | sign_bit));
}

double add_in_integers_f64(double a, double b) {
  bool is_swapped = exceeds_f64(b, a);
  double large = is_swapped ? b : a, small = is_swapped ? a : b;
  bool opposite = sign_bit_f64(a) != sign_bit_f64(b);
  if (!isfinite_f64(large)) {
    return special_f64(isnan_f64(large) || (opposite && isinf_f64(small)), true, sign_bit_f64(large));
  }
  Float64Parts top = split_in_integers_f64(large), bottom = split_in_integers_f64(small);
  uvec2 term = shift_right_sticky_u64(shift_left_u64(bottom.significand, 10u),
                                      uint(top.exponent - bottom.exponent));
  uvec2 sum = add_u64(shift_left_u64(top.significand, 10u), negate_if_i64(opposite, term));
  bool cancels = opposite && sum == uvec2(0u);
  return round_scaled_f64(cancels ? 0u : sign_bit_f64(large), sum, top.exponent - 62);
}

double multiply_in_integers_f64(double a, double b) {
  uint sign_bit = sign_bit_f64(a) ^ sign_bit_f64(b);
  if (!isfinite_f64(a) || !isfinite_f64(b)) {
    return special_f64(!are_ordered_f64(a, b) || is_zero_f64(a) || is_zero_f64(b), true, sign_bit);
  }
  Float64Parts left = split_in_integers_f64(a), right = split_in_integers_f64(b);
  // Shifted so that the product's upper 64 bits have 62 or 63 that count.
  uvec2 x = shift_left_u64(left.significand, 10u), y = shift_left_u64(right.significand, 11u);
  uvec2 low = multiply_wide_u32(x.x, y.x);
  uvec2 first = add_u64(multiply_wide_u32(x.y, y.x), uvec2(low.y, 0u));
  uvec2 second = add_u64(multiply_wide_u32(x.x, y.y), uvec2(first.x, 0u));
  uvec2 high = add_u64(add_u64(multiply_wide_u32(x.y, y.y), uvec2(first.y, 0u)), uvec2(second.y, 0u));
  high.x |= uint((low.x | second.x) != 0u);
  return round_scaled_f64(sign_bit, high, left.exponent + right.exponent - 61);
}

float estimate_i64(uvec2 x) { return float(int(x.y)) * 4294967296.0 + float(x.x); }

uvec2 nearest_i64(float x) {
  int whole = int(roundEven(x));
  return uvec2(uint(whole), uint(whole >> 31));
}

// A result that is within 1 of the true one, rounded down and marked as inexact by its residual.
uvec2 floor_by_residual_u64(uvec2 result, uvec2 residual) {
  uvec2 below = subtract_u64(result, uvec2(uint(is_negative_i64(residual)), 0u));
  return below | uvec2(uint(residual != uvec2(0u)), 0u);
}

// Long division, 14 bits at a time. Each digit is a float32 estimate, and the residual that it
// leaves is small, so wrapping arithmetic gives it exactly.
double divide_in_integers_f64(double a, double b) {
  uint sign_bit = sign_bit_f64(a) ^ sign_bit_f64(b);
  bool vanishes = is_zero_f64(a) || isinf_f64(b), overflows = isinf_f64(a) || is_zero_f64(b);
  if (!is_regular_f64(a) || !is_regular_f64(b)) {
    return special_f64(!are_ordered_f64(a, b) || (vanishes && overflows), overflows, sign_bit);
  }
  Float64Parts top = split_in_integers_f64(a), bottom = split_in_integers_f64(b);
  float scale = 16384.0 / estimate_i64(bottom.significand);
  uvec2 quotient = uvec2(0u), residual = top.significand;
  for (int step = 0; step < 4; step++) {
    uvec2 digit = nearest_i64(estimate_i64(residual) * scale);
    quotient = add_u64(shift_left_u64(quotient, 14u), digit);
    residual = subtract_u64(shift_left_u64(residual, 14u), multiply_u64(digit, bottom.significand));
  }
  return round_scaled_f64(sign_bit, floor_by_residual_u64(quotient, residual),
                          top.exponent - bottom.exponent - 56);
}

// The root of a finite, positive x: 27 bits from float32, and then two digits of 14 in the same way.
double sqrt_in_integers_f64(double x) {
  Float64Parts parts = split_in_integers_f64(x);
  uvec2 radicand = shift_left_u64(parts.significand, uint(parts.exponent & 1));
  uvec2 root = nearest_i64(sqrt(estimate_i64(radicand)));
  uvec2 residual = subtract_u64(radicand, square_u64(root));
  for (int step = 0; step < 2; step++) {
    uvec2 digit = nearest_i64(estimate_i64(residual) * 8192.0 / estimate_i64(root));
    uvec2 taken = multiply_u64(digit, add_u64(shift_left_u64(root, 15u), digit));
    root = add_u64(shift_left_u64(root, 14u), digit);
    residual = subtract_u64(shift_left_u64(residual, 28u), taken);
  }
  return round_scaled_f64(0u, floor_by_residual_u64(root, residual), (parts.exponent >> 1) - 54);
}
