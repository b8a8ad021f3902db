// sin, cos and tan in float32, with a range reduction that holds for every finite argument.

// An angle as quarter_turns * pi/2 + rest, with |rest| at most a little over pi/4.
// Only the low two bits of quarter_turns count.
struct ReducedAngle {
  uint quarter_turns;
  float rest;
};

// 96 bits of 2/pi, highest word first, starting `position` bits after the one worth 2^31.
uvec3 two_over_pi_bits(uint position) {
  // Selects replace an array, which a variable index would put in memory.
  uvec4 words = position < 32u    ? uvec4(0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u)
                : position < 64u  ? uvec4(0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u)
                : position < 96u  ? uvec4(0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u)
                : position < 128u ? uvec4(0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u)
                                  : uvec4(0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
  uint within = position & 31u;
  return (words.xyz << within) | (words.yzw >> 1 >> (31u - within));
}

// Payne and Hanek's reduction of |x|: multiplies by 2/pi in fixed point, leaving out the bits that
// only add whole turns. The rest is NaN if x is not finite.
ReducedAngle reduce_huge_angle_f32(float x) {
  uint bits = magnitude_bits_f32(x);
  uint significand = (bits & F32_FRACTION) | F32_MIN_NORMAL;
  uvec3 factor = two_over_pi_bits((bits >> 23) - 120u);
  uvec2 lowest = uvec2(multiply_wide_u32(significand, factor.z).y, significand * factor.x);
  uvec2 product = add_u64(multiply_wide_u32(significand, factor.y), lowest);

  // The product has two integer bits. Read as signed, those after them are the distance to the
  // nearest quarter turn; the complement is near enough to their negation.
  uint overshoot = uint(int(product.y << 2) >> 31);
  uvec2 fraction = (product ^ overshoot) & uvec2(0xffffffffu, 0x1fffffffu);
  float high = float(int(fraction.y & ~0xfffu));
  float low = ordered_mad_f32(float(fraction.x), power_of_two_f32(-32), float(fraction.y & 0xfffu));

  // pi/2 is 1.5625 + 0.0083, and the product of `high` with the first part is exact.
  float small_terms = ordered_mad_f32(high, 0.008296326795, low * 1.570796327);
  float rest = ordered_mad_f32(high, 1.5625, small_terms) * power_of_two_f32(-30);
  uint rest_bits = bits < F32_INFINITY ? floatBitsToUint(rest) | (overshoot & F32_SIGN) : F32_NAN;
  return ReducedAngle((product.y >> 30) - overshoot, uintBitsToFloat(rest_bits));
}

// Cody and Waite's reduction of |x|: subtracts a multiple of pi/2 in parts, of which the first is
// exact. Without a fused multiply-add that takes short parts and a small multiple.
ReducedAngle reduce_angle_f32(float x) {
  float rounded = ordered_mad_f32(abs(x), 0.636619772, F32_ROUNDER);
  float n = add_f32(rounded, -F32_ROUNDER);
#if HAS_FUSED_FMA
  const float limit = 65536.0;
  float rest = mad_f32(n, -1.57079637, abs(x));
  rest = mad_f32(n, 4.37113883e-08, rest);
  rest = mad_f32(n, 1.71512451e-15, rest);
#else
  const float limit = 6400.0;
  float rest = ordered_mad_f32(n, -1.57080078125, abs(x));
  rest = ordered_mad_f32(n, 4.453584551811218e-06, rest);
  rest = ordered_mad_f32(n, 8.706138032721356e-10, rest);
  rest = ordered_mad_f32(n, -6.22337197e-14, rest);
#endif
  // NaN gives the right result on either branch.
  if (abs(x) > limit) {
    return reduce_huge_angle_f32(x);
  }
  return ReducedAngle(floatBitsToUint(rounded), rest);
}

// sin(quarter_turns * pi/2 + r), with its sign flipped by the top bit of `flip`.
// The polynomials are minimax fits of the relative error for r^2 <= 0.63.
float sin_reduced_f32(uint quarter_turns, float r, uint flip) {
  float s = r * r;
  float sine = mad_f32(-0.00019507846, s, 0.008332106);
  sine = mad_f32(sine, s, -0.16666654);
  sine = mad_f32(sine * s, r, r);
  float cosine = mad_f32(2.4429864e-05, s, -0.0013887297);
  cosine = mad_f32(cosine, s, 0.041666646);
  cosine = mad_f32(cosine, s, -0.5);
  cosine = mad_f32(cosine, s, 1.0);
  uint bits = floatBitsToUint((quarter_turns & 1u) == 0u ? sine : cosine);
  return uintBitsToFloat(bits ^ (((quarter_turns << 30) ^ flip) & F32_SIGN));
}

float sin_f32(float x) {
  ReducedAngle angle = reduce_angle_f32(x);
  return sin_reduced_f32(angle.quarter_turns, angle.rest, floatBitsToUint(x));
}

float cos_f32(float x) {
  ReducedAngle angle = reduce_angle_f32(x);
  return sin_reduced_f32(angle.quarter_turns + 1u, angle.rest, 0u);
}

// cos x and sin x. The sine of a subnormal is not flushed.
vec2 cos_and_sin_f32(float x) {
  ReducedAngle angle = reduce_angle_f32(x);
  float sine = sin_reduced_f32(angle.quarter_turns, angle.rest, floatBitsToUint(x));
  return vec2(sin_reduced_f32(angle.quarter_turns + 1u, angle.rest, 0u), unless_tiny_f32(x, sine));
}

float tan_f32(float x) {
  ReducedAngle angle = reduce_angle_f32(x);
  float r = angle.rest;

  // (tan(r) / r - 1) / r^2: a minimax fit for r^2 <= 0.63.
  float s = r * r;
  float series = mad_f32(0.0044874903, s, -0.00013031693);
  series = mad_f32(series, s, 0.01100414);
  series = mad_f32(series, s, 0.021219587);
  series = mad_f32(series, s, 0.054071475);
  series = mad_f32(series, s, 0.13332568);
  series = mad_f32(series, s, 0.33333352);
  vec2 tangent = exact_sum_f32(r, multiply_f32(series * s, r));

  // In odd quarters the result is -1 / tan r, which the pair keeps from being rounded twice.
  float inverse = divide_finite_f32(-1.0, tangent.x);
  inverse = ordered_mad_f32(inverse * tangent.y, inverse, inverse);
  float result = select_f32((angle.quarter_turns & 1u) == 0u, tangent.x, inverse);
  return unless_tiny_f32(x, uintBitsToFloat(floatBitsToUint(result) ^ sign_bit_f32(x)));
}
