// What every form of reduction shares: partial results and how two combine.

struct Partial {
  VALUE value;
#if GIVES_INDEX
  int index;
#endif
};

#if GIVES_INDEX
// As in NumPy, NaN beats every number, and the first of equals wins.
Partial combine(Partial a, Partial b) {
  bool a_is_nan = NOT_EQUAL(a.value, a.value);
  bool b_is_nan = NOT_EQUAL(b.value, b.value);
  bool a_wins = COMBINE(a.value, b.value) || (a_is_nan && !b_is_nan);
  bool b_wins = COMBINE(b.value, a.value) || (b_is_nan && !a_is_nan);
  bool take_b = b_wins || (!a_wins && b.index < a.index);
  return Partial(take_b ? b.value : a.value, take_b ? b.index : a.index);
}

#define OUTPUT_BITS uvec2
OUTPUT_BITS partial_bits(Partial partial) { return uvec2(uint(partial.index), 0u); }
#else
Partial combine(Partial a, Partial b) { return Partial(COMBINE(a.value, b.value)); }

#define OUTPUT_BITS BITS
OUTPUT_BITS partial_bits(Partial partial) { return TO_BITS(partial.value); }
#endif

// The element at `index` along the reduced axis, or the identity if that is out of range.
Partial partial_of(BITS bits, int index) {
  bool exists = uint(index) < uint(u_length);
  VALUE value = FROM_BITS(exists ? bits : PICK(uvec4(params[u_identity]), 0));
#if GIVES_INDEX
  return Partial(value, exists ? index : 0x7fffffff);
#else
  return Partial(value);
#endif
}

Partial empty_partial() { return partial_of(BITS(0u), -1); }

#if WIDTH == 4
// Four aligned elements, of which those in the row that begins at element `start` count.
Partial reduce_quad(int quad, int start) {
  BITS values[4];
  // Past the row's end, reading its last quad again costs nothing and needs no branch.
  expression(min(quad, (start + u_length - 1) >> 2) * 4, values);
  int index = quad * 4 - start;
  return combine(combine(partial_of(values[0], index), partial_of(values[1], index + 1)),
                 combine(partial_of(values[2], index + 2), partial_of(values[3], index + 3)));
}
#endif
