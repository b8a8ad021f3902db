// Joins up to SLOTS sources side by side. Each has a row of the table u_pieces: its first column
// in the output, then its offset, row stride and column stride.

uvec4 held_texel;
ivec2 held = ivec2(-1);

BITS element_at(int index) {
  int column = index_peel(index, u_row_length);
  int slot = 0;
  for (int later = 1; later < SLOTS; later++) slot += int(column >= params[u_pieces + later].x);
  ivec4 piece = params[u_pieces + slot];
  int address = piece.y + index * piece.z + (column - piece.x) * piece.w;
  ivec2 wanted = ivec2(slot, index_divide(address, LANES));
  if (wanted != held) held_texel = fetch_from(slot, wanted.y);
  held = wanted;
  return PICK(held_texel, address);
}
