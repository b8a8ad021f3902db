// Scans the last axis. The rows lie end to end and are cut into segments of u_segment texels,
// regardless of where rows begin. GIVES_TOTALS gives the last result of each segment, ignoring the
// segments before it. The scan of those totals comes back as the carries, u_carry_stride elements
// apart in source 0.
//
// So an item here stands for u_span elements: it is their total since the last start of a row.

uint column;  // where in its row the next item begins
VALUE total;  // within the run
bool is_first;
VALUE carry;
bool carries;  // no row has begun in this run yet

VALUE carry_into(int segment) {
#if HAS_CARRIES
  int previous = max(segment - 1, 0) * u_carry_stride;
  return FROM_BITS(PICK(fetch0(index_divide(previous, LANES)), previous));
#else
  return FROM_BITS(BITS(0u));
#endif
}

// A run is the consecutive texels that one invocation scans.
void begin_run(int texel) {
  column = uint(texel * LANES) * uint(u_span) % uint(u_length);
  is_first = carries = true;
}

uvec4 load_texel(int texel) {
  BITS values[LANES];
  expression(texel * LANES, values);
  uvec4 items = uvec4(0u);
  FOR_EACH_VALUE(items |= PLACE(values[i], i))
  return items;
}

uvec4 scan_texel(uvec4 items) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane++) {
    bool begins_row = column == 0u || column + uint(u_span) > uint(u_length);
    column += uint(u_span);
    if (column >= uint(u_length)) column -= uint(u_length);
    VALUE value = FROM_BITS(PICK(items, lane));
    total = begins_row || is_first ? value : COMBINE(total, value);
    is_first = false;
    carries = carries && !begins_row;
#if HAS_CARRIES || IN_GROUPS
    result |= PLACE(TO_BITS(carries ? COMBINE(carry, total) : total), lane);
#else
    result |= PLACE(TO_BITS(total), lane);
#endif
  }
  return result;
}

// In the portable form, a segment is one run.
#if !IN_GROUPS && GIVES_TOTALS
BITS element_at(int segment) {
  begin_run(segment * u_segment);
  for (int i = 0; i < u_segment; i++) scan_texel(load_texel(segment * u_segment + i));
  return TO_BITS(total);
}
#elif !IN_GROUPS
int next_texel = -1;

// An invocation that has made the texel before this one goes on from there.
uvec4 texel_at(int texel) {
  if (texel != next_texel) {
    int segment = index_divide(texel, u_segment);
    next_texel = segment * u_segment;
    begin_run(next_texel);
    carry = carry_into(segment);
  }
  uvec4 result;
  do result = scan_texel(load_texel(next_texel++));
  while (next_texel <= texel);
  return result;
}
#endif
