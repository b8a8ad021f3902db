// One pass of a tally. Each position that the expression gives makes a term of TERM_WORDS words,
// which atomics combine with those of its slot from FIRST_WORD on. Every way to combine is exact,
// so their order does not matter. The values, if any, are source 0.
//
// With GROUP_WORDS, a group combines u_rounds of its terms in shared memory first.

// The output, word by word.
layout(std430, binding = 0) buffer Slots { uint slots[]; };

#if GROUP_WORDS
shared uint group_slots[GROUP_WORDS];
#endif

// An earlier pass has left the highest of the slot's leading words.
uint lead_of(int slot) { return slots[slot * SLOT_WORDS + SLOT_WORDS - 1]; }

// What a position contributes. Zero changes nothing.

uvec4 term_one(int slot, int index, uvec2 value) { return uvec4(1u, 0u, 0u, 0u); }
uvec4 term_ordinal(int slot, int index, uvec2 value) { return uvec4(index + 1, 0u, 0u, 0u); }
uvec4 term_value(int slot, int index, uvec2 value) { return uvec4(value, 0u, 0u); }
uvec4 term_high_word(int slot, int index, uvec2 value) { return uvec4(value.y, 0u, 0u, 0u); }

uvec4 term_low_word(int slot, int index, uvec2 value) {
  return uvec4(value.y == lead_of(slot) ? value.x : 0u, 0u, 0u, 0u);
}

#ifdef FRACTION_BITS
uvec4 term_scale(int slot, int index, uvec2 value) { return uvec4(scale_of(value), 0u, 0u, 0u); }
uvec4 term_fixed(int slot, int index, uvec2 value) { return to_fixed(value, int(lead_of(slot))); }
#endif

// Returns the carry. Most terms raise no maximum, and a load is cheaper than an atomic: one that is
// out of date is too low, which only costs the atomic.
bool combine_word(bool in_group, int at, uint word) {
  if (word == 0u) return false;
#if GROUP_WORDS
  if (in_group) {
    if (LOOKS_FIRST != 0 && group_slots[at] >= word) return false;
    return ATOMIC(group_slots[at], word) > ~word;
  }
#endif
  if (LOOKS_FIRST != 0 && slots[at] >= word) return false;
  return ATOMIC(slots[at], word) > ~word;
}

void combine(bool in_group, int slot, uvec4 term) {
  int at = in_group ? slot * TERM_WORDS : slot * SLOT_WORDS + FIRST_WORD;
  uint carry = 0u;
  for (int i = 0; i < TERM_WORDS; i++) {
    uint word = term[i] + carry;
    bool overflows = combine_word(in_group, at + i, word);
    carry = uint(CARRIES != 0 && (overflows || word < carry));
  }
}

// Of four elements from `first` on, or the one value that serves all.
void load_values(int first, out uvec2 values[WIDTH]) {
#if VALUE_WORDS == 1
  uvec4 words = u_has_one_value != 0 ? fetch0(0).xxxx : fetch0(first >> 2);
  FOR_EACH_VALUE(values[i] = uvec2(words[i], 0u))
#elif VALUE_WORDS == 2
  uvec4 low = u_has_one_value != 0 ? fetch0(0).xyxy : fetch0(first >> 1);
  uvec4 high = u_has_one_value != 0 ? low : fetch0((first >> 1) + 1);
  FOR_EACH_VALUE(values[i] = pick_8(i < 2 ? low : high, i))
#else
  FOR_EACH_VALUE(values[i] = uvec2(0u))
#endif
}

bool is_slot(uint position) { return position < uint(u_slot_count); }

void take(int run) {
  if (run > index_divide(u_count - 1, WIDTH)) return;
  int first = run * WIDTH;
  uint positions[WIDTH];
  uvec2 values[WIDTH];
  uvec4 terms[WIDTH];
  expression(first, positions);
  load_values(first, values);
  // All terms come before any atomic, so that their loads overlap.
  for (int i = 0; i < WIDTH; i++) {
    positions[i] = choose(i < u_count - first, positions[i] - uint(u_first_slot), ~0u);
    terms[i] = TERM(choose(is_slot(positions[i]), int(positions[i]), 0), first + i, values[i]);
  }
  FOR_EACH_VALUE(if (is_slot(positions[i])) combine(GROUP_WORDS != 0, int(positions[i]), terms[i]))
}

void main() {
#if GROUP_WORDS
  int id = int(gl_LocalInvocationID.x);
  for (int at = id; at < u_slot_count * TERM_WORDS; at += GROUP_SIZE) group_slots[at] = 0u;
  barrier();
  for (int turn = 0; turn < u_rounds; turn++)
    take((group_number() * u_rounds + turn) * GROUP_SIZE + id);
  barrier();
  for (int slot = id; slot < u_slot_count; slot += GROUP_SIZE) {
    uvec4 term = uvec4(0u);
    for (int i = 0; i < TERM_WORDS; i++) term[i] = group_slots[slot * TERM_WORDS + i];
    combine(false, slot, term);
  }
#else
  take(invocation_number());
#endif
}
