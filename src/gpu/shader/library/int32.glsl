// Ops on 32-bit integers, which narrower integers also compute in.
// GLSL leaves zero divisors, negative operands of % and over-wide shifts undefined, so none of them
// reaches an operator. Signed ops that may overflow go through uint.

uint add_u32(uint a, uint b) { return a + b; }
uint subtract_u32(uint a, uint b) { return a - b; }
uint multiply_u32(uint a, uint b) { return a * b; }
uint floor_divide_u32(uint a, uint b) { return (b == 0u ? 0u : a) / max(b, 1u); }
uint remainder_u32(uint a, uint b) { return a % max(b, 1u); }
uint maximum_u32(uint a, uint b) { return max(a, b); }
uint minimum_u32(uint a, uint b) { return min(a, b); }
uint negative_u32(uint x) { return 0u - x; }
uint sign_u32(uint x) { return min(x, 1u); }
uint square_u32(uint x) { return x * x; }

uint pow_u32(uint base, uint exponent) {
  uint result = 1u;
  for (; exponent != 0u; exponent >>= 1) {
    result *= (exponent & 1u) != 0u ? base : 1u;
    base *= base;
  }
  return result;
}

uint reciprocal_u32(uint x) { return uint(x == 1u); }

// Euclid's, in at most 47 iterations.
uint gcd_u32(uint a, uint b) {
  while (b != 0u) {
    uint rest = remainder_u32(a, b);
    a = b;
    b = rest;
  }
  return a;
}

bool equal_u32(uint a, uint b) { return a == b; }
bool not_equal_u32(uint a, uint b) { return a != b; }
bool less_u32(uint a, uint b) { return a < b; }
bool less_equal_u32(uint a, uint b) { return a <= b; }
bool greater_u32(uint a, uint b) { return a > b; }
bool greater_equal_u32(uint a, uint b) { return a >= b; }

uint bitwise_and_u32(uint a, uint b) { return a & b; }
uint bitwise_or_u32(uint a, uint b) { return a | b; }
uint bitwise_xor_u32(uint a, uint b) { return a ^ b; }
uint bitwise_invert_u32(uint x) { return ~x; }
uint bitwise_left_shift_u32(uint x, uint count) { return count < 32u ? x << (count & 31u) : 0u; }
uint bitwise_right_shift_u32(uint x, uint count) { return count < 32u ? x >> (count & 31u) : 0u; }

// The number of bits up to and including the highest one set.
uint bit_length_u32(uint x) {
#if HAS_ES31
  return uint(findMSB(x) + 1);
#else
  // With the bit below the highest cleared, the conversion cannot round up to a power of two.
  return max(floatBitsToUint(float(x & ~(x >> 1))) >> 23, 126u) - 126u;
#endif
}

uint magnitude_i32(int x) { return x < 0 ? 0u - uint(x) : uint(x); }

int add_i32(int a, int b) { return int(uint(a) + uint(b)); }
int subtract_i32(int a, int b) { return int(uint(a) - uint(b)); }
int multiply_i32(int a, int b) { return int(uint(a) * uint(b)); }
int maximum_i32(int a, int b) { return max(a, b); }
int minimum_i32(int a, int b) { return min(a, b); }
int negative_i32(int x) { return int(0u - uint(x)); }
int sign_i32(int x) { return clamp(x, -1, 1); }
int square_i32(int x) { return multiply_i32(x, x); }

// A compiler that recognises abs may take it to be non-negative, which that of INT_MIN is not.
int abs_i32(int x) { return int(magnitude_i32(x) + hidden_zero); }

int floor_divide_i32(int a, int b) {
  uint divisor = magnitude_i32(b);
  bool opposite = (a ^ b) < 0;
  uint quotient = floor_divide_u32(magnitude_i32(a) + (opposite ? divisor - 1u : 0u), divisor);
  return int(opposite ? 0u - quotient : quotient);
}

int remainder_i32(int a, int b) {
  uint divisor = magnitude_i32(b);
  uint rest = remainder_u32(magnitude_i32(a), divisor);
  rest = (a ^ b) < 0 && rest != 0u ? divisor - rest : rest;
  return int(b < 0 ? 0u - rest : rest);
}

// A negative exponent gives the true power truncated, which is 0 unless the base is 1 or -1.
int pow_i32(int base, int exponent) {
  int power = int(pow_u32(uint(base), uint(exponent < 0 ? exponent & 1 : exponent)));
  return exponent < 0 && magnitude_i32(base) != 1u ? 0 : power;
}

int reciprocal_i32(int x) { return magnitude_i32(x) == 1u ? x : 0; }
int gcd_i32(int a, int b) { return int(gcd_u32(magnitude_i32(a), magnitude_i32(b))); }

bool signbit_i32(int x) { return x < 0; }
bool equal_i32(int a, int b) { return a == b; }
bool not_equal_i32(int a, int b) { return a != b; }
bool less_i32(int a, int b) { return a < b; }
bool less_equal_i32(int a, int b) { return a <= b; }
bool greater_i32(int a, int b) { return a > b; }
bool greater_equal_i32(int a, int b) { return a >= b; }

int bitwise_and_i32(int a, int b) { return a & b; }
int bitwise_or_i32(int a, int b) { return a | b; }
int bitwise_xor_i32(int a, int b) { return a ^ b; }
int bitwise_invert_i32(int x) { return ~x; }
int bitwise_right_shift_i32(int x, int count) { return x >> min(uint(count), 31u); }

int bitwise_left_shift_i32(int x, int count) {
  return int(bitwise_left_shift_u32(uint(x), uint(count)));
}
