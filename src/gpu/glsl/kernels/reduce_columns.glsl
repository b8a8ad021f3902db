// Reduces a middle axis: output (outer, chunk, inner) covers u_window steps along it. WIDTH
// neighbouring outputs share their fetches.
//
// With HAS_CANDIDATES, the steps are the indices that an earlier pass of argmin or argmax left in
// source 0, and the expression is evaluated at those again. So no pass stores a pair.

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane += WIDTH) {
    int outer = texel * LANES + lane;
    int inner = index_peel(outer, u_inner);
    int first = index_peel(outer, u_chunks) * u_window;
    int count = min(u_window, u_steps - first);
    Partial totals[WIDTH];
    for (int i = 0; i < WIDTH; i++) totals[i] = empty_partial();
    for (int taken = 0; taken < count; taken++) {
      int index = first + taken;
#if HAS_CANDIDATES
      int candidate = (outer * u_steps + index) * u_inner + inner;
      index = int(pick_8(fetch0(candidate >> 1), candidate).x);
#endif
      BITS values[WIDTH];
      expression((outer * u_length + index) * u_inner + inner, values);
      for (int i = 0; i < WIDTH; i++) totals[i] = combine(totals[i], partial_of(values[i], index));
    }
    for (int i = 0; i < WIDTH; i++) result |= PLACE(partial_bits(totals[i]), lane + i);
  }
  return result;
}
