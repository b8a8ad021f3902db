// Matmul in tiles for dtypes of 4 to 16 bytes other than float32. A block is four rows of one
// texel, which holds LANES elements. With SHARES, a group makes one tile from slabs of A and B in
// shared memory, and fetches the next slab while it multiplies this one. Otherwise each invocation
// makes a tile of its own, straight from the sources.

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

#define ROWS (4 * A_BLOCKS)
// Invocations down and across the tile. Each one's rows and texels are this far apart.
#define DOWN (A_QUADS / A_BLOCKS)
#define ACROSS (B_QUADS / B_BLOCKS)

// A TEXEL is multiplied as bits or, with KEEPS_DOUBLES, as doubles: bits would cost NVIDIA's
// compiler a move for every third product.

Layer layer;
ivec2 corner; // the tile's first row, and its first texel in each row
ivec2 own;    // the same for this invocation, within the tile
TEXEL totals[ROWS * B_BLOCKS];

// Whatever lies past the inner axis may be NaN, so it is replaced, not multiplied by zero.
uvec4 clip_a(uvec4 bits, int k) {
  ivec4 elements = k + (ivec4(0, 1, 2, 3) >> 2 - PRODUCT_SHIFT);
  return bits & -uvec4(lessThan(elements, ivec4(layer.k_end)));
}

uvec4 clip_b(uvec4 bits, int k) { return k < layer.k_end ? bits : uvec4(0u); }

uvec4 texel_of_a(int row, int k) {
  return fetch0(layer.a + (corner.x + row) * u_a_row_stride + k >> PRODUCT_SHIFT);
}

uvec4 texel_of_b(int k, int column) {
  return fetch1((layer.b + k * u_b_row_stride >> PRODUCT_SHIFT) + corner.y + column);
}

#if SHARES
// A slab is DEPTH words of each of A's rows, and the rows of B that go with them. A spare texel
// after each of A's spreads them over the banks.
#define A_TEXELS (DEPTH / 4)
#define SLAB_STEPS (A_TEXELS * LANES)
#define A_FETCHES (4 * A_QUADS * A_TEXELS / GROUP_SIZE)
#define B_FETCHES ((SLAB_STEPS * B_QUADS + GROUP_SIZE - 1) / GROUP_SIZE)
shared TEXEL slab_a[4 * A_QUADS * (A_TEXELS + 1)];
shared TEXEL slab_b[SLAB_STEPS * B_QUADS];
uvec4 fetched_a[A_FETCHES], fetched_b[B_FETCHES];

// The (row, texel) of a slab with rows this long that this invocation fetches in a round.
ivec2 own_place(int round, int row_texels) {
  uint id = gl_LocalInvocationID.x;
  return ivec2(id / uint(row_texels) + uint(round * GROUP_SIZE / row_texels), id % uint(row_texels));
}

void fetch_slab(int k) {
  for (int i = 0; i < A_FETCHES; i++) {
    ivec2 place = own_place(i, A_TEXELS);
    fetched_a[i] = texel_of_a(place.x, k + place.y * LANES);
  }
  for (int i = 0; i < B_FETCHES; i++) {
    ivec2 place = own_place(i, B_QUADS);
    if (place.x < SLAB_STEPS) fetched_b[i] = texel_of_b(k + place.x, place.y);
  }
}

void put_slab(int k) {
  if (k + SLAB_STEPS > layer.k_end) {
    for (int i = 0; i < A_FETCHES; i++)
      fetched_a[i] = clip_a(fetched_a[i], k + own_place(i, A_TEXELS).y * LANES);
    for (int i = 0; i < B_FETCHES; i++)
      fetched_b[i] = clip_b(fetched_b[i], k + own_place(i, B_QUADS).x);
  }
  for (int i = 0; i < A_FETCHES; i++) {
    ivec2 place = own_place(i, A_TEXELS);
    slab_a[place.x * (A_TEXELS + 1) + place.y] = UNPACK(fetched_a[i]);
  }
  for (int i = 0; i < B_FETCHES; i++) {
    ivec2 place = own_place(i, B_QUADS);
    if (place.x < SLAB_STEPS) slab_b[place.x * B_QUADS + place.y] = UNPACK(fetched_b[i]);
  }
}

// Here `k` counts from the start of the slab.
TEXEL read_a(int row, int k) { return slab_a[row * (A_TEXELS + 1) + (k >> PRODUCT_SHIFT)]; }
TEXEL read_b(int k, int column) { return slab_b[k * B_QUADS + column]; }
#else
uvec4 read_a(int row, int k) { return clip_a(texel_of_a(row, k), k); }
uvec4 read_b(int k, int column) { return clip_b(texel_of_b(k, column), k); }
#endif

// The steps of the inner axis that lie in one texel of A.
void multiply_texels(int k) {
  TEXEL from_b[LANES * B_BLOCKS];
  for (int i = 0; i < LANES * B_BLOCKS; i++)
    from_b[i] = read_b(k + i / B_BLOCKS, own.y + i % B_BLOCKS * ACROSS);
  for (int row = 0; row < ROWS; row++) {
    TEXEL from_a = read_a(own.x + row * DOWN, k);
    for (int i = 0; i < LANES * B_BLOCKS; i++) {
      int at = row * B_BLOCKS + i % B_BLOCKS;
#if KEEPS_DOUBLES
      totals[at] += from_a[i / B_BLOCKS] * from_b[i];
#else
      totals[at] = MULTIPLY_ADD(PICK(from_a, i / B_BLOCKS), from_b[i], totals[at]);
#endif
    }
  }
}

void main() {
#if SHARES
  // A warp of 32 covers 4 rows of 8 texels. Each four neighbours take two of each, whose reads of
  // shared memory NVIDIA then merges.
  int id = int(gl_LocalInvocationID.x), warp = id >> 5, number = group_number();
  own = ivec2(index_divide(warp, ACROSS / 8) * 4 + ((id & 1) | (id >> 3 & 2)),
              (warp & (ACROSS / 8 - 1)) * 8 + (id >> 1 & 7));
#else
  int number = invocation_number();
  own = ivec2(0);
#endif
  corner.y = index_peel(number, u_tile_columns) * B_QUADS;
  corner.x = index_peel(number, u_tile_rows) * 4 * A_QUADS;
  layer = locate_layer(number);
  for (int i = 0; i < ROWS * B_BLOCKS; i++) totals[i] = TEXEL(0);

#if SHARES
  fetch_slab(layer.k_begin);
  for (int k = layer.k_begin; k < layer.k_end; k += SLAB_STEPS) {
    put_slab(k);
    barrier();
    if (k + SLAB_STEPS < layer.k_end) fetch_slab(k + SLAB_STEPS);
    for (int texel = 0; texel < A_TEXELS; texel++) multiply_texels(texel * LANES);
    barrier();
  }
#else
  if (number >= u_layers) return;
  for (int k = layer.k_begin; k < layer.k_end; k += LANES) multiply_texels(k);
#endif

  int row_texels = u_pitch >> PRODUCT_SHIFT;
  for (int i = 0; i < ROWS * B_BLOCKS; i++) {
    ivec2 at = corner + own + ivec2(i / B_BLOCKS * DOWN, i % B_BLOCKS * ACROSS);
    if (at.x < u_m && at.y < row_texels)
      store(output_line(number, at.x) * row_texels + at.y, PACK(totals[i]));
  }
}
