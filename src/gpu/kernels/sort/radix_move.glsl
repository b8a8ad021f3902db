// Moves a tile's words to their places for one digit, keeping the order of equal digits. The tile
// is first put in order in shared memory, so that neighbours store to neighbouring addresses.
//
// Source 1 is the scan of the counts, unless a row is one tile. With MOVES_POSITIONS, each word's
// position moves with it, from source 2 to u_positions_at in the output.

// A team of neighbouring invocations ranks one stretch of the tile, a word each in every round.
#define TEAM_SIZE 16
#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define BLOCK 16

// At first a tally for each team and digit, and later the tile. A tally's high half counts the
// earlier rounds' words, and its low half has a bit for each member with that digit in this round.
shared uint slots[GROUP_SIZE * MAX_ROUNDS];
// Each counts the words in this tile, and those in its whole row.
shared uvec2 digit_totals[DIGITS];
shared uvec2 block_totals[DIGITS / BLOCK];
shared int slot_to_output[DIGITS];

int id, team, member;

int index_in_tile(int iteration) { return (team * u_rounds + iteration) * TEAM_SIZE + member; }

// Each digit's tallies become the number of its words in earlier teams.
void total_digits() {
  for (int digit = id; digit < DIGITS; digit += GROUP_SIZE) {
    uint total = 0u, in_row = fetch_word1(count_index(digit, u_tiles - 1));
    for (int other = 0; other < TEAMS; other++) {
      uint count = slots[other * DIGITS + digit] >> 16;
      slots[other * DIGITS + digit] = total;
      total += count;
    }
    digit_totals[digit] = uvec2(total, in_row);
  }
}

void total_blocks() {
  if (id >= DIGITS / BLOCK) return;
  uvec2 total = uvec2(0u);
  for (int i = 0; i < BLOCK; i++) total += digit_totals[id * BLOCK + i];
  block_totals[id] = total;
}

// Each digit's tallies become the slot of each team's first word with that digit.
void place_digits() {
  for (int digit = id; digit < DIGITS; digit += GROUP_SIZE) {
    uint end = fetch_word1(count_index(digit, tile));
    uvec2 start = uvec2(0u);
    for (int i = 0; i < BLOCK; i++) {
      if (i < digit / BLOCK) start += block_totals[i];
      if (i < digit % BLOCK) start += digit_totals[digit - digit % BLOCK + i];
    }
    for (int other = 0; other < TEAMS; other++) slots[other * DIGITS + digit] += start.x;
    uint in_row = start.y + end - digit_totals[digit].x;
    slot_to_output[digit] = row * u_length + (u_tiles == 1 ? 0 : int(in_row - start.x));
  }
}

void main() {
  id = int(gl_LocalInvocationID.x);
  team = id / TEAM_SIZE;
  member = id % TEAM_SIZE;
  locate_tile();
  // The rounds in which this invocation has a word.
  int own_rounds = min(u_rounds, (tile_length - index_in_tile(0) + TEAM_SIZE - 1) >> 4);
  uint words[MAX_ROUNDS], positions[MAX_ROUNDS];
  int ranks[MAX_ROUNDS];
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++) {
    int index = tile_start + index_in_tile(min(iteration, u_rounds - 1));
    words[iteration] = fetch_word0(index);
#if MOVES_POSITIONS
    positions[iteration] = u_is_first != 0 ? uint(index) : fetch_word2(u_positions_at + index);
#endif
  }
  for (int i = 0; i < MAX_ROUNDS; i++) slots[i * GROUP_SIZE + id] = 0u;
  barrier();

  uint own_bit = 1u << member;
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++) {
    if (iteration < u_rounds) {
      int tally = team * DIGITS + digit_of(words[iteration]);
      if (iteration < own_rounds) atomicAdd(slots[tally], own_bit);
      barrier();
      uint seen = slots[tally];
      barrier();
      uint peers = seen & 0xffffu;
      // On ES bitCount() is lowp until a variable holds it, and Mesa then shifts it in 16 bits.
      int all_peers = bitCount(peers);
      int earlier_peers = bitCount(peers & (own_bit - 1u));
      ranks[iteration] = int(seen >> 16) + earlier_peers;
      // Additions commute, so this needs no barrier before the next round's.
      if (iteration < own_rounds && earlier_peers == 0)
        atomicAdd(slots[tally], (uint(all_peers) << 16) - peers);
    }
  }
  barrier();
  total_digits();
  barrier();
  total_blocks();
  barrier();
  place_digits();
  barrier();
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++)
    if (iteration < own_rounds)
      ranks[iteration] += int(slots[team * DIGITS + digit_of(words[iteration])]);
  barrier();
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++)
    if (iteration < own_rounds) slots[ranks[iteration]] = words[iteration];
  barrier();

  int targets[MAX_ROUNDS];
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++) {
    int slot = iteration * GROUP_SIZE + id;
    if (slot < tile_length) {
      uint word = slots[slot];
      targets[iteration] = slot_to_output[digit_of(word)] + slot;
      store_word(targets[iteration], word);
    }
  }
#if MOVES_POSITIONS
  barrier();
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++)
    if (iteration < own_rounds) slots[ranks[iteration]] = positions[iteration];
  barrier();
  for (int iteration = 0; iteration < MAX_ROUNDS; iteration++) {
    int slot = iteration * GROUP_SIZE + id;
    if (slot < tile_length) store_word(u_positions_at + targets[iteration], slots[slot]);
  }
#endif
}
