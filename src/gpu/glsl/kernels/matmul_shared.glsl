// Float32 matmul for GPUs. A group makes one tile from slabs of A and B in shared memory, and
// fetches the next slab while it multiplies this one. Each invocation owns a few 4x4 blocks, far
// enough apart that its reads of shared memory are whole, conflict-free vectors.

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

// Invocations down and across the tile.
#define DOWN (A_QUADS / A_BLOCKS)
#define ACROSS (B_QUADS / B_BLOCKS)

// A slab is DEPTH lines of A's row quads, then as many of B's column quads. Every fourth line
// shifts a little, which spreads transposed stores over the banks.
#define SKEW (32 / DEPTH)
#define A_SIZE (DEPTH * A_QUADS + 8)
#define SLAB_SIZE (A_SIZE + DEPTH * B_QUADS + 8)
shared vec4 slabs[STAGES * SLAB_SIZE];

// An operand whose texels run along the inner axis is fetched in 4x4 blocks, which are transposed
// in registers. The other kind goes into the slab as it is.
#define FETCHES(along_k, quads) \
  ((along_k) != 0 ? ((quads) * DEPTH / 4 + GROUP_SIZE - 1) / GROUP_SIZE * 4 : (quads) * DEPTH / GROUP_SIZE)
#define A_FETCHES FETCHES(A_RUNS_ALONG_K, A_QUADS)
#define B_FETCHES FETCHES(B_RUNS_ALONG_K, B_QUADS)

struct Side {
  bool along_k;
  int quads;
  int start; // within a slab
};

const Side A = Side(A_RUNS_ALONG_K != 0, A_QUADS, 0);
const Side B = Side(B_RUNS_ALONG_K != 0, B_QUADS, A_SIZE);

int id;
vec4 fetched_a[A_FETCHES], fetched_b[B_FETCHES];

int slab_place(Side side, int k, int quad) {
  return side.start + k * side.quads + (k >> 2) * SKEW + quad;
}

// A small slab has fewer blocks than the group has invocations.
bool takes_part(Side side) {
  return !side.along_k || side.quads * DEPTH / 4 >= GROUP_SIZE || id < side.quads * DEPTH / 4;
}

// The (k, quad) of the slab where this invocation's first texel goes...
ivec2 own_place(Side side) {
  return side.along_k ? ivec2((id & (DEPTH / 4 - 1)) * 4, index_divide(id, DEPTH / 4))
                      : ivec2(index_divide(id, side.quads), id & (side.quads - 1));
}

// ...and how far from there the others go.
ivec2 place_step(Side side, int i) {
  return side.along_k ? ivec2(i % 4, i / 4 * (GROUP_SIZE * 4 / DEPTH))
                      : ivec2(i * (GROUP_SIZE / side.quads), 0);
}

// How many lines of the operand lie between the invocation's first texel and its texel i.
int line_of(Side side, int i) {
  ivec2 offset = place_step(side, i);
  return side.along_k ? offset.y * 4 + offset.x : offset.x;
}

// Walks one operand's texels, slab by slab.
struct Cursor {
  int texel;
  int line_step, slab_step;
};

Cursor start_cursor(Side side, int offset, int k, int first_quad, int line_stride) {
  ivec2 own = own_place(side) + ivec2(k, first_quad);
  int line_step = line_stride >> 2;
  if (side.along_k)
    return Cursor(((offset + own.x) >> 2) + own.y * 4 * line_step, line_step, DEPTH / 4);
  return Cursor((offset >> 2) + own.x * line_step + own.y, line_step, DEPTH * line_step);
}

Cursor a_cursor, b_cursor;

#if CONVOLVES
Row rows[A_FETCHES];
bool found[A_FETCHES];
#endif

void start_fetching(Layer layer, int first_row, int first_quad) {
#if CONVOLVES
  for (int i = 0; i < A_FETCHES; i++)
    rows[i] = locate_row(layer, first_row + own_place(A).y * 4 + line_of(A, i));
#else
  a_cursor = start_cursor(A, layer.a, layer.k_begin, first_row >> 2,
                          A.along_k ? u_a_row_stride : u_a_column_stride);
#endif
  b_cursor = start_cursor(B, layer.b, layer.k_begin, first_quad,
                          B.along_k ? u_b_column_stride : u_b_row_stride);
}

// Nothing here touches the values, which would wait for them.
void fetch_slab(int k) {
  if (takes_part(A)) {
#if CONVOLVES
    Column column = locate_column(k + own_place(A).x);
    for (int i = 0; i < A_FETCHES; i++) {
      fetched_a[i] = fetch_a(rows[i], column);
      found[i] = exists(rows[i], column);
    }
#else
    for (int i = 0; i < A_FETCHES; i++)
      fetched_a[i] = uintBitsToFloat(fetch0(a_cursor.texel + line_of(A, i) * a_cursor.line_step));
    a_cursor.texel += a_cursor.slab_step;
#endif
  }
  if (takes_part(B)) {
    for (int i = 0; i < B_FETCHES; i++)
      fetched_b[i] = uintBitsToFloat(fetch1(b_cursor.texel + line_of(B, i) * b_cursor.line_step));
    b_cursor.texel += b_cursor.slab_step;
  }
}

// Zeros what lies past the end of the inner axis, of which `left` remains.
vec4 clip(Side side, int i, vec4 values, int left) {
  ivec4 k = own_place(side).x + (side.along_k ? ivec4(0, 1, 2, 3) : ivec4(line_of(side, i)));
  return mix(vec4(0.0), values, lessThan(k, ivec4(left)));
}

void put(Side side, int slab, int i, vec4 values) {
  ivec2 own = own_place(side), offset = place_step(side, i);
  // The first form lets the compiler see that the stores are constant distances apart.
  int place = side.along_k || GROUP_SIZE / side.quads % 4 == 0
                  ? slab_place(side, own.x, own.y) + slab_place(side, offset.x, offset.y) - side.start
                  : slab_place(side, own.x + offset.x, own.y);
  if (takes_part(side)) slabs[slab + place] = values;
}

#define TRANSPOSED(quads, i) \
  vec4(quads[i & ~3][i & 3], quads[i & ~3 | 1][i & 3], quads[i & ~3 | 2][i & 3], quads[i | 3][i & 3])

void put_slab(int slab, int left) {
  if (left < DEPTH) {
    for (int i = 0; i < A_FETCHES; i++) fetched_a[i] = clip(A, i, fetched_a[i], left);
    for (int i = 0; i < B_FETCHES; i++) fetched_b[i] = clip(B, i, fetched_b[i], left);
  }
#if CONVOLVES
  for (int i = 0; i < A_FETCHES; i++) fetched_a[i] = found[i] ? fetched_a[i] : vec4(0.0);
#endif
#if A_RUNS_ALONG_K
  for (int i = 0; i < A_FETCHES; i++) put(A, slab, i, TRANSPOSED(fetched_a, i));
#else
  for (int i = 0; i < A_FETCHES; i++) put(A, slab, i, fetched_a[i]);
#endif
#if B_RUNS_ALONG_K
  for (int i = 0; i < B_FETCHES; i++) put(B, slab, i, TRANSPOSED(fetched_b, i));
#else
  for (int i = 0; i < B_FETCHES; i++) put(B, slab, i, fetched_b[i]);
#endif
}

// Going along whole rows lets NVIDIA's compiler reuse operands, which is 8% faster.
void multiply_line(int a, int b) {
  vec4 columns[B_BLOCKS];
  for (int across = 0; across < B_BLOCKS; across++) columns[across] = slabs[b + across * ACROSS];
  for (int down = 0; down < A_BLOCKS; down++) {
    vec4 factors = slabs[a + down * DOWN];
    for (int i = 0; i < 4; i++)
      for (int across = 0; across < B_BLOCKS; across++)
        totals[down * B_BLOCKS + across][i] += factors[i] * columns[across];
  }
}

void main() {
  id = int(gl_LocalInvocationID.x);
  // A warp of 32 covers 8 by 4 blocks. Each four neighbours make a square, and so share their reads
  // of both operands.
  int warp = id >> 5;
  int x = (warp & (ACROSS / 8 - 1)) * 8 + (id >> 1 & 7);
  int y = index_divide(warp, ACROSS / 8) * 4 + (id >> 3 & 2 | id & 1);
  int number = group_number();
  int first_quad = index_peel(number, u_tile_columns) * B_QUADS;
  int first_row = index_peel(number, u_tile_rows) * A_QUADS * 4;
  Layer layer = locate_layer(number);

  for (int i = 0; i < BLOCKS; i++) totals[i] = mat4(0.0);
  start_fetching(layer, first_row, first_quad);
  fetch_slab(layer.k_begin);
  int slab = 0;
  for (int left = layer.k_end - layer.k_begin; left > 0; left -= DEPTH) {
    put_slab(slab, left);
    barrier();
    if (left > DEPTH) fetch_slab(layer.k_end - left + DEPTH);
    for (int k = 0; k < DEPTH; k++)
      multiply_line(slab + y + slab_place(A, k, 0), slab + x + slab_place(B, k, 0));
#if STAGES == 1
    barrier();
#else
    slab = SLAB_SIZE - slab;
#endif
  }
  store_totals(number, first_row + y * 4, first_quad + x);
}
