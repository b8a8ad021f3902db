// Joins any number of pieces, whose texels are all in source 0. Each has a texel of source 1: its
// first column in the output, then its offset, row stride and column stride.

ivec4 piece = ivec4(0);
int piece_end = 0;

void find_piece(int column) {
  piece_end = u_row_length;
  for (int low = -1, high = u_count; high - low > 1;) {
    int middle = (low + high) >> 1;
    ivec4 candidate = ivec4(fetch1(middle));
    if (column >= candidate.x) {
      low = middle;
      piece = candidate;
    } else {
      high = middle;
      piece_end = candidate.x;
    }
  }
}

BITS element_at(int index) {
  int column = index_peel(index, u_row_length);
  if (column < piece.x || column >= piece_end) find_piece(column);
  int address = piece.y + index * piece.z + (column - piece.x) * piece.w;
  return PICK(fetch0(index_divide(address, LANES)), address);
}
