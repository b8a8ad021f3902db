// Runs a portable kernel whose input is transposed. The output counts as u_rows rows of u_row_length
// elements, and a group takes a tile of them, so that it also reads neighbours together. A texel
// belongs to the row that it begins in.

int first_texel_of(int row) { return int((uint(row * u_row_length) + uint(LANES - 1)) / uint(LANES)); }

void main() {
  // A warp covers four texels of eight rows.
  ivec2 place = texel_position(int(gl_LocalInvocationID.x), 2);
  ivec2 rest = texel_position(place.y, u_height_shift);
  int tile_row = group_number();
  int tile_column = index_peel(tile_row, u_tile_columns);
  int row = (tile_row << u_height_shift) + rest.x;
  int column = tile_column * (GROUP_SIZE >> u_height_shift) + 4 * rest.y + place.x;
  int texel = first_texel_of(row) + column;
  if (row < u_rows && texel < first_texel_of(row + 1)) store(texel, texel_at(texel));
}
