// The float32 ops that need no rounding. They work on the bits, because drivers flush subnormals
// in float instructions and optimise as if NaN did not exist.

const uint F32_SIGN = 0x80000000u;
const uint F32_FRACTION = 0x007fffffu;
const uint F32_MIN_NORMAL = 0x00800000u;
const uint F32_ONE = 0x3f800000u;
const uint F32_INFINITY = 0x7f800000u;
const uint F32_NAN = 0x7fc00000u;

// The float with these bits, hidden from the optimiser. The zero is added because two XORs with it
// would cancel.
float opaque_bits_f32(uint bits) { return uintBitsToFloat(bits + hidden_zero); }

// x, but no compiler can fold, regroup or contract across it.
float opaque_f32(float x) { return opaque_bits_f32(floatBitsToUint(x)); }

float nan_f32() { return opaque_bits_f32(F32_NAN); }
float infinity_f32() { return opaque_bits_f32(F32_INFINITY); }

// 2^n, for n from -126 to 127.
float power_of_two_f32(int n) { return uintBitsToFloat(uint(n + 127) << 23); }

uint magnitude_bits_f32(float x) { return floatBitsToUint(x) & ~F32_SIGN; }
uint sign_bit_f32(float x) { return floatBitsToUint(x) & F32_SIGN; }

// The exponent field without its bias: -127 for zeros and subnormals, 128 for infinity and NaN.
int exponent_f32(float x) { return int(magnitude_bits_f32(x) >> 23) - 127; }

// With a visible zero, LLVM 22 compares floats, and subnormals then equal it.
bool is_zero_f32(float x) { return magnitude_bits_f32(x) == hidden_zero; }
bool is_negative_f32(float x) { return sign_bit_f32(x) != 0u; }
bool signbit_f32(float x) { return is_negative_f32(x); }
bool isnan_f32(float x) { return magnitude_bits_f32(x) > F32_INFINITY; }
bool isinf_f32(float x) { return magnitude_bits_f32(x) == F32_INFINITY; }
bool isfinite_f32(float x) { return magnitude_bits_f32(x) < F32_INFINITY; }

// Finite and not zero.
bool is_regular_f32(float x) { return magnitude_bits_f32(x) - 1u < F32_INFINITY - 1u; }

// The masks are hidden so that these do not become float instructions.
float negative_f32(float x) { return uintBitsToFloat(floatBitsToUint(x) ^ (F32_SIGN | hidden_zero)); }
float abs_f32(float x) { return uintBitsToFloat(floatBitsToUint(x) & ~(F32_SIGN | hidden_zero)); }

float copysign_f32(float x, float source) {
  uint mask = F32_SIGN | hidden_zero;
  return uintBitsToFloat((floatBitsToUint(x) & ~mask) | (floatBitsToUint(source) & mask));
}

float select_f32(bool condition, float a, float b) {
  return uintBitsToFloat(choose(condition, floatBitsToUint(a), floatBitsToUint(b)));
}

// `result`, or x itself if it is NaN or below 2^-25: for the functions with f(x) close to x near
// zero.
float unless_tiny_f32(float x, float result) {
  const uint tiny = (127u - 25u) << 23;
  return select_f32(magnitude_bits_f32(x) - tiny > F32_INFINITY - tiny, x, result);
}

// x brought within [-limit, limit]. NaN stays NaN.
float bound_f32(float x, float limit) {
  bool beyond = magnitude_bits_f32(x) > floatBitsToUint(limit) && !isnan_f32(x);
  return select_f32(beyond, copysign_f32(limit, x), x);
}

float sign_f32(float x) {
  uint unit = is_zero_f32(x) ? 0u : F32_ONE | sign_bit_f32(x);
  return opaque_bits_f32(isnan_f32(x) ? F32_NAN : unit);
}

// An integer that orders as x does, and is the same for both zeros.
int rank_f32(float x) {
  int magnitude = int(magnitude_bits_f32(x));
  return choose(is_negative_f32(x), -magnitude, magnitude);
}

bool are_ordered_f32(float a, float b) {
  return max(magnitude_bits_f32(a), magnitude_bits_f32(b)) <= F32_INFINITY;
}

bool equal_f32(float a, float b) { return both(!isnan_f32(a), rank_f32(a) == rank_f32(b)); }
bool not_equal_f32(float a, float b) { return !equal_f32(a, b); }
bool less_f32(float a, float b) { return both(are_ordered_f32(a, b), rank_f32(a) < rank_f32(b)); }
bool greater_f32(float a, float b) { return less_f32(b, a); }

bool less_equal_f32(float a, float b) {
  return both(are_ordered_f32(a, b), rank_f32(a) <= rank_f32(b));
}

bool greater_equal_f32(float a, float b) { return less_equal_f32(b, a); }

float maximum_f32(float a, float b) {
  return select_f32(either(isnan_f32(a), less_f32(b, a)), a, b);
}

float minimum_f32(float a, float b) {
  return select_f32(either(isnan_f32(a), less_f32(a, b)), a, b);
}

// What nextafter adds to the bits of a nonzero `a`.
uint step_toward_f32(float a, float b) {
  return rank_f32(a) < rank_f32(b) == is_negative_f32(a) ? 0xffffffffu : 1u;
}

float nextafter_f32(float a, float b) {
  uint bits = is_zero_f32(a) ? sign_bit_f32(b) | 1u : floatBitsToUint(a) + step_toward_f32(a, b);
  bits = rank_f32(a) == rank_f32(b) ? floatBitsToUint(b) : bits;
  return opaque_bits_f32(are_ordered_f32(a, b) ? bits : F32_NAN);
}

float nextafter_f16(float a, float b) {
  uint bits = is_zero_f32(a) ? sign_bit_f32(b) >> 16 | 1u : to_bits_f16(a) + step_toward_f32(a, b);
  float next = select_f32(rank_f32(a) == rank_f32(b), b, from_bits_f16(bits));
  return select_f32(are_ordered_f32(a, b), next, nan_f32());
}

// The rounding built-ins need not keep the sign of a zero.
float trunc_f32(float x) { return copysign_f32(trunc(x), x); }
float round_f32(float x) { return copysign_f32(roundEven(x), x); }

float floor_f32(float x) {
  bool negative_subnormal = floatBitsToUint(x) - (F32_SIGN + 1u) < F32_FRACTION;
  return copysign_f32(negative_subnormal ? 1.0 : floor(x), x);
}

float ceil_f32(float x) {
  bool positive_subnormal = floatBitsToUint(x) - 1u < F32_FRACTION;
  return copysign_f32(positive_subnormal ? 1.0 : ceil(x), x);
}

// A magnitude as significand * 2^(exponent - 23), with the significand in [2^23, 2^24).
struct Float32Parts {
  uint significand;
  int exponent;
};

// The parts of a regular x. Converting a subnormal's bits to float normalises them.
Float32Parts split_f32(float x) {
  uint magnitude = magnitude_bits_f32(x);
  bool subnormal = magnitude < F32_MIN_NORMAL;
  uint bits = subnormal ? floatBitsToUint(float(int(magnitude))) : magnitude;
  int exponent = int(bits >> 23) - (subnormal ? 127 + 149 : 127);
  return Float32Parts((bits & F32_FRACTION) | F32_MIN_NORMAL, exponent);
}

// The significand as a float in [1, 2).
float significand_f32(Float32Parts parts) { return uintBitsToFloat(parts.significand | F32_ONE); }

float binary_exponent_f32(float x) {
  return float(is_regular_f32(x) ? split_f32(x).exponent + 1 : 0);
}

// It rounds a subnormal result by hand, and so never flushes one.
float times_power_of_two_f32(float x, float n) {
  Float32Parts parts = split_f32(x);
  int biased = min(parts.exponent + cast_f32_i32(n) + 127, 255);
  uint normal = min((uint(biased - 1) << 23) + parts.significand, F32_INFINITY);
  uint subnormal = shift_right_to_nearest(parts.significand, uint(clamp(1 - biased, 1, 25)));
  uint bits = (biased > 0 ? normal : subnormal) | sign_bit_f32(x);
  return opaque_bits_f32(is_regular_f32(x) ? bits : floatBitsToUint(x));
}

// |x| truncated to a 64-bit integer, for |x| below 2^64.
uvec2 integer_part_f32(float x) {
  uint magnitude = magnitude_bits_f32(x);
  uvec2 aligned = uvec2(0u, (magnitude << 8) | F32_SIGN);
  return magnitude < F32_ONE ? uvec2(0u) : shift_right_u64(aligned, 190u - (magnitude >> 23));
}
