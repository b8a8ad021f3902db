// Reduces the last axis: output (row, chunk) covers u_segment quads of that row.

OUTPUT_BITS element_at(int index) {
  int chunk = index_peel(index, u_chunks);
  int start = index * u_length;
  int first = chunk * u_segment;
  Partial total = empty_partial();
  // Short runs of additions keep a sum as accurate as a pairwise one.
  for (int i = 0; i < u_segment; i += 8) {
    Partial run = empty_partial();
    int end = min(i + 8, u_segment);
    for (int j = i; j < end; j++) run = combine(run, reduce_run(first + j, start));
    total = combine(total, run);
  }
  return partial_bits(total);
}
