// Output i is the element at the position that source 1 holds, from word u_positions_at on, or at
// i if that is negative. With GIVES_KEY_WORD it is word u_word of that element's key.

#if GIVES_KEY_WORD
#define OUTPUT_BITS uint
#else
#define OUTPUT_BITS KEY
#endif

uvec4 key_words(uint key) { return uvec4(key); }
uvec4 key_words(uvec2 key) { return key.xyxy; }
uvec4 key_words(uvec4 key) { return key; }

OUTPUT_BITS collect(int index) {
  int at = u_positions_at + index;
  int position = u_positions_at < 0 ? index : int(pick_4(fetch1(at >> 2), at));
#if GIVES_KEY_WORD
  return pick_4(key_words(key_at(position)), u_word);
#else
  return element_bits(position);
#endif
}

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  for (int lane = 0; lane < LANES; lane++) result |= PLACE(collect(texel * LANES + lane), lane);
  return result;
}
