// Counts each digit in a tile.

shared uint counts[DIGITS];

void main() {
  int id = int(gl_LocalInvocationID.x);
  locate_tile();
  for (int digit = id; digit < DIGITS; digit += GROUP_SIZE) counts[digit] = 0u;
  barrier();
  int last_texel = (tile_start + tile_length - 1) >> 2;
  for (int texel = (tile_start >> 2) + id; texel <= last_texel; texel += GROUP_SIZE) {
    uvec4 words = fetch0(texel);
    for (int lane = 0; lane < 4; lane++) {
      if (uint(texel * 4 + lane - tile_start) < uint(tile_length))
        atomicAdd(counts[digit_of(words[lane])], 1u);
    }
  }
  barrier();
  for (int digit = id; digit < DIGITS; digit += GROUP_SIZE)
    store_word(count_index(digit, tile), counts[digit]);
}
