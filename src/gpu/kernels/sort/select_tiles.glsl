// What the kernels of a selection share. Source 0 has rows of u_length elements, each of WORDS
// words. A row is cut into u_tiles tiles, and a group takes one, four elements an invocation at a
// time.

// The output, word by word: the results, and then what one kernel leaves for the next.
layout(std430, binding = 0) buffer Work { uint work[]; };

// What is known of the element of some rank.
struct Search {
  uvec2 key;    // its digits so far
  uint rank;    // among the elements with those digits
  uint equals;  // how many those are
};

Search load_search(int at) {
  return Search(uvec2(work[at], work[at + 1]), work[at + 2], work[at + 3]);
}

// Keys have their high word second, and NaN's is the highest in either direction. Unlike those of a
// sort they can be turned back into bits, unless both zeros are to have one.
uvec2 key_of(uvec2 bits) {
  uvec2 magnitude = uvec2(bits.x, bits.y & 0x7fffffffu);
  bool is_float = u_infinity != 0;
  if (is_float && key_less_2(uvec2(0u, u_infinity), magnitude))
    return uvec2(WORDS == 1 ? 0u : ~0u, ~0u);
  if (is_float && u_joins_zeros != 0 && magnitude == uvec2(0u)) bits = magnitude;
  uint flip = (is_float && bits.y != magnitude.y ? ~0u : 0u) ^ uint(u_flip);
  uint sign_flip = is_float && bits.y != magnitude.y ? 0u : uint(u_sign_bit);
  return uvec2(WORDS == 1 ? 0u : bits.x ^ flip, bits.y ^ flip ^ sign_flip);
}

uvec2 bits_of(uvec2 key) {
  key ^= uint(u_flip);
  return u_infinity != 0 && key.y < 0x80000000u ? ~key : key ^ uvec2(0u, u_sign_bit);
}

void load_keys(int quad, out uvec2 keys[4]) {
#if WORDS == 1
  uvec4 words = fetch0(quad);
  for (int i = 0; i < 4; i++) keys[i] = key_of(uvec2(0u, words[i]));
#else
  uvec4 low = fetch0(2 * quad), high = fetch0(2 * quad + 1);
  for (int i = 0; i < 4; i++) keys[i] = key_of(pick_8(i < 2 ? low : high, i));
#endif
}

int tile_start, tile_length, first_quad, last_quad;

void locate_tile(int row, int tile) {
  tile_start = row * u_length + tile * u_tile_length;
  tile_length = min(u_tile_length, u_length - tile * u_tile_length);
  first_quad = tile_start >> 2;
  last_quad = (tile_start + tile_length - 1) >> 2;
}

bool is_in_tile(int quad, int i) {
  return uint(quad) * 4u + uint(i - tile_start) < uint(tile_length);
}

shared uint partial_sums[2 * GROUP_SIZE];

// The sum of the earlier invocations' values, and that of all. The whole group must call it.
uint sum_before(uint value, out uint total) {
  int id = int(gl_LocalInvocationID.x), side = 0;
  uint sum = value;
  for (int reach = 1; reach < GROUP_SIZE; reach *= 2) {
    partial_sums[side + id] = sum;
    barrier();
    if (id >= reach) sum += partial_sums[side + id - reach];
    side ^= GROUP_SIZE;
  }
  partial_sums[side + id] = sum;
  barrier();
  total = partial_sums[side + GROUP_SIZE - 1];
  barrier();
  return sum - value;
}
