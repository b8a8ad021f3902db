// Float32 matmul for GPUs. A group of 256 makes a 128x128 tile from slabs 16 deep in shared memory,
// and fetches the next slab while it multiplies this one. Each invocation owns four 4x4 blocks, 64
// rows and columns apart, so that its reads of shared memory are whole, conflict-free vectors.

// Two slabs, each 16 lines of A's 32 row quads and then 16 lines of B's 32 column quads.
#define LINE 32
#define B_START (16 * LINE)
#define SLAB (32 * LINE)
shared vec4 slabs[2 * SLAB];

mat4 top_left, top_right, bottom_left, bottom_right;

// Half of the group fetches A and half B, a 4x4 block each.
mat4 fetch_block(Layer layer, int id, int first_row, int first_quad, int slab_k) {
  mat4 block;
  if (id < 128) {
    int row = first_row + (id >> 2) * 4;
    int k = slab_k + (id & 3) * 4;
    for (int i = 0; i < 4; i++) block[i] = fetch_a(layer, row + i, k);
    if (slab_k + 16 > layer.k_end)
      for (int i = 0; i < 4; i++) block[i] = clip_a(layer, k, block[i]);
  } else {
    int quad = first_quad + (id & 31);
    int k = slab_k + (id >> 5 & 3) * 4;
    for (int i = 0; i < 4; i++) block[i] = fetch_b(layer, k + i, quad);
    if (slab_k + 16 > layer.k_end)
      for (int i = 0; i < 4; i++) block[i] = clip_b(layer, k + i, block[i]);
  }
  return block;
}

// A is transposed on the way, and its place in the line is XORed to spread the stores over banks.
void share_block(int slab, int id, mat4 block) {
  if (id < 128) {
    int at = slab + (id & 3) * 4 * LINE + ((id >> 2) ^ (id & 3) * 2);
    mat4 transposed = transpose(block);
    for (int i = 0; i < 4; i++) slabs[at + i * LINE] = transposed[i];
  } else {
    int at = slab + B_START + (id >> 5 & 3) * 4 * LINE + (id & 31);
    for (int i = 0; i < 4; i++) slabs[at + i * LINE] = block[i];
  }
}

void add_outer_product(inout mat4 block, vec4 rows, vec4 columns) {
  block[0] += rows.x * columns;
  block[1] += rows.y * columns;
  block[2] += rows.z * columns;
  block[3] += rows.w * columns;
}

void multiply_line(int a, int b) {
  vec4 top = slabs[a], bottom = slabs[a + 16];
  vec4 left = slabs[b], right = slabs[b + 16];
  add_outer_product(top_left, top, left);
  add_outer_product(top_right, top, right);
  add_outer_product(bottom_left, bottom, left);
  add_outer_product(bottom_right, bottom, right);
}

void multiply_four_lines(int slab, int x, int y, int quarter) {
  int a = slab + quarter * 4 * LINE + (y ^ quarter * 2);
  int b = slab + B_START + quarter * 4 * LINE + x;
  multiply_line(a, b);
  multiply_line(a + LINE, b + LINE);
  multiply_line(a + 2 * LINE, b + 2 * LINE);
  multiply_line(a + 3 * LINE, b + 3 * LINE);
}

void main() {
  int id = int(gl_LocalInvocationID.x);
  // A warp of 32 covers 8 by 4 blocks.
  int x = (id & 7) | (id >> 2 & 8);
  int y = (id >> 3 & 3) | (id >> 4 & 12);
  int number = group_number();
  int first_quad = index_peel(number, u_tile_columns) * 32;
  int first_row = index_peel(number, u_tile_rows) * 128;
  Layer layer = locate_layer(number);

  top_left = top_right = bottom_left = bottom_right = mat4(0.0);
  mat4 block = fetch_block(layer, id, first_row, first_quad, layer.k_begin);
  int slab = 0;
  for (int k = layer.k_begin; k < layer.k_end; k += 16) {
    share_block(slab, id, block);
    barrier();
    if (k + 16 < layer.k_end) block = fetch_block(layer, id, first_row, first_quad, k + 16);
    multiply_four_lines(slab, x, y, 0);
    multiply_four_lines(slab, x, y, 1);
    multiply_four_lines(slab, x, y, 2);
    multiply_four_lines(slab, x, y, 3);
    slab ^= SLAB;
  }

  int row = first_row + y * 4;
  int quad = first_quad + x;
  store_block(number, row, quad, top_left);
  store_block(number, row, quad + 16, top_right);
  store_block(number, row + 64, quad, bottom_left);
  store_block(number, row + 64, quad + 16, bottom_right);
}
