// Sums of floats as integers, which add exactly. A float is its bits, of VALUE_WORDS words, and a
// sum has two words more, in two's complement. Its scale is the highest exponent among its floats.

// Where the leading bit of a float of that exponent lies. The bits above hold 2^31 such floats. It
// is below the top of its word so that few additions carry, and near it so that few floats reach
// into a second word.
#define LEADING_BIT (32 * VALUE_WORDS + 28)

// Within a float's last word.
#define EXPONENT_SHIFT (FRACTION_BITS & 31)
#define SIGN_BIT 0x80000000u

// The exponent of infinities and NaN. A sum of that scale counts them instead: positive infinities
// in its first word, negative ones in its second, and NaN in both.
#define NOT_FINITE (0x7fffffff >> EXPONENT_SHIFT)

uint last_word(uvec2 bits) { return bits[VALUE_WORDS - 1]; }
uvec2 in_last_word(uint word) { return VALUE_WORDS == 1 ? uvec2(word, 0u) : uvec2(0u, word); }
int exponent_field(uvec2 bits) { return int(last_word(bits) >> EXPONENT_SHIFT) & NOT_FINITE; }

// Zero for -0.0 alone, which adds nothing even to a zero.
uint scale_of(uvec2 bits) {
  return bits == in_last_word(SIGN_BIT) ? 0u : uint(max(exponent_field(bits), 1));
}

// Shifts right, or left if the count is negative.
uint shifted(uint word, int count) {
  return abs(count) > 31 ? 0u : count < 0 ? word << -count : word >> count;
}

uint word_from_bit(uvec4 number, int bit) {
  return shifted(number.x, bit) | shifted(number.y, bit - 32) | shifted(number.z, bit - 64) |
         shifted(number.w, bit - 96);
}

uvec4 negated(uvec4 number) {
  return ~number + uvec4(true, number.x == 0u, number.xy == uvec2(0u), number.xyz == uvec3(0u));
}

uvec4 to_fixed(uvec2 bits, int scale) {
  int exponent = exponent_field(bits);
  bool is_negative = last_word(bits) >= SIGN_BIT;
  uvec2 fraction = bits & ~in_last_word(~0u << EXPONENT_SHIFT);
  if (scale == NOT_FINITE) {
    bool is_nan = fraction != uvec2(0u);
    return uvec4(is_nan || !is_negative, is_nan || is_negative, 0u, 0u) * uint(exponent == scale);
  }
  uvec4 digits = uvec4(fraction | in_last_word(uint(exponent > 0) << EXPONENT_SHIFT), 0u, 0u);
  int bit = scale - max(exponent, 1) - (LEADING_BIT - FRACTION_BITS);
  uvec4 number = uvec4(word_from_bit(digits, bit), word_from_bit(digits, bit + 32),
                       word_from_bit(digits, bit + 64), 0u);
  return is_negative ? negated(number) : number;
}

bool has_bits_below(uvec4 number, int bit) {
  uint found = 0u;
  for (int i = 0; i < 4; i++) found |= shifted(number[i], min(bit - 32 * i - 32, 0));
  return found != 0u;
}

// The nearest float, halves to even. The sum's sign fills all four words.
uvec2 from_fixed(uvec4 sum, int scale) {
  uint infinity = uint(NOT_FINITE) << EXPONENT_SHIFT;
  if (scale == NOT_FINITE) {
    uint both = 1u << (EXPONENT_SHIFT - 1);
    return in_last_word(infinity | (sum.y == 0u ? 0u : sum.x == 0u ? SIGN_BIT : both));
  }
  if (sum == uvec4(0u)) return in_last_word(scale == 0 ? SIGN_BIT : 0u);
  uint sign_bit = sum.w & SIGN_BIT;
  uvec4 number = sign_bit != 0u ? negated(sum) : sum;
  int highest = 0;
  for (int i = 0; i < 4; i++) highest = number[i] != 0u ? 32 * i + findMSB(number[i]) : highest;
  int exponent = max(scale + highest - LEADING_BIT, 1);
  if (exponent >= NOT_FINITE) return in_last_word(infinity | sign_bit);
  int bit = exponent - scale + LEADING_BIT - FRACTION_BITS;
  uvec2 digits = uvec2(word_from_bit(number, bit), word_from_bit(number, bit + 32));
  bool rounds_up = (word_from_bit(number, bit - 1) & 1u) != 0u &&
                   ((digits.x & 1u) != 0u || has_bits_below(number, bit - 1));
  digits += uvec2(rounds_up, rounds_up && digits.x == ~0u);
  // The leading digit adds one to the exponent, or two if the rounding has carried.
  return digits + in_last_word(uint(exponent - 1) << EXPONENT_SHIFT | sign_bit);
}
