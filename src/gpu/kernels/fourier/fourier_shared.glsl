// One Stockham pass of a large radix. A group takes TILE_COLUMNS transforms of length RADIX through
// stages of small radices, each in registers, and exchanges their results in shared memory.
//
// The source is (outer, RADIX, u_source_columns) and the output (blocks, u_rows, u_columns), with
// columns in the same order in both. LOADS_ALONG and STORES_ALONG say that there is one column,
// so that neighbours in memory lie along a transform.
//
// The sizes are constants, so that most of the index arithmetic folds away.

// NVIDIA's compiler otherwise keeps the longer loops, and with them the arrays in memory.
#pragma optionNV(unroll all)

// Each has a byte for each of three radices. The stages after the last have radix 1, and large
// primes come first, from the largest down.
#define STAGE_RADIX(stage) \
  (((FIRST_STAGES * (1 - stage / 3) + LAST_STAGES * (stage / 3)) >> 8 * (stage % 3) & 255) + 1)
#define RADIX                                                                                      \
  (STAGE_RADIX(0) * STAGE_RADIX(1) * STAGE_RADIX(2) * STAGE_RADIX(3) * STAGE_RADIX(4) *            \
   STAGE_RADIX(5))
#define TILE_SIZE (RADIX * TILE_COLUMNS)

shared VALUE tile[TILE_SIZE];

int slot_of(int position, int column) {
  int slot = LOADS_ALONG == 1 ? column * RADIX + position : position * TILE_COLUMNS + column;
  // Swizzled, since power-of-two strides would conflict in one bank.
  return (TILE_SIZE & TILE_SIZE - 1) == 0 ? slot ^ ((slot >> 4 ^ slot >> 8) & 15) : slot;
}

// The slot `positions` further along the transform. For powers of two, `positions` shares no bits
// with the slot's own position.
int slot_after(int slot, int positions) {
  int offset = slot_of(positions, 0);
  return (TILE_SIZE & TILE_SIZE - 1) == 0 ? slot ^ offset : slot + offset;
}

// The (block, column) of the output that a column of the tile goes to.
ivec2 destination_of(int column) {
  int block = group_number() * TILE_COLUMNS + column;
  int within = 0;
  if (STORES_ALONG == 0) within = peel_by(block, params[u_pitch]);
  return ivec2(block, within);
}

void fetch_butterfly(const int radix, int position, ivec2 destination) {
  int outer = destination.x * u_columns + destination.y;
  int columns = LOADS_ALONG == 1 ? 1 : params[u_source_columns].x;
  int place = position * columns;
  if (LOADS_ALONG == 0) place += peel_by(outer, params[u_source_columns]);
  int index = quotient_by(place, params[u_inner]);
  for (int i = 0; i < radix; i++) {
    int ahead = i * (RADIX / radix);
    hold(i, read_element(outer, index + ahead * u_stride, place + ahead * columns));
  }
}

// Multiplies element i by the root to the power i. Only powers of two come from the series, and
// the others are products of those, so errors do not build up as they would by repeated products.
void twiddle(const int radix, int steps, ivec4 circle) {
  KEPT roots[16];
  for (int i = 1; i < radix; i++) {
    int top = i >= 8 ? 8 : i >= 4 ? 4 : i >= 2 ? 2 : 1;
    if (i == top) roots[i] = KEEP(root_within(radix / i, i * steps, circle));
    else roots[i] = KEEP(times(RECALL(roots[top]), RECALL(roots[i - top])));
    hold(i, times(held(i), RECALL(roots[i])));
  }
}

bool has_twiddles(const int span) {
  return span > 1 || (STORES_ALONG == 0 && params[u_span].x > 1);
}

// The frequency within the whole transform, which counts the passes before.
int twiddle_steps(int frequency, ivec2 destination) {
  int earlier = STORES_ALONG == 1 ? 0 : quotient_by(destination.y, params[u_inner]);
  return frequency * params[u_span].x + earlier;
}

// The (position, column) of a butterfly, of which a column has `count`.
ivec2 butterfly_at(int number, const int count) {
  int minor = index_peel(number, LOADS_ALONG == 1 ? count : TILE_COLUMNS);
  return LOADS_ALONG == 1 ? ivec2(minor, number) : ivec2(number, minor);
}

// Joins `radix` transforms of length `span`, which counts the stages of this pass alone.
void run_stage(const int radix, const int span, ivec4 circle) {
  int count = RADIX / radix, total = count * TILE_COLUMNS;
  KEPT results[32];
  int slots[8];
  for (int iteration = 0; iteration < (total + GROUP_SIZE - 1) / GROUP_SIZE; iteration++) {
    int number = iteration * GROUP_SIZE + int(gl_LocalInvocationID.x);
    if ((iteration + 1) * GROUP_SIZE <= total || number < total) {
      ivec2 at = butterfly_at(number, count);
      ivec2 destination = destination_of(at.y);
      if (span == 1) {
        fetch_butterfly(radix, at.x, destination);
      } else {
        int first = slot_of(at.x, at.y);
        for (int i = 0; i < radix; i++) hold(i, tile[slot_after(first, i * count)]);
      }
      int frequency = index_peel(at.x, span);
      if (has_twiddles(span)) twiddle(radix, twiddle_steps(frequency, destination), circle);
      transform(radix);
      for (int i = 0; i < radix; i++)
        results[iteration * radix + i] = holders[holder_of(i, radix)];
      slots[iteration] = slot_of(at.x * span * radix + frequency, at.y);
    }
  }
  if (span > 1) barrier();
  for (int iteration = 0; iteration < (total + GROUP_SIZE - 1) / GROUP_SIZE; iteration++)
    if ((iteration + 1) * GROUP_SIZE <= total ||
        iteration * GROUP_SIZE + int(gl_LocalInvocationID.x) < total)
      for (int i = 0; i < radix; i++)
        tile[slot_after(slots[iteration], i * span)] = RECALL(results[iteration * radix + i]);
  barrier();
}

#if STAGE_RADIX(0) > 16
shared VALUE prime_roots[STAGE_RADIX(0)];

// Leaves the stage's inputs in the tile, times their twiddles, and the roots of its radix.
void prepare_prime_stage(const int radix, const int span, ivec4 circle) {
  int id = int(gl_LocalInvocationID.x);
  // u_zero keeps these loops rolled.
  for (int i = id; i < radix + int(u_zero); i += GROUP_SIZE)
    prime_roots[i] = root_of_unity(i * span * params[u_span].x, circle);
  for (int first = 0; first < TILE_SIZE + int(u_zero); first += GROUP_SIZE) {
    if (first + id >= TILE_SIZE) break;
    ivec2 at = butterfly_at(first + id, RADIX), destination = destination_of(at.y);
    int slot = slot_of(at.x, at.y);
    if (span == 1) fetch_butterfly(1, at.x, destination); else hold(0, tile[slot]);
    int butterfly = index_peel(at.x, RADIX / radix);
    if (has_twiddles(span)) {
      int steps = twiddle_steps(index_peel(butterfly, span), destination);
      hold(0, times(held(0), root_of_unity(at.x * steps, circle)));
    }
    tile[slot] = held(0);
  }
  barrier();
}

// Frequency k of the butterfly whose first input is in this slot, and its mirror image.
void transform_pair(const int radix, int first, int k) {
  VALUE even = tile[first], odd = VALUE(0);
  uint phase = 0u;
  // Short runs of additions keep a long sum accurate.
  for (int j = 1; j <= radix / 2 + int(u_zero);) {
    VALUE even_run = VALUE(0), odd_run = VALUE(0);
    for (int end = min(j + 8 + int(u_zero), radix / 2 + 1); j < end; j++) {
      phase = min(phase + uint(k), phase + uint(k - radix));
      VALUE a = tile[slot_after(first, j * (RADIX / radix))], root = prime_roots[phase];
      VALUE b = tile[slot_after(first, (radix - j) * (RADIX / radix))];
      even_run += root.x * (a + b);
      odd_run += root.y * times_minus_i(b - a);
    }
    even += even_run;
    odd += odd_run;
  }
  hold(0, even + odd);
  hold(1, even - odd);
}

// A stage whose radix is too large for registers. An invocation makes two frequencies at a time.
void run_prime_stage(const int radix, const int span, ivec4 circle) {
  int count = RADIX / radix, butterflies = count * TILE_COLUMNS;
  int total = butterflies * (radix / 2 + 1);
  KEPT results[20];
  prepare_prime_stage(radix, span, circle);
  for (int iteration = 0; iteration < (total + GROUP_SIZE - 1) / GROUP_SIZE; iteration++) {
    int k = iteration * GROUP_SIZE + int(gl_LocalInvocationID.x);
    ivec2 at = butterfly_at(index_peel(k, butterflies), count);
    if (k <= radix / 2) transform_pair(radix, slot_of(at.x, at.y), k);
    for (int i = 0; i < 2; i++) results[2 * iteration + i] = holders[i];
  }
  barrier();
  for (int iteration = 0; iteration < (total + GROUP_SIZE - 1) / GROUP_SIZE; iteration++) {
    int k = iteration * GROUP_SIZE + int(gl_LocalInvocationID.x);
    ivec2 at = butterfly_at(index_peel(k, butterflies), count);
    int frequency = index_peel(at.x, span);
    int first = slot_of(at.x * span * radix + frequency, at.y);
    if (k <= radix / 2) tile[slot_after(first, k * span)] = RECALL(results[2 * iteration]);
    if (k <= radix / 2 && k > 0)
      tile[slot_after(first, (radix - k) * span)] = RECALL(results[2 * iteration + 1]);
  }
  barrier();
}
#endif

void store_within_output(int address, uvec4 bits) {
  uint texel = uint(address) / uint(LANES);
  if (texel < uint(u_texels)) store(int(texel), bits);
}

#if STORES_ALONG
// The tile's blocks are stored contiguously, from a 16-byte aligned address.
void store_tile() {
  int rows = KEEPS_ALL == 1 ? RADIX : params[u_rows].x;
  for (int start = 0; start < TILE_SIZE; start += GROUP_SIZE * LANES) {
    int first = start + int(gl_LocalInvocationID.x) * LANES;
    if (first < rows * TILE_COLUMNS) {
      uvec4 bits = uvec4(0u);
      for (int lane = 0; lane < LANES; lane++) {
        int column = min(first + lane, rows * TILE_COLUMNS - 1);
        int row = KEEPS_ALL == 1 ? index_peel(column, RADIX) : peel_by(column, params[u_rows]);
        bits |= PLACE(finish_element(tile[slot_of(row, column)], row), lane);
      }
      store_within_output(group_number() * params[u_pitch].x + first, bits);
    }
  }
}
#else
// Each row of a block is 16-byte aligned. An invocation goes down one texel's columns.
void store_tile() {
  const int across = TILE_COLUMNS / LANES, down = GROUP_SIZE / across;
  int first_row = int(gl_LocalInvocationID.x);
  int column = index_peel(first_row, across) * LANES;
  ivec2 destination = destination_of(column);
  int address = destination.x * params[u_rows].x * params[u_pitch].x + destination.y;
  for (int start = 0; start < RADIX; start += down) {
    int row = start + first_row;
    if (first_row < down && row < params[u_rows].x) {
      uvec4 bits = uvec4(0u);
      for (int lane = 0; lane < LANES; lane++) {
        int index = row * params[u_span].x + quotient_by(destination.y + lane, params[u_inner]);
        bits |= PLACE(finish_element(tile[slot_of(row, column + lane)], index), lane);
      }
      store_within_output(address + row * params[u_pitch].x, bits);
    }
  }
}
#endif

void main() {
  const int span1 = STAGE_RADIX(0);
#if STAGE_RADIX(0) > 16
  run_prime_stage(STAGE_RADIX(0), 1, params[u_circles]);
#else
  run_stage(STAGE_RADIX(0), 1, params[u_circles]);
#endif
  // A tile is too small for three large primes.
#if STAGE_RADIX(1) > 16
  run_prime_stage(STAGE_RADIX(1), span1, params[u_circles + 1]);
#elif STAGE_RADIX(1) > 1
  run_stage(STAGE_RADIX(1), span1, params[u_circles + 1]);
#endif
#if STAGE_RADIX(2) > 1
  const int span2 = span1 * STAGE_RADIX(1);
  run_stage(STAGE_RADIX(2), span2, params[u_circles + 2]);
#endif
#if STAGE_RADIX(3) > 1
  const int span3 = span2 * STAGE_RADIX(2);
  run_stage(STAGE_RADIX(3), span3, params[u_circles + 3]);
#endif
#if STAGE_RADIX(4) > 1
  const int span4 = span3 * STAGE_RADIX(3);
  run_stage(STAGE_RADIX(4), span4, params[u_circles + 4]);
#endif
#if STAGE_RADIX(5) > 1
  run_stage(STAGE_RADIX(5), span4 * STAGE_RADIX(4), params[u_circles + 5]);
#endif
  store_tile();
}
