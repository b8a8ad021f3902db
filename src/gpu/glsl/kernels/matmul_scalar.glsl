// Matmul for any dtype and any strides, one output at a time, as an input of the map kernel.

PRODUCT_BITS product_at(int index) {
  int column = index_peel(index, u_n);
  int row = index_peel(index, u_m);
  Layer layer = locate_layer(index);
  int a = layer.a + row * u_a_row_stride;
  int b = layer.b + column * u_b_column_stride;
  VALUE total = FROM_BITS(PRODUCT_BITS(0u));
  for (int k = layer.k_begin; k < layer.k_end; k++) {
    int at_a = a + k * u_a_column_stride;
    int at_b = b + k * u_b_row_stride;
    VALUE x = FROM_BITS(PICK(fetch0(at_a >> PRODUCT_SHIFT), at_a));
    VALUE y = FROM_BITS(PICK(fetch1(at_b >> PRODUCT_SHIFT), at_b));
    total = ADD(total, MULTIPLY(x, y));
  }
  return TO_BITS(total);
}
