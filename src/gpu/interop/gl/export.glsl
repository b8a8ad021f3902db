// Stores source 0 in a caller's texture, a pixel for each invocation. The texture is bound as an
// integer format with pixels of the same size, so the bytes arrive as they are.

layout(binding = 1) writeonly uniform uimage2D pixels;

void main() {
  int tile_row = group_number();
  int tile_column = index_peel(tile_row, u_tile_columns);
  ivec2 position = ivec2(tile_column * 16, tile_row * (GROUP_SIZE / 16)) +
                   texel_position(int(gl_LocalInvocationID.x), 4);
  if (position.x >= u_columns || position.y >= u_rows) return;
  int pixel = position.y * u_columns + position.x;
  imageStore(pixels, position, PLACE(PICK(fetch0(index_divide(pixel, LANES)), pixel), 0));
}
