// Packs a texel from a kernel that gives one output at a time: `element_at(int index)`.

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  // u_zero keeps the loop rolled: these kernels are long, and compile time follows length.
  for (int lane = 0; lane < LANES + int(u_zero); lane++)
    result |= PLACE(element_at(texel * LANES + lane), lane);
  return result;
}
