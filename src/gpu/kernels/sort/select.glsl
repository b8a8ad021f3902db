// Finds the element of each rank in source 1, a digit of its key at a time from the highest: a pass
// counts the next digit of the elements that have those found so far.
//
// A row of one tile takes all passes at once. Otherwise a kernel begins with the counts of the pass
// before u_first_pass, which are now complete, and adds its own tile's to those of that pass.

#define DIGITS 2048
#define DIGITS_EACH (DIGITS / GROUP_SIZE)

shared uint counts[DIGITS];
shared uvec3 found;  // the digit, and the search's next rank and equals

// Three digits cover a word. The last overlaps the one before by a bit.
int shift_of(int pass) { return max(21 - 11 * (pass % 3), 0); }

uvec2 in_word_of(int pass, uint word) { return pass < 3 ? uvec2(0u, word) : uvec2(word, 0u); }

void count_tile(int pass, uvec2 known) {
  int shift = shift_of(pass);
  uvec2 mask = in_word_of(pass, pass % 3 == 0 ? 0u : ~0u << shift_of(pass - 1));
  if (pass >= 3) mask.y = ~0u;
  for (int quad = first_quad + int(gl_LocalInvocationID.x); quad <= last_quad; quad += GROUP_SIZE) {
    uvec2 keys[4];
    load_keys(quad, keys);
    for (int i = 0; i < 4; i++) {
      uint word = WORDS == 1 || pass < 3 ? keys[i].y : keys[i].x;
      if (is_in_tile(quad, i) && (keys[i] & mask) == known)
        atomicAdd(counts[int(word >> shift) & (DIGITS - 1)], 1u);
    }
  }
}

void narrow(int pass, inout Search search) {
  int digit = int(gl_LocalInvocationID.x) * DIGITS_EACH;
  uint own = 0u, total;
  for (int i = 0; i < DIGITS_EACH; i++) own += counts[digit + i];
  // It wraps in the invocations after the one that has the rank.
  uint rank = search.rank - sum_before(own, total);
  if (rank < own) {
    while (rank >= counts[digit]) rank -= counts[digit++];
    found = uvec3(digit, rank, counts[digit]);
  }
  barrier();
  search = Search(search.key | in_word_of(pass, found.x << shift_of(pass)), found.y, found.z);
}

void main() {
  // The groups that read one tile are neighbours, so that all but one find it in the cache.
  int id = int(gl_LocalInvocationID.x), row = group_number();
  int query = index_peel(row, u_ranks), tile = index_peel(row, u_tiles);
  query = query * u_rows + row;
  locate_tile(row, tile);
  Search search = Search(uvec2(0u), pick_4(fetch1(query >> 2), query), 0u);
  if (u_first_pass > 0) search = load_search(u_earlier_searches_at + 4 * query);

  for (int pass = max(u_first_pass - 1, 0); pass < u_end_pass; pass++) {
    bool is_counted = pass < u_first_pass;
    int counts_at = u_counts_at + (query * 3 * WORDS + pass) * DIGITS;
    for (int digit = id; digit < DIGITS; digit += GROUP_SIZE) {
      counts[digit] = 0u;
      if (is_counted) counts[digit] = work[counts_at + digit];
    }
    barrier();
    if (!is_counted) count_tile(pass, search.key);
    barrier();
    if (is_counted || u_tiles == 1) {
      narrow(pass, search);
    } else {
      for (int digit = id; digit < DIGITS; digit += GROUP_SIZE)
        if (counts[digit] != 0u) atomicAdd(work[counts_at + digit], counts[digit]);
    }
  }

  if (id != 0 || tile != 0) return;
  uvec4 words = uvec4(search.key, search.rank, search.equals);
  for (int i = 0; i < 4; i++) work[u_searches_at + 4 * query + i] = words[i];
  uvec2 bits = bits_of(search.key);
  for (int i = 0; i < WORDS; i++) work[query * WORDS + i] = bits[i + 2 - WORDS];
}
