// Each position that the expression gives is counted in its slot or, without COUNTS, the slot keeps
// the highest ordinal of the positions that name it. Either way, the order of the atomics does not
// matter.

// The output, word by word.
layout(std430, binding = 0) buffer Slots { uint slots[]; };

void main() {
  int quad = invocation_number();
  if (quad > (u_count - 1) >> 2) return;
  uint positions[4];
  expression(quad * 4, positions);
  for (int i = 0; i < 4; i++) {
    uint slot = positions[i] - uint(u_first_slot);
    if (quad * 4 + i >= u_count || slot >= uint(u_slot_count)) continue;
#if COUNTS
    atomicAdd(slots[slot], 1u);
#else
    atomicMax(slots[slot], uint(quad * 4 + i + 1));
#endif
  }
}
