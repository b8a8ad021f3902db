// Reduces a middle axis: output (outer, chunk, inner) takes the steps chunk, chunk + u_chunks, and
// so on. So u_chunks rows lie end to end as one long row, whatever their length, and WIDTH
// neighbouring outputs share their fetches.

Partial runs[WIDTH];
int outer, column;
int chunks[WIDTH];

void take(int taken) {
#if HAS_CANDIDATES
  runs[0] = combine(runs[0],
                    candidate(outer, taken * u_chunks + chunks[0], column - chunks[0] * u_inner));
#else
  BITS values[WIDTH];
  int row = taken * u_chunks;
  expression((outer * u_length + row) * u_inner + column, values);
  FOR_EACH_VALUE(runs[i] = combine(runs[i], partial_of(values[i], row + chunks[i])))
#endif
}

// NVIDIA's compiler would leave a loop of long steps rolled, and their fetches would not overlap.
void take_several(int taken) {
  take(taken);
#if UNROLL == 8
  take(taken + 1); take(taken + 2); take(taken + 3); take(taken + 4);
  take(taken + 5); take(taken + 6); take(taken + 7);
#endif
}

#if WIDTH > LANES
// Two texels are made at once, by an invocation that is asked for both in turn.
uvec4 second;
#endif

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
#if WIDTH > LANES
  if ((texel & 1) != 0) return second;
  second = result;
#endif
  for (int lane = 0; lane < LANES; lane += WIDTH) {
    outer = texel * LANES + lane;
    column = index_peel(outer, u_chunks * u_inner);
    Partial totals[WIDTH];
    // Eight outputs always lie in one chunk.
    FOR_EACH_VALUE(chunks[i] = index_divide(column + (WIDTH == 8 ? 0 : i), u_inner))
    FOR_EACH_VALUE(totals[i] = empty_partial())
    // Short runs of additions keep a sum as accurate as a pairwise one.
    for (int taken = 0; taken < u_segment;) {
      FOR_EACH_VALUE(runs[i] = empty_partial())
      for (int end = min(taken + 16, u_segment); taken < end; taken += UNROLL) take_several(taken);
      FOR_EACH_VALUE(totals[i] = combine(totals[i], runs[i]))
    }
    FOR_EACH_VALUE(if (i < LANES) result |= PLACE(partial_bits(totals[i]), lane + i))
#if WIDTH > LANES
    FOR_EACH_VALUE(if (i >= LANES) second |= PLACE(partial_bits(totals[i]), i - LANES))
#endif
  }
  return result;
}
