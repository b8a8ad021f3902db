// Float32 attention. Sources 0, 1 and 2 are the queries, keys and values, and the expression is the
// mask. A group takes ROWS queries of one head through the keys, a block of GROUP_SIZE at a time,
// and rescales its totals whenever a block raises a query's largest score (Milakov and Gimelshein,
// "Online normalizer calculation for softmax", 2018).
//
// Each of a block's three stages shares out the work in its own way, so that every key and value is
// fetched once.

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

#define ROWS 16
#define ROW_QUADS (GROUP_SIZE / 4)
// The invocations that weigh one query's scores.
#define TEAM_SIZE (GROUP_SIZE / ROWS)
// As many invocations take the features of SLICE_SIZE keys.
#define SLICE_SIZE (1 << SLICE_SHIFT)
// The quads of a key that are fetched at once.
#define KEY_RUN (DEPTH_QUADS % 4 == 0 ? 4 : 1)

shared vec4 query_quads[ROWS * DEPTH_QUADS];
// A block's scores, in quads of four queries for one key. Its weights then replace them, in quads
// of one query for four keys that are ROW_QUADS apart.
shared vec4 block[ROWS * ROW_QUADS];
shared float exchanged[GROUP_SIZE];
shared float factors[ROWS];

int id, head, first_query;
ivec3 starts;
// Of this invocation's query and part of the keys.
float largest, weight_sum;
vec4 totals[ROWS];

// Rows past the end repeat the last.
int query_at(int row) { return min(first_query + row, u_queries - 1); }

void load_queries() {
  for (int first = 0; first < ROWS * DEPTH_QUADS; first += GROUP_SIZE) {
    int place = min(first + id, ROWS * DEPTH_QUADS - 1), row = place;
    int quad = index_peel(row, DEPTH_QUADS);
    uvec4 bits = fetch0(starts.x + query_at(row) * params[u_row_strides].x + quad);
    if (first + id == place) query_quads[place] = uintBitsToFloat(bits);
  }
}

float add_products(vec4 a, vec4 b, float total) {
  return mad_f32(a.w, b.w, mad_f32(a.z, b.z, mad_f32(a.y, b.y, mad_f32(a.x, b.x, total))));
}

#if MASK_ROWS
uint mask_at(int row, int key) {
  uint values[1];
  expression((MASK_ROWS > 1 ? head * u_queries + query_at(row) : head) * u_keys + key, values);
  return values[0];
}
#endif

// An invocation scores one key for every query.
void score(int first_key) {
  int key = first_key + id, fetched_key = min(key, u_keys - 1);
  float scores[ROWS], hidden = -infinity_f32();
#if MASK_ROWS
  uint masks[MASK_ROWS];
  for (int row = 0; row < MASK_ROWS; row++) masks[row] = mask_at(row, fetched_key);
#endif
  for (int row = 0; row < ROWS; row++) scores[row] = 0.0;
  // u_zero keeps the outer loop rolled.
  for (int first = 0; first < DEPTH_QUADS + int(u_zero); first += KEY_RUN) {
    vec4 quads[KEY_RUN];
    for (int i = 0; i < KEY_RUN; i++)
      quads[i] =
          uintBitsToFloat(fetch1(starts.y + fetched_key * params[u_row_strides].y + first + i));
    for (int i = 0; i < KEY_RUN; i++)
      for (int row = 0; row < ROWS; row++)
        scores[row] =
            add_products(query_quads[row * DEPTH_QUADS + first + i], quads[i], scores[row]);
  }
  for (int row = 0; row < ROWS; row++) {
    float value = scores[row] * intBitsToFloat(u_scale);
#if MASK_IS_ADDED
    value = add_f32(value, uintBitsToFloat(masks[row % MASK_ROWS]));
#elif MASK_ROWS
    value = masks[row % MASK_ROWS] != 0u ? value : hidden;
#endif
    bool is_seen = key < u_keys && key - first_query - row <= u_last_seen;
    scores[row] = is_seen ? value : hidden;
  }
  for (int row = 0; row < ROWS; row += 4)
    block[row / 4 * GROUP_SIZE + id] =
        vec4(scores[row], scores[row + 1], scores[row + 2], scores[row + 3]);
}

// A team turns one query's scores into weights. A NaN reaches the result through them.
void weigh() {
  int row = index_divide(id, TEAM_SIZE), member = id & (TEAM_SIZE - 1);
  vec4 quads[ROW_QUADS / TEAM_SIZE], highest = vec4(largest), sums = vec4(0.0);
  for (int i = 0; i < ROW_QUADS / TEAM_SIZE; i++) {
    for (int lane = 0; lane < 4; lane++)
      quads[i][lane] =
          block[(row >> 2) * GROUP_SIZE + member + i * TEAM_SIZE + lane * ROW_QUADS][row & 3];
    highest = max(highest, quads[i]);
  }
  exchanged[id] = max(max(highest.x, highest.y), max(highest.z, highest.w));
  barrier();
  float earlier = largest;
  for (int i = 0; i < TEAM_SIZE; i++) largest = max(largest, exchanged[row * TEAM_SIZE + i]);
  for (int i = 0; i < ROW_QUADS / TEAM_SIZE; i++) {
    for (int lane = 0; lane < 4; lane++)
      quads[i][lane] = exp_f32(subtract_f32(quads[i][lane], largest));
    block[row * ROW_QUADS + member + i * TEAM_SIZE] = quads[i];
    sums += quads[i];
  }
  float factor = exp_f32(subtract_f32(earlier, largest));
  weight_sum = weight_sum * factor + ((sums.x + sums.y) + (sums.z + sums.w));
  if (member == 0) factors[row] = factor;
}

// What lies past the last key may be NaN, so it is replaced, not multiplied by zero.
vec4 value_quad(int key) {
  int quad = min(id & (SLICE_SIZE - 1), u_feature_quads - 1);
  uvec4 bits = fetch2(starts.z + min(key, u_keys - 1) * params[u_row_strides].z + quad);
  return key < u_keys ? uintBitsToFloat(bits) : vec4(0.0);
}

// An invocation adds four features of its slice of the keys to every query's totals.
void add_values(int first_key) {
  for (int row = 0; row < ROWS; row++) totals[row] *= factors[row];
  for (int done = 0; done < SLICE_SIZE + int(u_zero); done += 4) {
    int quad = ((id & -SLICE_SIZE) + done) >> 2;
    vec4 values[4];
    for (int i = 0; i < 4; i++) values[i] = value_quad(first_key + quad + i * ROW_QUADS);
    for (int row = 0; row < ROWS; row++) {
      vec4 four = block[row * ROW_QUADS + quad];
      for (int i = 0; i < 4; i++) totals[row] += four[i] * values[i];
    }
  }
}

// Adds up the slices' totals for four queries, which `block` holds, and stores them. The output
// has the queries before the last axis of the batch.
void store_rows(int first_row) {
  int row = id >> SLICE_SHIFT, quad = id & (SLICE_SIZE - 1), query = first_query + first_row + row;
  if (row >= 4 || quad >= u_feature_quads || query >= u_queries) return;
  vec4 total = vec4(0.0);
  float sum = 0.0;
  for (int slice = 0; slice < GROUP_SIZE; slice += SLICE_SIZE)
    total += block[row * GROUP_SIZE + slice + quad];
  for (int i = 0; i < TEAM_SIZE; i++) sum += exchanged[(first_row + row) * TEAM_SIZE + i];
  // The largest score adds 1, so only a query that sees no key has a smaller sum.
  total *= divide_f32(1.0, maximum_f32(sum, 1.0));
  int heads = params[u_batch_axes + BATCH_RANK - 1].w, outer = head;
  int inner = index_peel(outer, heads);
  store(((outer * u_queries + query) * heads + inner) * u_feature_quads + quad,
        floatBitsToUint(total));
}

void main() {
  id = int(gl_LocalInvocationID.x);
  head = group_number();
  first_query = index_peel(head, (u_queries + ROWS - 1) / ROWS) * ROWS;
  starts = params[u_offsets].xyz;
  for (int axis = BATCH_RANK - 1, rest = head; axis >= 0; axis--)
    starts += index_peel(rest, params[u_batch_axes + axis].w) * params[u_batch_axes + axis].xyz;
  load_queries();
  // It starts finite, so that a row of -inf has weights of 0, not NaN.
  largest = opaque_bits_f32((F32_SIGN | F32_INFINITY) - 1u);
  weight_sum = 0.0;
  for (int row = 0; row < ROWS; row++) totals[row] = vec4(0.0);
  barrier();
  int end = min(u_keys, first_query + ROWS + u_last_seen);
  for (int first_key = 0; first_key < end; first_key += GROUP_SIZE) {
    score(first_key);
    barrier();
    weigh();
    barrier();
    add_values(first_key);
    barrier();
  }
  exchanged[id] = weight_sum;
  // Each turn moves the totals down, since indexing them by a variable would take them out of
  // registers.
  for (int first_row = 0; first_row < ROWS + int(u_zero); first_row += 4) {
    for (int row = 0; row < 4; row++) block[row * GROUP_SIZE + id] = totals[row];
    for (int row = 4; row < ROWS; row++) totals[row - 4] = totals[row];
    barrier();
    store_rows(first_row);
    barrier();
  }
}
