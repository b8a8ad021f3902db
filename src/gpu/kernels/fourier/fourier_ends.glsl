// How a pass of the transform reads and writes an element. Arrays are (outer, length, inner), and
// an inverse pass is a forward one between two conjugations.

// A divisor is its value, then its reciprocal.
int quotient_by(int index, ivec4 divisor) { return index_divide_by(index, divisor.x, divisor.y); }
int peel_by(inout int index, ivec4 divisor) { return index_peel_by(index, divisor.x, divisor.y); }

// After each run of gaps.x elements come gaps.w that are not part of the array.
int past_gaps(int address, ivec4 gaps) { return address + quotient_by(address, gaps) * gaps.w; }

#define COMPLEX_SHIFT (1 - IS_DOUBLE)
#define REAL_SHIFT (2 - IS_DOUBLE)
#define ELEMENT_OF(fetch, index) FROM_BITS(PICK(fetch((index) >> COMPLEX_SHIFT), index))

// `place` counts through the last two axes, and `index` along the middle one.
VALUE read_element(int outer, int index, int place) {
  bool given = MAY_BE_SHORT == 0 || index < u_given;
  int address = given ? outer * u_source_block + place : 0;
#if HAS_GAPS
  address = past_gaps(past_gaps(address, params[u_surplus]), params[u_padding]);
#endif
#if REAL_INPUT
  VALUE value = VALUE(REAL_FROM_BITS(REAL_PICK(fetch0(address >> REAL_SHIFT), address)), 0);
#else
  VALUE value = ELEMENT_OF(fetch0, address);
#endif
#if MAY_BE_SHORT
  // Half a spectrum counts twice, except for the frequencies that are their own mirror images.
  if (index == u_unpaired_first || index == u_unpaired_last) value = VALUE(value.x * 0.5, 0);
#endif
#if WEIGHS_INPUT
  value = times(value, ELEMENT_OF(fetch1, index));
#endif
  return given ? value * VALUE(1, u_sign) : VALUE(0);
}

BITS finish_element(VALUE value, int index) {
  value *= real_parameter(params[u_scale]) * VALUE(1, u_sign);
#if WEIGHS_OUTPUT && WEIGHS_INPUT
  value = times(value, ELEMENT_OF(fetch2, index));
#elif WEIGHS_OUTPUT
  value = times(value, ELEMENT_OF(fetch1, index));
#endif
#if REAL_OUTPUT
  return REAL_TO_BITS(value.x);
#else
  return TO_BITS(value);
#endif
}
