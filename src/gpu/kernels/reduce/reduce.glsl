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
#if HAS_KEYS
  bool take_b = either(b.value > a.value, both(b.value == a.value, b.index < a.index));
#else
  bool a_is_nan = NOT_EQUAL(a.value, a.value);
  bool b_is_nan = NOT_EQUAL(b.value, b.value);
  bool a_wins = either(COMBINE(a.value, b.value), both(a_is_nan, !b_is_nan));
  bool b_wins = either(COMBINE(b.value, a.value), both(b_is_nan, !a_is_nan));
  bool take_b = either(b_wins, both(!a_wins, b.index < a.index));
#endif
  return Partial(take_b ? b.value : a.value, choose(take_b, b.index, a.index));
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
  VALUE value = FROM_BITS(choose(exists, bits, PICK(uvec4(params[u_identity]), 0)));
#if GIVES_INDEX
  return Partial(value, choose(exists, index, 0x7fffffff));
#else
  return Partial(value);
#endif
}

Partial empty_partial() { return partial_of(BITS(0u), -1); }

#if HAS_CANDIDATES
// Later passes of argmin and argmax step through the indices that the pass before left in source 0,
// and evaluate the expression at those again. So no pass stores a pair.
Partial candidate(int outer, int step, int inner) {
  // Repeating the last candidate changes nothing, and with no branch the fetches overlap.
  int place = (outer * u_steps + min(step, u_steps - 1)) * u_inner + inner;
  int index = int(pick_8(fetch0(place >> 1), place).x);
  BITS values[1];
  expression((outer * u_length + index) * u_inner + inner, values);
  return partial_of(values[0], index);
}
#elif WIDTH >= 4 && !defined(PARTS)
// Reduces a run of WIDTH elements of the row that begins at element `start`, ignoring those outside
// the row.
Partial reduce_run(int run, int start) {
  int lead = start & u_misalignment;
  BITS values[WIDTH];
  // Past the row's end, reading its last run again costs nothing and needs no branch.
  expression(start - lead + min(run, index_divide(lead + u_length - 1, WIDTH)) * WIDTH, values);
  Partial parts[WIDTH];
  FOR_EACH_VALUE(parts[i] = partial_of(values[i], run * WIDTH - lead + i))
  Partial total = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
#if WIDTH == 8
  total = combine(total, combine(combine(parts[4], parts[5]), combine(parts[6], parts[7])));
#endif
  return total;
}
#endif
