// Ops on 64-bit integers, held as two words with the low one in x.

// The whole product of two words.
uvec2 multiply_wide_u32(uint a, uint b) {
#if HAS_ES31
  uint high;
  uint low;
  umulExtended(a, b, high, low);
  return uvec2(low, high);
#else
  uvec2 a_halves = uvec2(a & 0xffffu, a >> 16);
  uvec2 b_halves = uvec2(b & 0xffffu, b >> 16);
  uint first = a_halves.y * b_halves.x + ((a_halves.x * b_halves.x) >> 16);
  uint second = a_halves.x * b_halves.y + (first & 0xffffu);
  return uvec2(a * b, a_halves.y * b_halves.y + (first >> 16) + (second >> 16));
#endif
}

bool equal_u64(uvec2 a, uvec2 b) { return a == b; }
bool not_equal_u64(uvec2 a, uvec2 b) { return a != b; }
bool less_u64(uvec2 a, uvec2 b) { return a.y == b.y ? a.x < b.x : a.y < b.y; }
bool less_equal_u64(uvec2 a, uvec2 b) { return !less_u64(b, a); }
bool greater_u64(uvec2 a, uvec2 b) { return less_u64(b, a); }
bool greater_equal_u64(uvec2 a, uvec2 b) { return !less_u64(a, b); }

// Shifts by a count below 64. Bits that cross words move in two steps, so that no shift is by 32.
uvec2 shift_left_u64(uvec2 x, uint count) {
  uint within = count & 31u;
  uvec2 moved = uvec2(x.x << within, (x.y << within) | (x.x >> 1 >> (31u - within)));
  return count < 32u ? moved : uvec2(0u, moved.x);
}

uvec2 shift_right_u64(uvec2 x, uint count) {
  uint within = count & 31u;
  uvec2 moved = uvec2((x.x >> within) | (x.y << 1 << (31u - within)), x.y >> within);
  return count < 32u ? moved : uvec2(moved.y, 0u);
}

uvec2 bitwise_and_u64(uvec2 a, uvec2 b) { return a & b; }
uvec2 bitwise_or_u64(uvec2 a, uvec2 b) { return a | b; }
uvec2 bitwise_xor_u64(uvec2 a, uvec2 b) { return a ^ b; }
uvec2 bitwise_invert_u64(uvec2 x) { return ~x; }

uvec2 bitwise_left_shift_u64(uvec2 x, uvec2 count) {
  return count.y == 0u && count.x < 64u ? shift_left_u64(x, count.x) : uvec2(0u);
}

uvec2 bitwise_right_shift_u64(uvec2 x, uvec2 count) {
  return count.y == 0u && count.x < 64u ? shift_right_u64(x, count.x) : uvec2(0u);
}

uvec2 add_u64(uvec2 a, uvec2 b) { return a + b + uvec2(0u, uint(a.x + b.x < a.x)); }
uvec2 subtract_u64(uvec2 a, uvec2 b) { return a - b - uvec2(0u, uint(a.x < b.x)); }
uvec2 maximum_u64(uvec2 a, uvec2 b) { return less_u64(a, b) ? b : a; }
uvec2 minimum_u64(uvec2 a, uvec2 b) { return less_u64(a, b) ? a : b; }
uvec2 negative_u64(uvec2 x) { return subtract_u64(uvec2(0u), x); }
uvec2 sign_u64(uvec2 x) { return uvec2(uint(x != uvec2(0u)), 0u); }

uvec2 multiply_u64(uvec2 a, uvec2 b) {
  return multiply_wide_u32(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x);
}

uvec2 square_u64(uvec2 x) { return multiply_u64(x, x); }

uvec2 pow_u64(uvec2 base, uvec2 exponent) {
  uvec2 result = uvec2(1u, 0u);
  for (; exponent != uvec2(0u); exponent = shift_right_u64(exponent, 1u)) {
    result = multiply_u64(result, (exponent.x & 1u) != 0u ? base : uvec2(1u, 0u));
    base = square_u64(base);
  }
  return result;
}

float estimate_u64(uvec2 x) { return float(x.y) * 4294967296.0 + float(x.x); }

// The quotient in xy and the remainder in zw, both 0 for a zero divisor. Each iteration subtracts a
// float estimate of the quotient, biased low by more than its error, and so gains 18 bits.
uvec4 divmod_u64(uvec2 a, uvec2 b) {
  if (b == uvec2(0u)) {
    return uvec4(0u);
  }
  float reciprocal = (1.0 - 1.0 / 524288.0) / estimate_u64(b);
  uvec2 quotient = uvec2(0u);
  while (!less_u64(a, b)) {
    uvec2 part = integer_part_f32(max(estimate_u64(a) * reciprocal, 1.0));
    quotient = add_u64(quotient, part);
    a = subtract_u64(a, multiply_u64(part, b));
  }
  return uvec4(quotient, a);
}

uvec2 floor_divide_u64(uvec2 a, uvec2 b) { return divmod_u64(a, b).xy; }
uvec2 remainder_u64(uvec2 a, uvec2 b) { return divmod_u64(a, b).zw; }

uvec2 reciprocal_u64(uvec2 x) { return uvec2(uint(x == uvec2(1u, 0u)), 0u); }

// For an x that is not zero.
uint trailing_zeros_u64(uvec2 x) {
  uint word = x.x != 0u ? x.x : x.y;
  return bit_length_u32(word & (0u - word)) + (x.x != 0u ? 0u : 32u) - 1u;
}

// The binary method, which needs no division. Each iteration at least halves one of the two.
uvec2 gcd_u64(uvec2 a, uvec2 b) {
  if (a == uvec2(0u) || b == uvec2(0u)) {
    return a | b;
  }
  uint shared_zeros = trailing_zeros_u64(a | b);
  a = shift_right_u64(a, trailing_zeros_u64(a));
  while (b != uvec2(0u)) {
    uvec2 odd = shift_right_u64(b, trailing_zeros_u64(b));
    b = subtract_u64(maximum_u64(a, odd), minimum_u64(a, odd));
    a = minimum_u64(a, odd);
  }
  return shift_left_u64(a, shared_zeros);
}

bool is_negative_i64(uvec2 x) { return int(x.y) < 0; }
uvec2 negate_if_i64(bool condition, uvec2 x) { return condition ? negative_u64(x) : x; }

bool signbit_i64(uvec2 x) { return is_negative_i64(x); }
bool equal_i64(uvec2 a, uvec2 b) { return a == b; }
bool not_equal_i64(uvec2 a, uvec2 b) { return a != b; }
bool less_i64(uvec2 a, uvec2 b) { return a.y == b.y ? a.x < b.x : int(a.y) < int(b.y); }
bool less_equal_i64(uvec2 a, uvec2 b) { return !less_i64(b, a); }
bool greater_i64(uvec2 a, uvec2 b) { return less_i64(b, a); }
bool greater_equal_i64(uvec2 a, uvec2 b) { return !less_i64(a, b); }

uvec2 bitwise_and_i64(uvec2 a, uvec2 b) { return a & b; }
uvec2 bitwise_or_i64(uvec2 a, uvec2 b) { return a | b; }
uvec2 bitwise_xor_i64(uvec2 a, uvec2 b) { return a ^ b; }
uvec2 bitwise_invert_i64(uvec2 x) { return ~x; }
uvec2 bitwise_left_shift_i64(uvec2 x, uvec2 count) { return bitwise_left_shift_u64(x, count); }

uvec2 bitwise_right_shift_i64(uvec2 x, uvec2 count) {
  uint fill = uint(int(x.y) >> 31);
  return bitwise_right_shift_u64(x ^ fill, count) ^ fill;
}

uvec2 add_i64(uvec2 a, uvec2 b) { return add_u64(a, b); }
uvec2 subtract_i64(uvec2 a, uvec2 b) { return subtract_u64(a, b); }
uvec2 multiply_i64(uvec2 a, uvec2 b) { return multiply_u64(a, b); }
uvec2 maximum_i64(uvec2 a, uvec2 b) { return less_i64(a, b) ? b : a; }
uvec2 minimum_i64(uvec2 a, uvec2 b) { return less_i64(a, b) ? a : b; }
uvec2 negative_i64(uvec2 x) { return negative_u64(x); }
uvec2 abs_i64(uvec2 x) { return negate_if_i64(is_negative_i64(x), x); }
uvec2 sign_i64(uvec2 x) { return is_negative_i64(x) ? uvec2(0xffffffffu) : sign_u64(x); }
uvec2 square_i64(uvec2 x) { return square_u64(x); }
uvec2 reciprocal_i64(uvec2 x) { return abs_i64(x) == uvec2(1u, 0u) ? x : uvec2(0u); }
uvec2 gcd_i64(uvec2 a, uvec2 b) { return gcd_u64(abs_i64(a), abs_i64(b)); }

uvec2 floor_divide_i64(uvec2 a, uvec2 b) {
  uvec4 division = divmod_u64(abs_i64(a), abs_i64(b));
  uvec2 rounded_up = add_u64(division.xy, sign_u64(division.zw));
  return is_negative_i64(a ^ b) ? negative_u64(rounded_up) : division.xy;
}

uvec2 remainder_i64(uvec2 a, uvec2 b) {
  uvec2 rest = negate_if_i64(is_negative_i64(a), remainder_u64(abs_i64(a), abs_i64(b)));
  return is_negative_i64(a ^ b) && rest != uvec2(0u) ? add_u64(rest, b) : rest;
}

// A negative exponent gives the true power truncated, which is 0 unless the base is 1 or -1.
uvec2 pow_i64(uvec2 base, uvec2 exponent) {
  bool inverts = is_negative_i64(exponent);
  uvec2 power = pow_u64(base, inverts ? uvec2(exponent.x & 1u, 0u) : exponent);
  return inverts && abs_i64(base) != uvec2(1u, 0u) ? uvec2(0u) : power;
}

// The bits of the nearest double, halves to even, for devices that have no doubles.
uvec2 double_bits_u64(uvec2 x) {
  uint bits = x.y != 0u ? 32u + bit_length_u32(x.y) : bit_length_u32(x.x);
  uvec2 aligned = shift_left_u64(x, (64u - bits) & 63u);
  uvec2 kept = shift_right_u64(aligned, 11u);
  uint rounds_up = uint((aligned.x & 2047u) + (kept.x & 1u) > 1024u);
  // The leading bit of `kept` adds one to the exponent, and so does a carry out of it.
  return bits == 0u ? x : add_u64(kept, uvec2(rounds_up, (bits + 1021u) << 20));
}

uvec2 double_bits_i64(uvec2 x) {
  return double_bits_u64(abs_i64(x)) | uvec2(0u, x.y & 0x80000000u);
}
