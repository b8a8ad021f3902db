// Helpers for going through memory in an order that suits the hardware.

// The four words from `element` on, of two texels that follow each other.
uvec4 words_from(uvec4 first, uvec4 second, int element) {
  bool skips_two = (element & 2) != 0;
  uvec4 near = skips_two ? uvec4(first.zw, second.xy) : first;
  uint next = skips_two ? second.z : second.x;
  return (element & 1) != 0 ? uvec4(near.yzw, next) : near;
}

// GPUs keep texels that are above one another in one memory sector. This permutes each run of
// `distance << shift` numbers so that 1 << shift neighbours go to places `distance` apart.
int in_bands(int number, int distance, int shift) {
  int row = number & ((1 << shift) - 1);
  int band = number >> shift;
  int column = index_peel(band, distance);
  return (band << shift | row) * distance + column;
}

// The same for a distance of 1 << row_shift.
int in_even_bands(int number, int row_shift, int shift) {
  ivec2 rest = texel_position(number >> shift, row_shift);
  return ((rest.y << shift | (number & ((1 << shift) - 1))) << row_shift) + rest.x;
}
