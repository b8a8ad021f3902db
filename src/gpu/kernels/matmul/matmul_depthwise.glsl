// Float32 convolution with one channel in and out of each group: a texel is four groups.

uvec4 texel_at(int texel) {
  int line = texel * 4;
  int row_number = peel_row(line);
  Layer layer = locate_layer(line);
  Row row = locate_row(layer, row_number);
  Column column = column_at(0, ivec2(0));
  vec4 total = vec4(0.0);
  for (int k = 0; k < u_end_k; k++) {
    total += quad_of_a(row, column, 4) * fetch_b(layer, k, 0);
    column = advance(column, 1);
  }
  return finish(texel, total);
}
