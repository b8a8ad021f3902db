// The map kernel: output i is the fused expression at i.

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane += WIDTH) {
    BITS values[WIDTH];
    expression(texel * LANES + lane, values);
    for (int i = 0; i < WIDTH; i++) result |= PLACE(values[i], lane + i);
  }
  return result;
}
