// Float32 matmul with ROWS (2 or 4) by 4 results for each invocation and no shared memory, for GPUs
// with 64 registers. The totals and operands take most, so little else is kept through the loop.

mat4 totals;

// Adds the products from `k` up to `end`. The texels of A's rows follow one another from `texels`,
// which are negative for rows of zeros. The layer's B begins at the block's columns.
void accumulate(Layer layer, ivec4 texels, int k, int end) {
  for (; k < end; k += 4, texels++) {
#if CONVOLVES
    // Channels fill whole texels.
    mat4 from_b = mat4(fetch_b(layer, k, 0), fetch_b(layer, k + 1, 0),
                       fetch_b(layer, k + 2, 0), fetch_b(layer, k + 3, 0));
#else
    mat4 from_b = block_of_b(layer, k, 0);
#endif
    for (int i = 0; i < ROWS; i++) {
#if CONVOLVES
      bvec4 counts = bvec4(texels[i] >= 0);
#else
      bvec4 counts = lessThan(ivec4(0, 1, 2, 3), ivec4(end - k));
#endif
      totals[i] += from_b * mix(vec4(0.0), uintBitsToFloat(fetch0(texels[i])), counts);
    }
  }
}

#if CONVOLVES
// The same as locate_row() for the next row, with no division.
Row row_after(Row row) {
  ivec2 end = u_output_size * u_window_step - u_before;
  ivec2 corner = row.corner + ivec2(0, u_window_step.y);
  if (corner.y == end.y) corner = ivec2(corner.x + u_window_step.x, -u_before.y);
  bool ends_image = corner.x == end.x;
  if (ends_image) corner.x = -u_before.x;
  int offset = row.offset + pixel_offset(corner - row.corner);
  return Row(offset + (ends_image ? u_a_row_stride : 0), corner);
}

// Goes a tap at a time, and finds the other rows from the first for each.
void multiply(Layer layer, int first_row) {
  Row first = locate_row(layer, first_row);
  for (int k = layer.k_begin; k < layer.k_end;) {
    // u_zero keeps the compiler from finding the rows before the loop.
    Row row = Row(first.offset, first.corner + (k & int(u_zero)));
    Column column = locate_column(k);
    ivec4 texels = ivec4(0);
    for (int i = 0; i < ROWS; i++, row = row_after(row))
      texels[i] = exists(row, column) ? (row.offset + column.offset) >> 2 : -(1 << 30);
    int end = k + min(layer.k_end - k, u_channels - column.channel);
    accumulate(layer, texels, k, end);
    k = end;
  }
}
#else
void multiply(Layer layer, int first_row) {
  ivec4 offsets = layer.a + (first_row + ivec4(0, 1, 2, 3)) * u_a_row_stride + layer.k_begin;
  accumulate(layer, offsets >> 2, layer.k_begin, layer.k_end);
}
#endif

// The (layer, first row, 0) of the product that an invocation makes.
ivec3 locate_block(int number) {
  int quad = index_peel(number, u_tile_columns);
  int row = index_peel(number, u_tile_rows) * ROWS;
  return ivec3(number, row, quad);
}

void main() {
  ivec3 block = locate_block(invocation_number());
  if (block.x >= u_layers) return;
  Layer layer = locate_layer(block.x);
  layer.b += 4 * block.z;
  totals = mat4(0.0);
  multiply(layer, block.y);
  // Adding u_zero makes the compiler find the block again, instead of keeping it in registers.
  block = locate_block(invocation_number() + int(u_zero));
  // A loop, so that the epilogue needs registers for one row only.
  for (int row = block.y; row < min(block.y + ROWS, u_m); row++) {
    int texel = output_line(block.x, row) * u_quads + block.z;
    store(texel, finish(texel, totals[0]));
    totals = mat4(totals[1], totals[2], totals[3], totals[3]);
  }
}
