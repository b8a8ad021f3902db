// Splits each row around the element that its search found: the positions of lower elements, then
// of equal ones, then of higher ones, each in their order. The first u_kept are stored.
//
// Without u_stores it only counts the lower and the equal ones in each tile, for the later tiles.

// One for a lower element, and one in the high half for an equal one.
uint flags_of(uvec2 key, uvec2 pivot) {
  return key == pivot ? 0x10000u : uint(key_less_2(key, pivot));
}

uvec2 halves(uint flags) { return uvec2(flags & 0xffffu, flags >> 16); }

uvec4 load_flags(int quad, uvec2 pivot) {
  uvec2 keys[4];
  uvec4 flags;
  load_keys(quad, keys);
  for (int i = 0; i < 4; i++) flags[i] = is_in_tile(quad, i) ? flags_of(keys[i], pivot) : 0u;
  return flags;
}

uint sum_of(uvec4 flags) { return flags.x + flags.y + flags.z + flags.w; }

shared uint lower_count, equal_count;

void main() {
  int id = int(gl_LocalInvocationID.x), row = group_number(), tile = index_peel(row, u_tiles);
  int counts_at = u_counts_at + 2 * row * u_tiles;
  locate_tile(row, tile);
  Search search = load_search(u_searches_at + 4 * row);
  if (id == 0) lower_count = equal_count = 0u;
  barrier();
  uvec2 own = uvec2(0u);
  if (u_stores == 0) {
    for (int quad = first_quad + id; quad <= last_quad; quad += GROUP_SIZE)
      own += halves(sum_of(load_flags(quad, search.key)));
  } else {
    for (int earlier = id; earlier < tile; earlier += GROUP_SIZE)
      own += uvec2(work[counts_at + 2 * earlier], work[counts_at + 2 * earlier + 1]);
  }
  if (own.x != 0u) atomicAdd(lower_count, own.x);
  if (own.y != 0u) atomicAdd(equal_count, own.y);
  barrier();
  uvec2 passed = uvec2(lower_count, equal_count);
  if (u_stores == 0 && id < 2) work[counts_at + 2 * tile + id] = passed[id];

  uint all_lower = pick_4(fetch1(row >> 2), row) - search.rank;
  for (int first = first_quad; u_stores != 0 && first <= last_quad; first += GROUP_SIZE) {
    int quad = first + id;
    uvec4 flags = load_flags(quad, search.key);
    uint total;
    uvec2 before = passed + halves(sum_before(sum_of(flags), total));
    passed += halves(total);
    for (int i = 0; i < 4; i++) {
      uint position = uint(quad) * 4u + uint(i);
      uint higher_before = position - uint(row * u_length) - before.x - before.y;
      uint place = flags[i] == 1u   ? before.x
                   : flags[i] != 0u ? all_lower + before.y
                                    : all_lower + search.equals + higher_before;
      if (is_in_tile(quad, i) && place < uint(u_kept)) work[row * u_kept + int(place)] = position;
      before += halves(flags[i]);
    }
  }
}
