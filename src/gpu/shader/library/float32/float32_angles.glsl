// The inverse trigonometric functions in float32.
// Each polynomial is a minimax fit of the relative error over the range that its comment gives.

const vec2 F32_HALF_PI = vec2(1.5707964, -4.371139e-08);

// quarter_turns * pi/2 + angle, for 0, 1 or 2 quarter turns.
float add_quarter_turns_f32(float quarter_turns, float angle) {
  float small_terms = ordered_mad_f32(quarter_turns, F32_HALF_PI.y, angle);
  return ordered_mad_f32(quarter_turns, F32_HALF_PI.x, small_terms);
}

bool is_beyond_half_f32(float x) { return magnitude_bits_f32(x) > floatBitsToUint(0.5); }

// asin |x| up to 1/2, and beyond it acos |x|, which is 2 asin(sqrt((1 - |x|) / 2)).
float asin_reduced_f32(float x) {
  bool beyond = is_beyond_half_f32(x);
  float s = beyond ? ordered_mad_f32(abs(x), -0.5, 0.5) : x * x;
  float r = beyond ? 2.0 * sqrt_f32(s) : abs(x);

  // (asin(r) / r - 1) / r^2 for r^2 <= 1/4.
  float series = mad_f32(0.042157013, s, 0.024185503);
  series = mad_f32(series, s, 0.04546902);
  series = mad_f32(series, s, 0.0749531);
  series = mad_f32(series, s, 0.16666752);
  return ordered_mad_f32(series * s, r, r);
}

float asin_f32(float x) {
  float angle = asin_reduced_f32(x);
  angle = select_f32(is_beyond_half_f32(x), add_quarter_turns_f32(1.0, -angle), angle);
  return unless_tiny_f32(x, copysign_f32(angle, x));
}

float acos_f32(float x) {
  float angle = copysign_f32(asin_reduced_f32(x), x);
  bool beyond = is_beyond_half_f32(x);
  float quarter_turns = !beyond ? 1.0 : is_negative_f32(x) ? 2.0 : 0.0;
  return add_quarter_turns_f32(quarter_turns, beyond ? angle : -angle);
}

// atan r for r from 0 to 1.
float atan_reduced_f32(float r) {
  // (atan(r) / r - 1) / r^2.
  float s = r * r;
  float series = mad_f32(-0.0017904058, s, 0.0108996965);
  series = mad_f32(series, s, -0.031148937);
  series = mad_f32(series, s, 0.05792723);
  series = mad_f32(series, s, -0.08401582);
  series = mad_f32(series, s, 0.10951506);
  series = mad_f32(series, s, -0.14264102);
  series = mad_f32(series, s, 0.19998534);
  series = mad_f32(series, s, -0.333333);
  return ordered_mad_f32(series * s, r, r);
}

float atan_f32(float x) {
  bool steep = magnitude_bits_f32(x) > F32_ONE;
  float magnitude = min(abs(x), F32_HUGE);
  float angle = atan_reduced_f32(steep ? divide_finite_f32(1.0, magnitude) : magnitude);
  angle = select_f32(steep, add_quarter_turns_f32(1.0, -angle), angle);
  return unless_tiny_f32(x, copysign_f32(angle, x));
}

float atan2_f32(float y, float x) {
  uint smaller = min(magnitude_bits_f32(x), magnitude_bits_f32(y));
  uint larger = max(magnitude_bits_f32(x), magnitude_bits_f32(y));

  // Two subnormals would be flushed and give NaN, but their bits are in the same ratio.
  uvec2 bits = uvec2(smaller, larger);
  vec2 sides = larger < F32_MIN_NORMAL ? vec2(bits) : uintBitsToFloat(bits);
  float ratio = divide_f32(sides.x, sides.y);

  // Two zeros lie on the x axis, and two infinities on a diagonal.
  float angle = atan_reduced_f32(smaller == 0u ? 0.0 : smaller == larger ? 1.0 : ratio);

  bool steep = magnitude_bits_f32(y) > magnitude_bits_f32(x);
  bool behind = is_negative_f32(x);
  angle = add_quarter_turns_f32(steep ? 1.0 : behind ? 2.0 : 0.0, steep != behind ? -angle : angle);
  return select_f32(larger > F32_INFINITY, nan_f32(), copysign_f32(angle, y));
}
