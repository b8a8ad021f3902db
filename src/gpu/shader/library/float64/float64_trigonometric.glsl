// sin, cos and tan in float64, with a range reduction that holds for every finite argument.

dvec2 half_pi_f64() {
  return dvec2(constant_f64(0x3ff921fbu, 0x54442d18u), 6.123233995736766e-17lf);
}

// An angle as quarter_turns * pi/2 + rest, a pair whose magnitude is at most a little over pi/4.
// Only the low two bits of quarter_turns count.
struct ReducedAngle64 {
  uint quarter_turns;
  dvec2 rest;
};

// 128 bits of 2/pi, highest word first. Block 0 starts with the bit worth 2^63. Selects replace an
// array, which a variable index would put in memory.
uvec4 two_over_pi_block(uint block) {
  uvec4 words = uvec4(0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u);
  words = block == 1u ? uvec4(0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u) : words;
  words = block == 2u ? uvec4(0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u) : words;
  words = block == 3u ? uvec4(0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu) : words;
  words = block == 4u ? uvec4(0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u) : words;
  words = block == 5u ? uvec4(0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu) : words;
  words = block == 6u ? uvec4(0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu) : words;
  words = block == 7u ? uvec4(0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du) : words;
  words = block == 8u ? uvec4(0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau) : words;
  words = block == 9u ? uvec4(0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu) : words;
  return words;
}

// Four of the eight words of a and b, after skipping up to three.
uvec4 skip_words(uvec4 a, uvec4 b, uint count) {
  return count == 0u   ? a
         : count == 1u ? uvec4(a.yzw, b.x)
         : count == 2u ? uvec4(a.zw, b.xy)
                       : uvec4(a.w, b.xyz);
}

// Adds a * b to a sum of three words, lowest first.
uvec3 accumulate_product(uvec3 sum, uint a, uint b) {
  uvec2 low = add_u64(sum.xy, multiply_wide_u32(a, b));
  return uvec3(low, sum.z + uint(less_u64(low, sum.xy)));
}

// Bits 64 to 191 of the product of a significand and the 192 bits in `high` and `low`.
// All are highest word first, except for the significand.
uvec4 multiply_middle_bits(uvec2 significand, uvec4 high, uvec2 low) {
  uvec4 product;
  uvec3 sum = uvec3(multiply_wide_u32(significand.x, low.y).y, 0u, 0u);
  sum = accumulate_product(accumulate_product(sum, significand.x, low.x), significand.y, low.y);
  sum = accumulate_product(uvec3(sum.yz, 0u), significand.x, high.w);
  sum = accumulate_product(sum, significand.y, low.x);
  product.w = sum.x;
  sum = accumulate_product(uvec3(sum.yz, 0u), significand.x, high.z);
  sum = accumulate_product(sum, significand.y, high.w);
  product.z = sum.x;
  sum = accumulate_product(uvec3(sum.yz, 0u), significand.x, high.y);
  sum = accumulate_product(sum, significand.y, high.z);
  product.y = sum.x;
  product.x = sum.y + significand.x * high.x + significand.y * high.y;
  return product;
}

// Payne and Hanek's reduction of |x|, as for float32. The rest is NaN if x is not finite.
ReducedAngle64 reduce_huge_angle_f64(double x) {
  uint position = uint(exponent_f64(x) + 10);
  uvec4 middle = two_over_pi_block((position >> 7) + 1u);
  uvec4 high = skip_words(two_over_pi_block(position >> 7), middle, position >> 5 & 3u);
  uvec4 low = skip_words(middle, two_over_pi_block((position >> 7) + 2u), position >> 5 & 3u);
  uint within = position & 31u;
  high = (high << within) | (uvec4(high.yzw, low.x) >> 1 >> (31u - within));
  low.xy = (low.xy << within) | (low.yz >> 1 >> (31u - within));

  uvec2 bits = unpackDouble2x32(x);
  bits.y = (bits.y & F64_FRACTION) | F64_MIN_NORMAL;
  uvec4 product = multiply_middle_bits(bits, high, low.xy);

  // The product has two integer bits. Read as signed, those after them are the distance to the
  // nearest quarter turn; the complement is near enough to their negation.
  uint overshoot = uint(int(product.x << 2) >> 31);
  uvec4 words = (product ^ overshoot) & uvec4(0x1fffffffu, uvec3(0xffffffffu));
  dvec4 terms = dvec4(words) * dvec4(power_of_two_f64(-30), power_of_two_f64(-62),
                                     power_of_two_f64(-94), power_of_two_f64(-126));
  dvec2 fraction = exact_sum_f64(terms.x, terms.y);
  fraction = exact_sum_f64(fraction.x, add_f64(fraction.y, add_f64(terms.z, terms.w)));
  dvec2 rest = multiply_pairs_f64(fraction, half_pi_f64());
  rest = dvec2(flip_sign_f64(rest.x, overshoot), flip_sign_f64(rest.y, overshoot));
  return ReducedAngle64((product.x >> 30) - overshoot, isfinite_f64(x) ? rest : dvec2(nan_f64()));
}

// Cody and Waite's reduction of |x|: subtracts a multiple of pi/2 in parts, of which three have 33
// bits and so multiply exactly.
ReducedAngle64 reduce_angle_f64(double x) {
  if (exponent_f64(x) >= 20) {
    return reduce_huge_angle_f64(x);
  }
  double rounded = ordered_mad_f64(abs_f64(x), 0.6366197723675814lf, F64_ROUNDER);
  double n = add_f64(rounded, -F64_ROUNDER);
  double first = ordered_mad_f64(n, -constant_f64(0x3ff921fbu, 0x54400000u), abs_f64(x));
  dvec2 second = exact_sum_f64(first, n * -constant_f64(0x3dd0b461u, 0x1a600000u));
  dvec2 rest = exact_sum_f64(second.x, n * -constant_f64(0x3ba3198au, 0x2e000000u));
  rest.y = mad_f64(n, -8.4784276603689e-32lf, rest.y + second.y);
  return ReducedAngle64(unpackDouble2x32(rounded).x, rest);
}

// cos x and sin x. The polynomials are minimax fits of the relative error for r^2 <= 0.62.
dvec2 cos_and_sin_f64(double x) {
  ReducedAngle64 angle = reduce_angle_f64(x);
  dvec2 r = angle.rest;
  double s = r.x * r.x;

  double sine = mad_f64(1.589541112229758e-10lf, s, -2.5050734043250152e-08lf);
  sine = mad_f64(sine, s, 2.7557313536596043e-06lf);
  sine = mad_f64(sine, s, -0.00019841269829354118lf);
  sine = mad_f64(sine, s, 0.008333333333321837lf);
  sine = mad_f64(sine, s, -0.1666666666666663lf);
  sine = add_f64(r.x, ordered_mad_f64(mad_f64(sine, r.x, -0.5lf * r.y), s, r.y));

  double cosine = mad_f64(-1.1358629681025132e-11lf, s, 2.087570379304215e-09lf);
  cosine = mad_f64(cosine, s, -2.7557314210213247e-07lf);
  cosine = mad_f64(cosine, s, 2.480158728899346e-05lf);
  cosine = mad_f64(cosine, s, -0.0013888888888873344lf);
  cosine = mad_f64(cosine, s, 0.041666666666666595lf);
  cosine = add_f64(1.0lf, ordered_mad_f64(mad_f64(cosine, s, -0.5lf), s, -r.x * r.y));

  dvec2 point = (angle.quarter_turns & 1u) == 0u ? dvec2(cosine, sine) : dvec2(sine, cosine);
  point.x = flip_sign_f64(point.x, (angle.quarter_turns + 1u) << 30);
  point.y = flip_sign_f64(point.y, (angle.quarter_turns << 30) ^ sign_bit_f64(x));
  return dvec2(point.x, unless_tiny_f64(x, point.y));
}

double cos_f64(double x) { return cos_and_sin_f64(x).x; }
double sin_f64(double x) { return cos_and_sin_f64(x).y; }

double tan_f64(double x) {
  dvec2 point = cos_and_sin_f64(x);
  return unless_tiny_f64(x, divide_f64(point.y, point.x));
}
