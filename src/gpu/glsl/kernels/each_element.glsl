// Packs a texel from a kernel that gives one output at a time: `element_at(int index)`.

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane++) result |= PLACE(element_at(texel * LANES + lane), lane);
  return result;
}
