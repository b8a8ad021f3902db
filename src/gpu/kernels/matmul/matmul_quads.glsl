// Float32 matmul in the portable form: one texel, four outputs of a row, at a time.

uvec4 texel_at(int texel) {
  int line = texel;
  int quad = index_peel(line, u_quads);
  int row_number = peel_row(line);
  Layer layer = locate_layer(line);
  Row row = locate_row(layer, row_number);
  Column column = locate_column(layer.k_begin);
  vec4 total = vec4(0.0);
  for (int k = layer.k_begin; k < layer.k_end; k += 4) {
    total += block_of_b(layer, k, quad) * quad_of_a(row, column, layer.k_end - k);
    column = advance(column, 4);
  }
  return finish(texel, total);
}
