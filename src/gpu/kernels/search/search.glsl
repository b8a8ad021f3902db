// Output i is the number of the u_length sorted elements that come before the expression at i.
// With u_after_equals, those equal to it count too.

uvec4 texel_at(int texel) {
  BITS values[4];
  expression(texel * 4, values);
  KEY keys[4];
  for (int i = 0; i < 4; i++) keys[i] = key_of(values[i]);
  // The four searches take the same steps, so their fetches overlap.
  ivec4 low = ivec4(0);
  for (int remaining = u_length; remaining > 0; remaining >>= 1) {
    for (int i = 0; i < 4; i++) {
      KEY key = key_at(low[i] + ((remaining - 1) >> 1));
      bool is_before = u_after_equals != 0 ? !KEY_LESS(keys[i], key) : KEY_LESS(key, keys[i]);
      low[i] += is_before ? remaining - (remaining >> 1) : 0;
    }
  }
  return uvec4(low);
}
