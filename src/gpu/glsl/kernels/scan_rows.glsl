// Scans the last axis. The rows lie end to end and are cut into windows of u_window texels, wherever
// they begin. GIVES_TOTALS gives the last result of each window, ignoring the windows before it.
// The scan of those totals comes back as the carries, in source 0.
//
// So an item here stands for u_span elements: it is their total since the last start of a row.

int next_texel = -1;
uint column;  // where in its row the next item begins
VALUE total;  // within the window
bool is_first;
VALUE carry;
bool carries;  // no row has begun in this window yet

void begin_window(int window) {
  next_texel = window * u_window;
  column = uint(next_texel * LANES) * uint(u_span) % uint(u_length);
  is_first = carries = true;
#if HAS_CARRIES
  int previous = max(window - 1, 0);
  carry = FROM_BITS(PICK(fetch0(index_divide(previous, LANES)), previous));
#endif
}

uvec4 scan_next_texel() {
  BITS values[LANES];
  expression(next_texel * LANES, values);
  next_texel++;
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane++) {
    bool begins_row = column == 0u || column + uint(u_span) > uint(u_length);
    column += uint(u_span);
    if (column >= uint(u_length)) column -= uint(u_length);
    VALUE value = FROM_BITS(values[lane]);
    total = begins_row || is_first ? value : COMBINE(total, value);
    is_first = false;
    carries = carries && !begins_row;
#if HAS_CARRIES || IN_ONE_GROUP
    result |= PLACE(TO_BITS(carries ? COMBINE(carry, total) : total), lane);
#else
    result |= PLACE(TO_BITS(total), lane);
#endif
  }
  return result;
}

#if GIVES_TOTALS
BITS element_at(int window) {
  begin_window(window);
  for (int i = 0; i < u_window; i++) scan_next_texel();
  return TO_BITS(total);
}
#else
// An invocation that has made the texel before this one goes on from there.
uvec4 texel_at(int texel) {
  if (texel != next_texel) begin_window(index_divide(texel, u_window));
  uvec4 result;
  do result = scan_next_texel();
  while (next_texel <= texel);
  return result;
}
#endif
