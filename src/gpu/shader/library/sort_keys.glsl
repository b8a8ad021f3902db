// From an element's bits to an unsigned key of the same size, whose order is NumPy's order of
// sorting. The last word is the most significant. Both zeros have one key, and so have all NaNs.
// `flip` is zero, or all ones to descend; NaNs come last either way.

bool key_less_1(uint a, uint b) { return a < b; }
bool key_less_2(uvec2 a, uvec2 b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

bool key_less_4(uvec4 a, uvec4 b) {
  return a.zw == b.zw ? key_less_2(a.xy, b.xy) : key_less_2(a.zw, b.zw);
}

uint sort_key_bool(uint bits, uint flip) { return uint(bits != 0u) ^ flip; }
uint sort_key_u8(uint bits, uint flip) { return bits ^ flip; }
uint sort_key_u16(uint bits, uint flip) { return bits ^ flip; }
uint sort_key_u32(uint bits, uint flip) { return bits ^ flip; }
uvec2 sort_key_u64(uvec2 bits, uint flip) { return bits ^ flip; }
uint sort_key_i8(uint bits, uint flip) { return bits ^ 0x80u ^ flip; }
uint sort_key_i16(uint bits, uint flip) { return bits ^ 0x8000u ^ flip; }
uint sort_key_i32(uint bits, uint flip) { return bits ^ 0x80000000u ^ flip; }
uvec2 sort_key_i64(uvec2 bits, uint flip) { return bits ^ uvec2(0u, 0x80000000u) ^ flip; }

const uint NAN_KEY = 0xffffffffu;

// The distance from the middle of the range is the magnitude, so the two zeros get one key.
uint float_key(uint bits, uint flip, uint sign_bit, uint infinity) {
  uint magnitude = bits & (sign_bit - 1u);
  uint key = ((bits ^ flip) & sign_bit) == 0u ? sign_bit + magnitude : sign_bit - magnitude;
  return magnitude > infinity ? NAN_KEY : key;
}

uint sort_key_f16(uint bits, uint flip) { return float_key(bits, flip, 0x8000u, 0x7c00u); }
uint sort_key_f32(uint bits, uint flip) { return float_key(bits, flip, 0x80000000u, 0x7f800000u); }

uvec2 sort_key_f64(uvec2 bits, uint flip) {
  uvec2 magnitude = uvec2(bits.x, bits.y & 0x7fffffffu);
  uvec2 zero = uvec2(0u, 0x80000000u);
  uvec2 key = (bits.y ^ flip) < zero.y ? zero + magnitude : subtract_u64(zero, magnitude);
  return key_less_2(uvec2(0u, 0x7ff00000u), magnitude) ? uvec2(NAN_KEY) : key;
}

// Complex numbers go by their real parts first. After them come x + NaN j, then NaN + y j.

uvec2 sort_key_c64(uvec2 bits, uint flip) {
  uint x = sort_key_f32(bits.x, flip);
  uint y = sort_key_f32(bits.y, flip);
  return y == NAN_KEY && x != NAN_KEY ? uvec2(x, NAN_KEY - 1u) : uvec2(y, x);
}

uvec4 sort_key_c128(uvec4 bits, uint flip) {
  uvec2 x = sort_key_f64(bits.xy, flip);
  uvec2 y = sort_key_f64(bits.zw, flip);
  return y.y == NAN_KEY && x.y != NAN_KEY ? uvec4(x, 0u, NAN_KEY) : uvec4(y, x);
}
