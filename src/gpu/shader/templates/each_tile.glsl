// Runs a portable kernel whose input is transposed. The output counts as u_rows rows of
// u_row_length elements, and a texel belongs to the row that it begins in. A group takes a tile:
// neighbouring invocations compute down its columns, in the input's memory order, and store along
// its rows.

shared uvec4 made[GROUP_SIZE];

int first_texel_of(int row) {
  return int((uint(row * u_row_length) + uint(LANES - 1)) / uint(LANES));
}

// The output's texel at this row and column, or -1 if there is none.
int texel_of(int row, int column) {
  int texel = first_texel_of(row) + column;
  return row < u_rows && texel < min(first_texel_of(row + 1), u_end_texel) ? texel : -1;
}

// Swizzled, since a column would otherwise lie in one shared-memory bank.
int slot_of(int row, int column) {
  int slot = column << u_height_shift | row;
  return u_height_shift >= 3 ? slot ^ (column & 7) : slot;
}

void main() {
  int id = int(gl_LocalInvocationID.x), width = GROUP_SIZE >> u_height_shift;
  int top = group_number();
  int left = index_peel(top, u_tile_columns) * width;
  top <<= u_height_shift;

  ivec2 down = texel_position(id, u_height_shift);
  int texel = texel_of(top + down.x, left + down.y);
  if (texel >= 0) made[slot_of(down.x, down.y)] = texel_at(texel);
  barrier();
  ivec2 across = texel_position(id, findLSB(width));
  texel = texel_of(top + across.y, left + across.x);
  if (texel >= 0) store(texel, made[slot_of(across.y, across.x)]);
}
