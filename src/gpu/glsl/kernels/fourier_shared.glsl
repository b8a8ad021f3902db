// One Stockham pass of a large radix. A group takes a tile of u_tile_columns transforms of length
// u_radix into shared memory, and splits them there, in place, in stages of small radices.
//
// The source is (outer, u_radix, u_source_columns) and the output (blocks, u_kept, u_columns), with
// columns in the same order in both. A tile is some whole blocks, or u_tile_width columns of one.

// Fetches that an invocation has under way at once.
#define BATCH 8

// Element i of column c is at i * u_tile_columns + c, before `banked`.
shared VALUE tile[TILE_CAPACITY];

// Spreads strides of 16 and 256 over the banks.
int banked(int slot) { return slot ^ ((slot >> 4 ^ slot >> 8) & 15); }

// Each stage has three rows of the table: its radix and the slots between a butterfly's elements,
// as divisors, then the circle of its twiddles.
#define STAGE_RADIX(stage) params[u_stages + 3 * (stage)]
#define STAGE_STRIDE(stage) params[u_stages + 3 * (stage) + 1]
#define STAGE_CIRCLE(stage) params[u_stages + 3 * (stage) + 2]

void load_tile(int first_column) {
  for (int first = int(gl_LocalInvocationID.x); first < u_tile_size; first += BATCH * GROUP_SIZE) {
    VALUE values[BATCH];
    int rows[BATCH], columns[BATCH];
    for (int i = 0; i < BATCH; i++) {
      // Neighbouring invocations go the way that the source lies in memory.
      int rest = min(first + i * GROUP_SIZE, u_tile_size - 1);
      columns[i] = peel_by(rest, params[u_load_width]);
      rows[i] = peel_by(rest, params[u_radix]);
      columns[i] += rest * params[u_load_width].x;
      int outer = first_column + columns[i];
      int place = peel_by(outer, params[u_source_columns]) + rows[i] * params[u_source_columns].x;
      values[i] = read_element(outer, quotient_by(place, params[u_inner]), place);
    }
    if (params[u_span].x > 1) {
      for (int i = 0; i < BATCH; i++) {
        int index = quotient_by(first_column + columns[i], params[u_inner]);
        int phase = rows[i] * peel_by(index, params[u_span]);
        values[i] = times(values[i], root_of_unity(phase, params[u_circle]));
      }
    }
    for (int i = 0; i < BATCH; i++)
      if (first + i * GROUP_SIZE < u_tile_size)
        tile[banked(rows[i] * params[u_tile_columns].x + columns[i])] = values[i];
  }
}

// Each twiddle is a root, or one product of two, so errors do not build up.
void twiddle(const int radix, int steps, ivec4 circle) {
  VALUE low[4], high = VALUE(0);
  for (int i = 1; i < radix; i++) {
    if (i < 4) low[i % 4] = root_of_unity(i * steps, circle);
    if (i % 4 == 0) high = root_of_unity(i * steps, circle);
    VALUE root = i < 4 ? low[i % 4] : i % 4 == 0 ? high : times(high, low[i % 4]);
    held[holder_of(i, radix)] = times(held[holder_of(i, radix)], root);
  }
}

// A macro, so that each radix is a literal in its own copy.
#define RUN_STAGE(radix, transform)                                                                \
  if (STAGE_RADIX(stage).x == radix) {                                                             \
    for (int number = int(gl_LocalInvocationID.x); number * radix < u_tile_size;                   \
         number += GROUP_SIZE) {                                                                   \
      int block = number;                                                                          \
      int within = peel_by(block, stride);                                                         \
      int first = block * stride.x * radix + within;                                               \
      for (int i = 0; i < radix; i++) held[i] = tile[banked(first + i * stride.x)];                \
      transform;                                                                                   \
      if (stage + 1 < u_stage_count)                                                               \
        twiddle(radix, quotient_by(within, params[u_tile_columns]), STAGE_CIRCLE(stage));          \
      for (int i = 0; i < radix; i++)                                                              \
        tile[banked(first + i * stride.x)] = held[holder_of(i, radix)];                            \
    }                                                                                              \
  }

void run_stage(int stage) {
  ivec4 stride = STAGE_STRIDE(stage);
  RUN_STAGE(2, transform_2(0, 1))
  RUN_STAGE(4, transform_4(0, 1, 2, 3))
  RUN_STAGE(8, transform_8())
  RUN_STAGE(16, transform_16())
#if LARGEST_ODD_RADIX >= 9
  RUN_STAGE(3, transform_odd(3))
  RUN_STAGE(5, transform_odd(5))
  RUN_STAGE(7, transform_odd(7))
  RUN_STAGE(9, transform_odd(9))
#endif
#if LARGEST_ODD_RADIX >= 13
  RUN_STAGE(11, transform_odd(11))
  RUN_STAGE(13, transform_odd(13))
#endif
}

// The stages leave each frequency at the place that has its digits in reverse.
uvec4 gather_texel(int first, int column_in_block) {
  int slots[LANES], digits[LANES], indices[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    int block = min(first + lane, u_stored - 1);
    int column = peel_by(block, params[u_tile_width]);
    digits[lane] = peel_by(block, params[u_kept]);
    slots[lane] = block * params[u_tile_width].x + column;
    indices[lane] =
        digits[lane] * params[u_span].x + quotient_by(column_in_block + column, params[u_inner]);
  }
  for (int stage = 0; stage < u_stage_count; stage++)
    for (int lane = 0; lane < LANES; lane++)
      slots[lane] += peel_by(digits[lane], STAGE_RADIX(stage)) * STAGE_STRIDE(stage).x;
  uvec4 texel = uvec4(0u);
  for (int lane = 0; lane < LANES; lane++)
    texel |= PLACE(finish_element(tile[banked(slots[lane])], indices[lane]), lane);
  return texel;
}

// The output is in lines that begin u_pitch apart, each at a texel: a row of a block, or a tile.
void store_tile(int first_line, int column_in_block) {
  for (int first = int(gl_LocalInvocationID.x) * LANES; first < u_stored;
       first += GROUP_SIZE * LANES) {
    int line = first;
    int within = column_in_block + peel_by(line, params[u_line_width]);
    int texel = index_divide((first_line + line) * u_pitch + within, LANES);
    if (within < u_pitch && texel < u_texels) store(texel, gather_texel(first, column_in_block));
  }
}

void main() {
  int band = group_number();
  int column_in_block = peel_by(band, params[u_tiles_across]) * params[u_tile_width].x;
  load_tile(band * u_band_columns + column_in_block);
  barrier();
  for (int stage = 0; stage < u_stage_count; stage++) {
    run_stage(stage);
    barrier();
  }
  store_tile(band * u_band_lines, column_in_block);
}
