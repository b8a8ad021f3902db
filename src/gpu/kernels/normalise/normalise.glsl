// Softmax and layer norm of float32 rows. A team of 1 << TEAM_SHIFT invocations takes one row,
// QUADS texels each. Sources 0 and 1 are a layer norm's scales and biases.
//
// With SHARES_TEXELS, a row may end inside a texel. Its team stores all of that texel, and so needs
// the next row's statistics too: each statistic is (this row's, the next row's).

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

// A long row always has the largest team. Making that a constant frees registers for the row.
#if FILLS_QUADS
#define TEAM_SHIFT LARGEST_TEAM_SHIFT
#else
#define TEAM_SHIFT u_team_shift
#endif

// Double-buffered, so that an exchange needs one barrier.
shared float exchanged[2 * GROUP_SIZE];
int half_start;

float exchange(float value, int other) {
  half_start = GROUP_SIZE - half_start;
  exchanged[half_start + int(gl_LocalInvocationID.x)] = value;
  barrier();
  return exchanged[half_start + other];
}

// The team's largest value, or its sum. A NaN reaches the result through the sum.
vec2 over_team(vec4 values, bool largest) {
  int id = int(gl_LocalInvocationID.x);
  int span = 1 << TEAM_SHIFT;
  vec2 pair = largest ? max(values.xy, values.zw) : values.xy + values.zw;
  float value = largest ? max(pair.x, pair.y) : pair.x + pair.y;
  for (int distance = 1; distance < span; distance *= 2) {
    float other = exchange(value, id ^ distance);
    value = largest ? max(value, other) : value + other;
  }
#if SHARES_TEXELS
  return vec2(value, exchange(value, (id + span) & (GROUP_SIZE - 1)));
#else
  return vec2(value);
#endif
}

int first_column;

// Where in the row the invocation's quad i begins.
int column_of(int i) { return first_column + (4 * i << TEAM_SHIFT); }

// Whether quad i is known to lie wholly inside the row. With FILLS_QUADS, a row needs all the
// quads, and so ends in one of the last two.
bool is_inner(int i) { return FILLS_QUADS == 1 && i > 0 && i < QUADS - 2; }

vec4 within_row(int i, vec4 values, float otherwise) {
  if (is_inner(i)) return values;
#if SHARES_TEXELS
  bvec4 within = lessThan(uvec4(column_of(i) + ivec4(0, 1, 2, 3)), uvec4(u_length));
  return mix(vec4(otherwise), values, within);
#else
  return column_of(i) < u_length ? values : vec4(otherwise);
#endif
}

vec4 for_lanes(int i, vec2 statistic) {
#if SHARES_TEXELS
  if (is_inner(i)) return statistic.xxxx;
  return mix(statistic.yyyy, statistic.xxxx,
             lessThan(ivec4(0, 1, 2, 3), ivec4(u_length - column_of(i))));
#else
  return statistic.xxxx;
#endif
}

// The library's subtraction, so that no compiler regroups it.
vec4 minus(vec4 a, vec4 b) {
  return vec4(subtract_f32(a.x, b.x), subtract_f32(a.y, b.y), subtract_f32(a.z, b.z),
              subtract_f32(a.w, b.w));
}

vec4 quads[QUADS];

#if IS_LAYER_NORM
float inverse_deviation(float squares) {
  float variance = divide_f32(squares, float(u_length));
  return divide_f32(1.0, sqrt_f32(variance + intBitsToFloat(u_epsilon)));
}

vec4 scale_and_shift(int i, vec4 values) {
#if IS_AFFINE && SHARES_TEXELS
  for (int lane = 0; lane < 4; lane++) {
    int column = column_of(i) + lane;
    column = clamp(column < u_length ? column : column - u_length, 0, u_length - 1);
    values[lane] = values[lane] * uintBitsToFloat(pick_4(fetch0(column >> 2), column)) +
                   uintBitsToFloat(pick_4(fetch1(column >> 2), column));
  }
#elif IS_AFFINE
  int texel = min(column_of(i), u_length - 1) >> 2;
  values = values * uintBitsToFloat(fetch0(texel)) + uintBitsToFloat(fetch1(texel));
#endif
  return values;
}

void normalise_quads() {
  vec4 sums = vec4(0.0), squares = vec4(0.0);
  for (int i = 0; i < QUADS; i++) sums += within_row(i, quads[i], 0.0);
  vec2 mean = over_team(sums, false);
  mean = vec2(divide_f32(mean.x, float(u_length)), divide_f32(mean.y, float(u_length)));
  for (int i = 0; i < QUADS; i++) {
    quads[i] = minus(quads[i], for_lanes(i, mean));
    squares += within_row(i, quads[i] * quads[i], 0.0);
  }
  vec2 factor = over_team(squares, false);
  factor = vec2(inverse_deviation(factor.x), inverse_deviation(factor.y));
  for (int i = 0; i < QUADS; i++) quads[i] = scale_and_shift(i, quads[i] * for_lanes(i, factor));
}
#else
void normalise_quads() {
  // For attention the maximum starts finite, so a row of -inf has exponentials of 0, not NaN.
  float lowest = opaque_bits_f32((F32_SIGN | F32_INFINITY) - uint(IS_ATTENTION));
  vec4 highest = vec4(lowest), sums = vec4(0.0);
  for (int i = 0; i < QUADS; i++) highest = max(highest, within_row(i, quads[i], lowest));
  vec2 largest = over_team(highest, true);
  for (int i = 0; i < QUADS; i++) {
    vec4 x = minus(quads[i], for_lanes(i, largest));
    vec4 powers = vec4(exp_f32(x.x), exp_f32(x.y), exp_f32(x.z), exp_f32(x.w));
    sums += within_row(i, powers, 0.0);
    quads[i] = IS_LOGARITHM != 0 ? x : powers;
  }
  vec2 total = over_team(sums, false);
#if IS_LOGARITHM
  vec2 logarithm = vec2(log_f32(total.x), log_f32(total.y));
  for (int i = 0; i < QUADS; i++) quads[i] = minus(quads[i], for_lanes(i, logarithm));
#else
  // The largest value adds 1, so only a row of -inf has a smaller total.
  vec2 factor = vec2(divide_f32(1.0, maximum_f32(total.x, 1.0)),
                     divide_f32(1.0, maximum_f32(total.y, 1.0)));
  for (int i = 0; i < QUADS; i++) quads[i] *= for_lanes(i, factor);
#endif
}
#endif

void main() {
  ivec2 place = texel_position(int(gl_LocalInvocationID.x), TEAM_SHIFT);
  int member = place.x, row = group_number() * (GROUP_SIZE >> TEAM_SHIFT) + place.y;
  int start = min(row, u_rows - 1) * u_length;
  int first = (start >> 2) + member, last = (start + u_length - 1) >> 2;
  first_column = first * 4 - start;
  half_start = 0;
  for (int i = 0; i < QUADS; i++) {
    uint values[4];
    // Past the row's end, reading its last quad again costs nothing and needs no branch.
    int texel = first + (i << TEAM_SHIFT);
    expression((is_inner(i) ? texel : min(texel, last)) * 4, values);
    quads[i] = uintBitsToFloat(uvec4(values[0], values[1], values[2], values[3]));
  }
  normalise_quads();
  // Adding u_zero makes the compiler recompute the addresses, instead of keeping them in registers
  // since the loads.
  first += int(u_zero);
  first_column += int(u_zero);
  if (row >= u_rows) return;
  for (int i = 0; i < QUADS; i++)
    if (is_inner(i) || uint(column_of(i)) < uint(u_length))
      store(first + (i << TEAM_SHIFT), floatBitsToUint(quads[i]));
}
