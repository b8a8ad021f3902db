// Stores the values of source 2 over source 0, at the u_count ascending positions of source 1.

int position_at(int entry) { return int(pick_4(fetch1(entry >> 2), entry)); }

// The last entry before `end` whose position is at most `limit`, or -1.
int last_entry(int limit, int end) {
  int first = 0;
  while (first < end) {
    int middle = first + ((end - first) >> 1);
    if (position_at(middle) <= limit) first = middle + 1; else end = middle;
  }
  return first - 1;
}

// From the last lane down, so that a run of equal positions is passed in one search.
uvec4 texel_at(int texel) {
  uvec4 result = fetch0(texel);
  int entry = u_count;
  for (int lane = LANES - 1; lane >= 0; lane--) {
    entry = last_entry(texel * LANES + lane, entry);
    lane = entry < 0 ? -1 : position_at(entry) - texel * LANES;
    if (lane < 0) break;
    result &= ~PLACE(PICK(uvec4(~0u), 0), lane);
    result |= PLACE(PICK(fetch2(index_divide(entry, LANES)), entry), lane);
  }
  return result;
}

#if IN_PLACE
// The first entry in each texel rewrites all of it.
void main() {
  int entry = invocation_number();
  if (entry >= u_count) return;
  int texel = index_divide(position_at(entry), LANES);
  if (entry == 0 || index_divide(position_at(entry - 1), LANES) != texel)
    store(texel, texel_at(texel));
}
#endif
