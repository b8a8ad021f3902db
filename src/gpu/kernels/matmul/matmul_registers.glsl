// Float32 matmul with an 8x8 or 4x8 tile for each invocation and no shared memory, which on
// llvmpipe costs more than the fetches that it saves.

Row rows[4 * A_BLOCKS];

mat4 block_of_a(int first, Column column, int left) {
  return mat4(quad_of_a(rows[first], column, left), quad_of_a(rows[first + 1], column, left),
              quad_of_a(rows[first + 2], column, left), quad_of_a(rows[first + 3], column, left));
}

void main() {
  int number = invocation_number();
  int quad = index_peel(number, u_tile_columns) * 2;
  int row = index_peel(number, u_tile_rows) * 4 * A_BLOCKS;
  if (number >= u_layers) return;
  Layer layer = locate_layer(number);
  for (int i = 0; i < 4 * A_BLOCKS; i++) rows[i] = locate_row(layer, row + i);
  for (int i = 0; i < BLOCKS; i++) totals[i] = mat4(0.0);
  Column column = locate_column(layer.k_begin);
  for (int k = layer.k_begin; k < layer.k_end; k += 4) {
    mat4 left = block_of_b(layer, k, quad), right = block_of_b(layer, k, quad + 1);
    mat4 top = block_of_a(0, column, layer.k_end - k);
    totals[0] += left * top;
    totals[1] += right * top;
#if A_BLOCKS == 2
    mat4 bottom = block_of_a(4, column, layer.k_end - k);
    totals[2] += left * bottom;
    totals[3] += right * bottom;
#endif
    column = advance(column, 4);
  }
  store_totals(number, ivec2(row >> 2, quad));
}
