// Source 0 is a running count of u_length flags. Each flag that is set stores its position at its
// place among them.

void main() {
  int texel = invocation_number();
  uvec4 counts = fetch0(texel);
  uint earlier = texel == 0 ? 0u : fetch0(texel - 1).w;
  for (int lane = 0; lane < 4; lane++) {
    uint position = uint(texel) * 4u + uint(lane);
    if (position < uint(u_length) && counts[lane] != earlier && earlier < uint(u_total))
      store_word(int(earlier), position);
    earlier = counts[lane];
  }
}
