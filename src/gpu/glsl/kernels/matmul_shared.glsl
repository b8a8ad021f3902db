// Float32 matmul for GPUs. A group of 256 makes a 128x128 tile from slabs 16 deep in shared memory,
// and fetches the next slab while it multiplies this one. Each invocation owns four 4x4 blocks, 64
// rows and columns apart, so that its reads of shared memory are whole, conflict-free vectors.

// A slab is 16 lines of A's 32 row quads, then 16 lines of B's 32 column quads.
#define LINE 32
#define B_START (16 * LINE)
shared vec4 slab[32 * LINE];

mat4 top_left, top_right, bottom_left, bottom_right;

// Half of the group fetches A and half B, a 4x4 block each.
struct Cursor {
  bool is_a;
  int texel;
  int line_step, slab_step; // in texels
};

mat4 fetch_block(inout Cursor cursor) {
  mat4 block;
  if (cursor.is_a) {
    for (int i = 0; i < 4; i++)
      block[i] = uintBitsToFloat(fetch0(cursor.texel + i * cursor.line_step));
  } else {
    for (int i = 0; i < 4; i++)
      block[i] = uintBitsToFloat(fetch1(cursor.texel + i * cursor.line_step));
  }
  cursor.texel += cursor.slab_step;
  return block;
}

// Going along whole rows of the 8x8 lets NVIDIA's compiler reuse operands, which is 8% faster.
void multiply_line(int a, int b) {
  vec4 top = slab[a], bottom = slab[a + 16];
  vec4 left = slab[b], right = slab[b + 16];
  for (int i = 0; i < 4; i++) {
    top_left[i] += top[i] * left;
    top_right[i] += top[i] * right;
  }
  for (int i = 0; i < 4; i++) {
    bottom_left[i] += bottom[i] * left;
    bottom_right[i] += bottom[i] * right;
  }
}

// A's place in its line is XORed, which spreads its transposed stores over the banks.
void multiply_four_lines(int x, int y, int quarter) {
  int a = quarter * 4 * LINE + (y ^ quarter * 2);
  int b = B_START + quarter * 4 * LINE + x;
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

  bool is_a = id < 128;
  int own_k = (is_a ? id & 3 : id >> 5 & 3) * 4;
  int k = layer.k_begin + own_k;
  int line_step = (is_a ? u_a_row_stride : u_b_row_stride) >> 2;
  int texel = is_a ? ((layer.a + k) >> 2) + (first_row + (id >> 2) * 4) * line_step
                   : (layer.b >> 2) + k * line_step + first_quad + (id & 31);
  Cursor cursor = Cursor(is_a, texel, line_step, is_a ? 4 : 16 * line_step);
  int place = own_k * LINE + (is_a ? (id >> 2) ^ (id & 3) * 2 : B_START + (id & 31));

  top_left = top_right = bottom_left = bottom_right = mat4(0.0);
  mat4 block = fetch_block(cursor);
  for (int left = layer.k_end - layer.k_begin; left > 0; left -= 16) {
    // Touching the block any earlier would wait for its fetch.
    if (is_a) block = transpose(block);
    if (left < 16)
      for (int i = 0; i < 4; i++) block[i] = own_k + i < left ? block[i] : vec4(0.0);
    for (int i = 0; i < 4; i++) slab[place + i * LINE] = block[i];
    barrier();
    if (left > 16) block = fetch_block(cursor);
    multiply_four_lines(x, y, 0);
    multiply_four_lines(x, y, 1);
    multiply_four_lines(x, y, 2);
    multiply_four_lines(x, y, 3);
    barrier();
  }

  int row = first_row + y * 4;
  int quad = first_quad + x;
  store_block(number, row, quad, top_left);
  store_block(number, row, quad + 16, top_right);
  store_block(number, row + 64, quad, bottom_left);
  store_block(number, row + 64, quad + 16, bottom_right);
}
