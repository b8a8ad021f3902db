// The float64 ops that need no rounding. As for float32, they work on the bits.

// These describe the high word.
const uint F64_SIGN = 0x80000000u;
const uint F64_FRACTION = 0x000fffffu;
const uint F64_MIN_NORMAL = 0x00100000u;
const uint F64_ONE = 0x3ff00000u;
const uint F64_INFINITY = 0x7ff00000u;
const uint F64_NAN = 0x7ff80000u;

double opaque_bits_f64(uvec2 bits) { return packDouble2x32(uvec2(bits.x, bits.y + hidden_zero)); }

// x, but no compiler can fold, regroup or contract across it.
double opaque_f64(double x) { return opaque_bits_f64(unpackDouble2x32(x)); }

// For constants whose last bit matters: NVIDIA's compiler can get that of a literal wrong.
double constant_f64(uint high, uint low) { return opaque_bits_f64(uvec2(low, high)); }

double nan_f64() { return opaque_bits_f64(uvec2(0u, F64_NAN)); }
double infinity_f64() { return opaque_bits_f64(uvec2(0u, F64_INFINITY)); }

// 2^n, for n from -1022 to 1023.
double power_of_two_f64(int n) { return packDouble2x32(uvec2(0u, uint(n + 1023) << 20)); }

uvec2 magnitude_bits_f64(double x) { return unpackDouble2x32(x) & uvec2(0xffffffffu, ~F64_SIGN); }
uint sign_bit_f64(double x) { return unpackDouble2x32(x).y & F64_SIGN; }

// The exponent field without its bias: -1023 for zeros and subnormals, 1024 for infinity and NaN.
int exponent_f64(double x) { return int(magnitude_bits_f64(x).y >> 20) - 1023; }

bool is_zero_f64(double x) { return magnitude_bits_f64(x) == uvec2(hidden_zero); }
bool is_negative_f64(double x) { return sign_bit_f64(x) != 0u; }
bool signbit_f64(double x) { return is_negative_f64(x); }
bool is_subnormal_f64(double x) { return exponent_f64(x) == -1023 && !is_zero_f64(x); }
bool isnan_f64(double x) { return less_u64(uvec2(0u, F64_INFINITY), magnitude_bits_f64(x)); }
bool isinf_f64(double x) { return magnitude_bits_f64(x) == uvec2(0u, F64_INFINITY); }
bool isfinite_f64(double x) { return magnitude_bits_f64(x).y < F64_INFINITY; }

// Finite and not zero.
bool is_regular_f64(double x) { return isfinite_f64(x) && !is_zero_f64(x); }

double negative_f64(double x) { return opaque_bits_f64(unpackDouble2x32(x) ^ uvec2(0u, F64_SIGN)); }
double abs_f64(double x) { return packDouble2x32(magnitude_bits_f64(x)); }

double copysign_f64(double x, double source) {
  return packDouble2x32(magnitude_bits_f64(x) | uvec2(0u, sign_bit_f64(source)));
}

// x, negated if the top bit of `flip` is set.
double flip_sign_f64(double x, uint flip) {
  return packDouble2x32(unpackDouble2x32(x) ^ uvec2(0u, flip & F64_SIGN));
}

// `result`, or x itself if it is NaN or below 2^-54: for the functions with f(x) close to x near
// zero.
double unless_tiny_f64(double x, double result) {
  return exponent_f64(x) < -54 || isnan_f64(x) ? x : result;
}

// Whether |a| > |b|, where NaN counts as larger than any number.
bool exceeds_f64(double a, double b) {
  return less_u64(magnitude_bits_f64(b), magnitude_bits_f64(a));
}

// x brought within [-limit, limit]. NaN stays NaN.
double bound_f64(double x, double limit) {
  return exceeds_f64(x, limit) && !isnan_f64(x) ? copysign_f64(limit, x) : x;
}

double sign_f64(double x) {
  uint unit = is_zero_f64(x) ? 0u : F64_ONE | sign_bit_f64(x);
  return opaque_bits_f64(uvec2(0u, isnan_f64(x) ? F64_NAN : unit));
}

// A signed 64-bit integer that orders as x does, and is the same for both zeros.
uvec2 rank_f64(double x) { return negate_if_i64(is_negative_f64(x), magnitude_bits_f64(x)); }

bool are_ordered_f64(double a, double b) { return !isnan_f64(a) && !isnan_f64(b); }

bool equal_f64(double a, double b) { return !isnan_f64(a) && rank_f64(a) == rank_f64(b); }
bool not_equal_f64(double a, double b) { return !equal_f64(a, b); }

bool less_f64(double a, double b) {
  return are_ordered_f64(a, b) && less_i64(rank_f64(a), rank_f64(b));
}

bool less_equal_f64(double a, double b) {
  return are_ordered_f64(a, b) && less_equal_i64(rank_f64(a), rank_f64(b));
}

bool greater_f64(double a, double b) { return less_f64(b, a); }
bool greater_equal_f64(double a, double b) { return less_equal_f64(b, a); }

double maximum_f64(double a, double b) { return isnan_f64(a) || less_f64(b, a) ? a : b; }
double minimum_f64(double a, double b) { return isnan_f64(a) || less_f64(a, b) ? a : b; }

double nextafter_f64(double a, double b) {
  uvec2 change = negate_if_i64(less_f64(a, b) == is_negative_f64(a), uvec2(1u, 0u));
  uvec2 bits = is_zero_f64(a) ? uvec2(1u, sign_bit_f64(b)) : add_u64(unpackDouble2x32(a), change);
  bits = equal_f64(a, b) ? unpackDouble2x32(b) : bits;
  return opaque_bits_f64(are_ordered_f64(a, b) ? bits : uvec2(0u, F64_NAN));
}

// The rounding built-ins need not keep the sign of a zero.
// From 2^52 up, x is its own answer. There Intel's trunc makes NaN of infinities.
double whole_or_f64(double x, double whole) {
  return exponent_f64(x) < 52 ? copysign_f64(whole, x) : x;
}

// The trunc of Mesa 26.2's llvmpipe can leave the fraction of a large double.
double trunc_f64(double x) { return whole_or_f64(x, floor(abs_f64(x))); }

// A sum with 2^52 has no fraction. Mesa's roundEven makes 1 of the double below 0.5, and in its
// emulation takes some ties away from zero.
double round_f64(double x) {
  double lifted = add_f64(abs_f64(x), power_of_two_f64(52));
  return whole_or_f64(x, add_f64(lifted, -power_of_two_f64(52)));
}

double floor_f64(double x) {
  return whole_or_f64(x, is_subnormal_f64(x) && is_negative_f64(x) ? 1.0lf : floor(x));
}

double ceil_f64(double x) {
  return whole_or_f64(x, is_subnormal_f64(x) && !is_negative_f64(x) ? 1.0lf : ceil(x));
}

// A magnitude as significand * 2^(exponent - 52), with the significand in [2^52, 2^53).
struct Float64Parts {
  uvec2 significand;
  int exponent;
};

// The parts of a finite, non-zero x. Converting a subnormal's bits to double normalises them.
Float64Parts split_f64(double x) {
  bool subnormal = is_subnormal_f64(x);
  double normalised = subnormal ? cast_u64_f64(magnitude_bits_f64(x)) : x;
  uvec2 bits = unpackDouble2x32(normalised);
  uvec2 significand = uvec2(bits.x, (bits.y & F64_FRACTION) | F64_MIN_NORMAL);
  return Float64Parts(significand, exponent_f64(normalised) - (subnormal ? 1074 : 0));
}

// The significand as a double in [1, 2).
double significand_f64(Float64Parts parts) {
  return packDouble2x32(parts.significand | uvec2(0u, F64_ONE));
}

double binary_exponent_f64(double x) {
  return cast_i32_f64(is_regular_f64(x) ? split_f64(x).exponent + 1 : 0);
}

// It rounds a subnormal result by hand, and so never flushes one.
double times_power_of_two_f64(double x, double n) {
  Float64Parts parts = split_f64(x);
  int biased = min(parts.exponent + cast_f64_i32(n) + 1023, 2047);
  uvec2 normal = parts.significand + uvec2(0u, uint(biased - 1) << 20);
  normal = minimum_u64(normal, uvec2(0u, F64_INFINITY));
  uint count = uint(clamp(1 - biased, 1, 54));
  uvec2 is_even = ~shift_right_u64(parts.significand, count) & uvec2(1u, 0u);
  uvec2 rounding = subtract_u64(shift_left_u64(uvec2(1u, 0u), count - 1u), is_even);
  uvec2 subnormal = shift_right_u64(add_u64(parts.significand, rounding), count);
  uvec2 bits = (biased > 0 ? normal : subnormal) | uvec2(0u, sign_bit_f64(x));
  return opaque_bits_f64(is_regular_f64(x) ? bits : unpackDouble2x32(x));
}

// |x| truncated to a 64-bit integer, for |x| below 2^64.
uvec2 integer_part_f64(double x) {
  uvec2 aligned = shift_left_u64(unpackDouble2x32(x), 11u) | uvec2(0u, F64_SIGN);
  int exponent = exponent_f64(x);
  return exponent < 0 ? uvec2(0u) : shift_right_u64(aligned, uint(63 - exponent));
}
