// Float32 convolution with one channel in and out of each group: a texel is four groups.

#if RUN_STRIDE
// An invocation makes RUN neighbours in a row, whose windows are RUN_STRIDE apart. They share
// their weights and most of their pixels, whose fetches would otherwise be the limit.

// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)

void main() {
  int line = invocation_number(), quads = u_groups >> 2;
  int quad = index_peel(line, quads);
  int first = RUN * index_peel(line, index_divide(u_output_size.y + RUN - 1, RUN));
  int row_number = line * u_output_size.y + first;
  if (row_number >= u_m) return;
  Layer layer = locate_layer(4 * quad);
  Row row = locate_row(layer, row_number);
  vec4 totals[RUN];
  for (int i = 0; i < RUN; i++) totals[i] = vec4(0.0);
  // u_zero keeps this loop and the last rolled.
  for (int down = 0; down < UNROLLED_SIDE + int(u_zero); down++) {
    vec4 pixels[(RUN - 1) * RUN_STRIDE + UNROLLED_SIDE];
    for (int i = 0; i < pixels.length(); i++)
      pixels[i] = quad_of_a(row, column_at(0, ivec2(down, i)), 4);
    for (int across = 0; across < UNROLLED_SIDE; across++) {
      vec4 weights = fetch_b(layer, down * UNROLLED_SIDE + across, 0);
      for (int i = 0; i < RUN; i++) totals[i] += pixels[i * RUN_STRIDE + across] * weights;
    }
  }
  for (int i = 0; i < min(RUN + int(u_zero), u_output_size.y - first); i++) {
    int texel = (row_number + i) * quads + quad;
    store(texel, finish(texel, totals[0]));
    for (int later = 1; later < RUN; later++) totals[later - 1] = totals[later];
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
