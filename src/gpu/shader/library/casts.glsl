// Conversions between the dtypes that shaders compute in. Float results are hidden from the
// optimiser, which would otherwise cancel a conversion against its inverse, or turn a product with
// a converted bool into a select.

int cast_bool_i32(bool x) { return int(x); }
uint cast_bool_u32(bool x) { return uint(x); }
uvec2 cast_bool_i64(bool x) { return uvec2(uint(x), 0u); }
uvec2 cast_bool_u64(bool x) { return uvec2(uint(x), 0u); }
float cast_bool_f32(bool x) { return opaque_bits_f32(x ? F32_ONE : 0u); }
double cast_bool_f64(bool x) { return opaque_bits_f64(uvec2(0u, x ? F64_ONE : 0u)); }

bool cast_i32_bool(int x) { return x != 0; }
uint cast_i32_u32(int x) { return uint(x); }
uvec2 cast_i32_i64(int x) { return uvec2(uint(x), uint(x >> 31)); }
uvec2 cast_i32_u64(int x) { return cast_i32_i64(x); }
// A driver may truncate in a conversion, as Mali Midgard's does. These two are exact, and their sum
// rounds to nearest.
float cast_i32_f32(int x) { return add_f32(float(x & ~0xff), float(x & 0xff)); }
double cast_i32_f64(int x) { return opaque_f64(double(x)); }

bool cast_u32_bool(uint x) { return x != 0u; }
int cast_u32_i32(uint x) { return int(x); }
uvec2 cast_u32_i64(uint x) { return uvec2(x, 0u); }
uvec2 cast_u32_u64(uint x) { return uvec2(x, 0u); }
float cast_u32_f32(uint x) { return add_f32(float(x & ~0xffu), float(x & 0xffu)); }
double cast_u32_f64(uint x) { return opaque_f64(double(x)); }

bool cast_u64_bool(uvec2 x) { return x != uvec2(0u); }
int cast_u64_i32(uvec2 x) { return int(x.x); }
uint cast_u64_u32(uvec2 x) { return x.x; }
uvec2 cast_u64_i64(uvec2 x) { return x; }
double cast_u64_f64(uvec2 x) { return add_f64(double(x.y) * 4294967296.0lf, double(x.x)); }

// Rounds once: the top 32 bits are converted, with the lowest set if any below them is.
float cast_u64_f32(uvec2 x) {
  uint dropped = bit_length_u32(x.y);
  uint sticky = uint(bitwise_left_shift_u32(x.x, 32u - dropped) != 0u);
  return multiply_f32(cast_u32_f32(shift_right_u64(x, dropped).x | sticky),
                      power_of_two_f32(int(dropped)));
}

bool cast_i64_bool(uvec2 x) { return x != uvec2(0u); }
int cast_i64_i32(uvec2 x) { return int(x.x); }
uint cast_i64_u32(uvec2 x) { return x.x; }
uvec2 cast_i64_u64(uvec2 x) { return x; }
double cast_i64_f64(uvec2 x) { return add_f64(double(int(x.y)) * 4294967296.0lf, double(x.x)); }

float cast_i64_f32(uvec2 x) {
  return uintBitsToFloat(floatBitsToUint(cast_u64_f32(abs_i64(x))) | (x.y & F32_SIGN));
}

// Floats truncate to integers as on x86-64: NaN and whatever is out of range give the lowest signed
// value, and unsigned results come by way of int64.

const int I32_LOWEST = -2147483647 - 1;
const uvec2 I64_LOWEST = uvec2(0u, 0x80000000u);

bool is_below_power_f32(float x, uint n) { return magnitude_bits_f32(x) < F32_ONE + (n << 23); }

bool cast_f32_bool(float x) { return !is_zero_f32(x); }
int cast_f32_i32(float x) { return is_below_power_f32(x, 31u) ? int(x) : I32_LOWEST; }

uvec2 cast_f32_i64(float x) {
  uvec2 whole = negate_if_i64(is_negative_f32(x), integer_part_f32(x));
  return is_below_power_f32(x, 63u) ? whole : I64_LOWEST;
}

uint cast_f32_u32(float x) { return cast_f32_i64(x).x; }

uvec2 cast_f32_u64(float x) {
  if (is_negative_f32(x) || isnan_f32(x)) {
    return cast_f32_i64(x);
  }
  return is_below_power_f32(x, 64u) ? integer_part_f32(x) : uvec2(0u);
}

// The built-in conversions between float and double may flush float's subnormals.
double cast_f32_f64(float x) {
  uint magnitude = magnitude_bits_f32(x);
  double subnormal = double(magnitude) * power_of_two_f64(-149);
  double widened = magnitude < F32_MIN_NORMAL ? subnormal : double(x);
  return opaque_bits_f64(unpackDouble2x32(widened) | uvec2(0u, sign_bit_f32(x)));
}

float cast_f64_f32(double x) {
  uint bits = floatBitsToUint(float(x));
  if (exponent_f64(x) < -126) {
    bits = uint(round_f64(abs(x) * power_of_two_f64(149))) | sign_bit_f64(x);
  }
  return opaque_bits_f32(bits);
}

// Rounds once: the step to float32 is made exact, with its last bit set if any below it is.
float cast_f64_f16(double x) {
  const uint dropped = 0x1fffffffu;
  uvec2 bits = unpackDouble2x32(x);
  bits.x = (bits.x | ((bits.x & dropped) + dropped)) & ~dropped;
  return wrap_f16(float(packDouble2x32(bits)));
}

bool cast_f64_bool(double x) { return !is_zero_f64(x); }
int cast_f64_i32(double x) { return exponent_f64(x) < 31 ? int(x) : I32_LOWEST; }

uvec2 cast_f64_i64(double x) {
  uvec2 whole = negate_if_i64(is_negative_f64(x), integer_part_f64(x));
  return exponent_f64(x) < 63 ? whole : I64_LOWEST;
}

uint cast_f64_u32(double x) { return cast_f64_i64(x).x; }

uvec2 cast_f64_u64(double x) {
  if (is_negative_f64(x) || isnan_f64(x)) {
    return cast_f64_i64(x);
  }
  return exponent_f64(x) < 64 ? integer_part_f64(x) : uvec2(0u);
}

bool cast_c64_bool(vec2 z) { return cast_f32_bool(z.x) || cast_f32_bool(z.y); }
bool cast_c128_bool(dvec2 z) { return cast_f64_bool(z.x) || cast_f64_bool(z.y); }
dvec2 cast_c64_c128(vec2 z) { return dvec2(cast_f32_f64(z.x), cast_f32_f64(z.y)); }
vec2 cast_c128_c64(dvec2 z) { return vec2(cast_f64_f32(z.x), cast_f64_f32(z.y)); }
