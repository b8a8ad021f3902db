// Reduces the last axis: output (row, chunk) covers u_window quads of that row.

OUTPUT_BITS element_at(int index) {
  int chunk = index_peel(index, u_chunks);
  int start = index * u_length;
  int first = (start >> 2) + chunk * u_window;
  Partial total = empty_partial();
  for (int i = 0; i < u_window; i++) total = combine(total, reduce_quad(first + i, start));
  return partial_bits(total);
}
