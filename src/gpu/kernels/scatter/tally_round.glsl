// Rounds the sums of source 0, which are those of the slots from u_first_slot on.

#if VALUE_WORDS == 1
uint element_at(int index) {
  uvec4 slot = fetch0(index - u_first_slot);
  return from_fixed(uvec4(slot.xyz, int(slot.z) >> 31), int(slot.w)).x;
}
#else
uvec2 element_at(int index) {
  int at = 5 * (index - u_first_slot);
  uvec4 first = fetch0(at >> 2), second = fetch0((at >> 2) + 1);
  return from_fixed(words_from(first, second, at), int(pick_4(second, at)));
}
#endif
