// What the two kernels of a radix pass share. Each row is cut into u_tiles tiles of u_rounds words
// an invocation, and a group takes one tile.

#define DIGITS 256

int row, tile, tile_start, tile_length;

void locate_tile() {
  row = group_number();
  tile = index_peel(row, u_tiles);
  int column = tile * u_rounds * GROUP_SIZE;
  tile_start = row * u_length + column;
  tile_length = min(u_rounds * GROUP_SIZE, u_length - column);
}

int count_index(int digit, int of_tile) { return (row * DIGITS + digit) * u_pitch + of_tile; }

int digit_of(uint word) { return int(key_of(word) >> u_digit_shift) & (DIGITS - 1); }
