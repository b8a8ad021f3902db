// Runs a portable kernel whose input is transposed, or an image. The output counts as u_rows rows of u_row_length
// elements, and a group takes a tile of them, so that it also reads neighbours together. A texel
// belongs to the row that it begins in.

int first_texel_of(int row) { return int((uint(row * u_row_length) + uint(LANES - 1)) / uint(LANES)); }

void main() {
  // A warp covers four texels of eight rows.
  ivec2 place = texel_position(int(gl_LocalInvocationID.x), 2);
  ivec2 rest = texel_position(place.y, u_height_shift);
  // Groups that run together take a block of tiles. A line of them would read addresses a whole row
  // apart, which may all lie in a few channels of memory.
  ivec2 tile = texel_position(group_number(), u_block_shift);
  int tile_column = index_peel(tile.y, u_tile_columns);
  int tile_row = tile.y << u_block_shift | tile.x;
  int row = (tile_row << u_height_shift) + rest.x;
  int column = tile_column * (GROUP_SIZE >> u_height_shift) + 4 * rest.y + place.x;
  int texel = first_texel_of(row) + column;
  if (row < u_rows && texel < min(first_texel_of(row + 1), u_end_texel))
    store(texel, texel_at(texel));
}
