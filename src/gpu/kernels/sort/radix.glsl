// What the two kernels of a radix pass share. Each row is cut into u_tiles tiles of u_rounds words
// an invocation, and a group takes one tile.

#define DIGITS 256

int tile_start, tile_length;
int first_count;  // the counts lie in the order (row, digit, tile)

void locate_tile() {
  int row = group_number();
  int tile = index_peel(row, u_tiles);
  int column = tile * u_rounds * GROUP_SIZE;
  tile_start = row * u_length + column;
  tile_length = min(u_rounds * GROUP_SIZE, u_length - column);
  first_count = row * DIGITS * u_tiles + tile;
}

int count_index(int digit) { return first_count + digit * u_tiles; }

int digit_of(uint word) { return int(key_of(word) >> u_digit_shift) & (DIGITS - 1); }
