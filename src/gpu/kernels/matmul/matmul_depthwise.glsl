// Float32 convolution with one channel in and out of each group: a texel is four groups.

#if RUN_STRIDE
// An invocation goes down u_strip_rows rows of RUN neighbours, whose windows are RUN_STRIDE apart.
// It fetches each pixel once for all of its windows, since fetches would otherwise be the limit.

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

#define SIDE UNROLLED_SIDE

void main() {
  int line = invocation_number(), quads = u_groups >> 2;
  int quad = index_peel(line, quads);
  int left = RUN * index_peel(line, index_divide(u_output_size.y + RUN - 1, RUN));
  int strips = index_divide(u_output_size.x + u_strip_rows - 1, u_strip_rows);
  int top = u_strip_rows * index_peel(line, strips);
  int row_number = (line * u_output_size.x + top) * u_output_size.y + left;
  if (row_number >= u_m) return;
  Layer layer = locate_layer(4 * quad);
  Row row = locate_row(layer, row_number);
  // Row r of the totals is of the windows that have had r + 1 rows of pixels.
  vec4 weights[SIDE * SIDE], totals[SIDE * RUN];
  for (int i = 0; i < SIDE * SIDE; i++) weights[i] = fetch_b(layer, i, 0);
  for (int i = 0; i < SIDE * RUN; i++) totals[i] = vec4(0.0);
  int pixel_rows = (min(u_strip_rows, u_output_size.x - top) - 1) * RUN_STRIDE + SIDE;
  for (int down = 0; down < pixel_rows; down++) {
    vec4 pixels[(RUN - 1) * RUN_STRIDE + SIDE];
    for (int i = 0; i < pixels.length(); i++)
      pixels[i] = quad_of_a(row, column_at(0, ivec2(down, i)), 4);
    for (int tap = SIDE - 1; tap >= 0; tap--) {
      for (int i = 0; i < RUN; i++) {
        vec4 total = tap > 0 ? totals[max(tap - 1, 0) * RUN + i] : vec4(0.0);
        for (int across = 0; across < SIDE; across++)
          total += pixels[i * RUN_STRIDE + across] * weights[tap * SIDE + across];
        totals[tap * RUN + i] = total;
      }
    }
    if (down < SIDE - 1 || (down - SIDE + 1) % RUN_STRIDE != 0) continue;
    for (int i = 0; i < RUN; i++) {
      int texel = (row_number + i) * quads + quad;
      if (left + i < u_output_size.y) store(texel, finish(texel, totals[(SIDE - 1) * RUN + i]));
    }
    row_number += u_output_size.y;
  }
}
#else
// With constant bounds the loops are unrolled, so that their fetches overlap.
#define WINDOW_ROWS (UNROLLED_SIDE != 0 ? UNROLLED_SIDE : u_window.x)
#define WINDOW_COLUMNS (UNROLLED_SIDE != 0 ? UNROLLED_SIDE : u_window.y)

uvec4 texel_at(int texel) {
  int line = texel * 4;
  int row_number = peel_row(line);
  Layer layer = locate_layer(line);
  Row row = locate_row(layer, row_number);
  vec4 total = vec4(0.0);
  for (int down = 0; down < WINDOW_ROWS; down++) {
    for (int across = 0; across < WINDOW_COLUMNS; across++) {
      vec4 weights = fetch_b(layer, down * WINDOW_COLUMNS + across, 0);
      total += quad_of_a(row, column_at(0, ivec2(down, across)), 4) * weights;
    }
  }
  return finish(texel, total);
}
#endif
