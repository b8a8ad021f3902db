// Float32 matmul with an 8x8 tile for each invocation and no shared memory, which on llvmpipe
// costs more than the fetches that it saves.

mat4 block_of_a(Layer layer, int row, int k) {
  return mat4(clip_a(layer, k, fetch_a(layer, row, k)), clip_a(layer, k, fetch_a(layer, row + 1, k)),
              clip_a(layer, k, fetch_a(layer, row + 2, k)),
              clip_a(layer, k, fetch_a(layer, row + 3, k)));
}

void main() {
  int number = invocation_number();
  int quad = index_peel(number, u_tile_columns) * 2;
  int row = index_peel(number, u_tile_rows) * 8;
  if (number >= u_layers) return;
  Layer layer = locate_layer(number);
  mat4 top_left = mat4(0.0), top_right = mat4(0.0);
  mat4 bottom_left = mat4(0.0), bottom_right = mat4(0.0);
  for (int k = layer.k_begin; k < layer.k_end; k += 4) {
    mat4 left = block_of_b(layer, k, quad), right = block_of_b(layer, k, quad + 1);
    mat4 top = block_of_a(layer, row, k), bottom = block_of_a(layer, row + 4, k);
    top_left += left * top;
    top_right += right * top;
    bottom_left += left * bottom;
    bottom_right += right * bottom;
  }
  store_block(number, row, quad, top_left);
  store_block(number, row, quad + 1, top_right);
  store_block(number, row + 4, quad, bottom_left);
  store_block(number, row + 4, quad + 1, bottom_right);
}
