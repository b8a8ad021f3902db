// Matmul for any dtype and any strides, one output at a time, as an input of the map kernel.

PRODUCT_BITS product_at(int index) {
  int column_number = index_peel(index, u_pitch);
  int row_number = peel_row(index);
  Layer layer = locate_layer(index);
  Row row = locate_row(layer, row_number);
  Column column = locate_column(layer.k_begin);
  int b = layer.b + column_number * u_b_column_stride;
  VALUE total = FROM_BITS(PRODUCT_BITS(0u));
  for (int k = layer.k_begin; k < layer.k_end; k++) {
    int at_a = row.offset + column.offset;
    int at_b = b + k * u_b_row_stride;
    PRODUCT_BITS bits = PICK(fetch0(at_a >> PRODUCT_SHIFT), at_a);
    VALUE x = FROM_BITS(exists(row, column) ? bits : PRODUCT_BITS(0u));
    VALUE y = FROM_BITS(PICK(fetch1(at_b >> PRODUCT_SHIFT), at_b));
    total = ADD(total, MULTIPLY(x, y));
    column = advance(column, 1);
  }
  return TO_BITS(total);
}
