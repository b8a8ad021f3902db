// Between the bits that a dtype stores and the value that shaders compute with. Narrow dtypes are
// zero-extended to a word; `wrap_*` brings a result back into a narrow range.

int wrap_i8(int x) { return int(uint(x) << 24) >> 24; }
int wrap_i16(int x) { return int(uint(x) << 16) >> 16; }
uint wrap_u8(uint x) { return x & 0xffu; }
uint wrap_u16(uint x) { return x & 0xffffu; }

bool from_bits_bool(uint bits) { return bits != 0u; }
int from_bits_i8(uint bits) { return wrap_i8(int(bits)); }
int from_bits_i16(uint bits) { return wrap_i16(int(bits)); }
int from_bits_i32(uint bits) { return int(bits); }
uvec2 from_bits_i64(uvec2 bits) { return bits; }
uint from_bits_u8(uint bits) { return bits; }
uint from_bits_u16(uint bits) { return bits; }
uint from_bits_u32(uint bits) { return bits; }
uvec2 from_bits_u64(uvec2 bits) { return bits; }
float from_bits_f32(uint bits) { return uintBitsToFloat(bits); }
double from_bits_f64(uvec2 bits) { return packDouble2x32(bits); }
vec2 from_bits_c64(uvec2 bits) { return uintBitsToFloat(bits); }
dvec2 from_bits_c128(uvec4 bits) { return dvec2(packDouble2x32(bits.xy), packDouble2x32(bits.zw)); }

uint to_bits_bool(bool x) { return uint(x); }
uint to_bits_i8(int x) { return wrap_u8(uint(x)); }
uint to_bits_i16(int x) { return wrap_u16(uint(x)); }
uint to_bits_i32(int x) { return uint(x); }
uvec2 to_bits_i64(uvec2 x) { return x; }
uint to_bits_u8(uint x) { return wrap_u8(x); }
uint to_bits_u16(uint x) { return wrap_u16(x); }
uint to_bits_u32(uint x) { return x; }
uvec2 to_bits_u64(uvec2 x) { return x; }
uint to_bits_f32(float x) { return floatBitsToUint(x); }
uvec2 to_bits_f64(double x) { return unpackDouble2x32(x); }
uvec2 to_bits_c64(vec2 x) { return floatBitsToUint(x); }
uvec4 to_bits_c128(dvec2 x) { return uvec4(unpackDouble2x32(x.x), unpackDouble2x32(x.y)); }

// float16 is converted by hand: the built-ins may round either way and may flush subnormals.

// The difference between the two formats' exponent biases, in float32's exponent field.
const uint F16_REBIAS = 0x38000000u;

float from_bits_f16(uint bits) {
  uint widened = (bits & 0x7fffu) << 13;
  // With an exponent field of 0, this is 2^-15 plus half of the value. With any other it is the
  // value, and the smaller of the two.
  float normal = uintBitsToFloat(widened + F16_REBIAS);
  uint finite = floatBitsToUint(min(normal, mad_f32(normal, 2.0, -power_of_two_f32(-14))));
  uint special = widened >= 0x7c00u << 13 ? F32_INFINITY : 0u;
  return uintBitsToFloat(finite | special | ((bits & 0x8000u) << 16));
}

// For arithmetic, which keeps neither the sign nor the payload of a NaN.
float operand_f16(uint bits) {
#if HAS_EXACT_HALVES
  return unpackHalf2x16(bits).x;
#else
  return from_bits_f16(bits);
#endif
}

// x / 2^count, halves to even, for a count from 1 to 31.
uint shift_right_to_nearest(uint x, uint count) {
  return (x + (1u << (count - 1u)) - 1u + ((x >> count) & 1u)) >> count;
}

uint to_bits_f16(float x) {
  uint magnitude = magnitude_bits_f32(x);
  uint fraction = magnitude & F32_FRACTION;
  uint bits;
  if (magnitude > F32_INFINITY) {
    bits = 0x7c00u | max(fraction >> 13, 1u);
  } else if (magnitude >= F16_REBIAS + F32_MIN_NORMAL) {
    bits = min(shift_right_to_nearest(magnitude - F16_REBIAS, 13u), 0x7c00u);
  } else {
    bits = shift_right_to_nearest(fraction | F32_MIN_NORMAL, min(126u - (magnitude >> 23), 25u));
  }
  return bits | (sign_bit_f32(x) >> 16);
}

float wrap_f16(float x) { return from_bits_f16(to_bits_f16(x)); }
