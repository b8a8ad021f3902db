// Scans a middle axis, in segments of u_segment steps, for WIDTH neighbouring columns at once.
// GIVES_TOTALS gives the total of each (outer, segment, inner). The scan of those totals comes back
// as the carries, in source 0.

VALUE totals[WIDTH];
VALUE carry[WIDTH];
bool carries;
int next_element;

void begin_segment(int outer, int segment, int inner) {
  next_element = (outer * u_length + segment * u_segment) * u_inner + inner;
#if HAS_CARRIES
  carries = segment > 0;
  int previous = (outer * u_segments + max(segment - 1, 0)) * u_inner + inner;
  uvec4 texel = fetch0(index_divide(previous, LANES));
  FOR_EACH_VALUE(carry[i] = FROM_BITS(PICK(texel, previous + i)))
#endif
}

void take_step(bool is_first) {
  BITS values[WIDTH];
  expression(next_element, values);
  next_element += u_inner;
  FOR_EACH_VALUE(
      totals[i] = is_first ? FROM_BITS(values[i]) : COMBINE(totals[i], FROM_BITS(values[i])))
}

uvec4 placed_results(int lane) {
  uvec4 result = uvec4(0u);
#if HAS_CARRIES
  FOR_EACH_VALUE(
      result |= PLACE(TO_BITS(carries ? COMBINE(carry[i], totals[i]) : totals[i]), lane + i))
#else
  FOR_EACH_VALUE(result |= PLACE(TO_BITS(totals[i]), lane + i))
#endif
  return result;
}

// Begins the segment that total number `index` belongs to, and returns its steps.
int begin_whole_segment(int index) {
  int inner = index_peel(index, u_inner);
  int segment = index_peel(index, u_segments);
  begin_segment(index, segment, inner);
  return min(u_segment, u_length - segment * u_segment);
}

#if STORES_EACH_STEP
// The columns fill whole texels, so an invocation can store each step of a segment as it goes.
void main() {
  if (invocation_number() >= u_invocations) return;
  int steps = begin_whole_segment(invocation_number() * LANES);
  for (int taken = 0; taken < steps; taken++) {
    int texel = index_divide(next_element, LANES);
    take_step(taken == 0);
    store(texel, placed_results(0));
  }
}
#else
uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES + int(u_zero); lane += WIDTH) {
    int index = texel * LANES + lane;
#if GIVES_TOTALS
    int steps = begin_whole_segment(index);
#else
    int inner = index_peel(index, u_inner);
    int segment = index_peel(index, u_length);
    int steps = index_peel(segment, u_segment) + 1;
    begin_segment(index, segment, inner);
#endif
    for (int taken = 0; taken < steps; taken++) take_step(taken == 0);
    result |= placed_results(lane);
  }
  return result;
}
#endif
