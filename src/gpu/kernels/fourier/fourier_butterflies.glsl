// Small transforms of the values in `holders`. Callers give the radix as a constant, so that
// loops can unroll and arrays stay in registers. The table u_roots has exp(-2 pi i * j / radix),
// for j from 1 to half the radix: first for 16, then for each odd radix.

// Arrays hold doubles as bits: when NVIDIA's compiler leaves an array of doubles in memory, it
// rounds them to float32. Floats as bits would take it half as long again to compile.
#if IS_DOUBLE
#define KEPT uvec4
#define KEEP TO_BITS
#define RECALL FROM_BITS
#else
#define KEPT VALUE
#define KEEP(value) (value)
#define RECALL(kept) (kept)
#endif

KEPT holders[16];

VALUE held(int i) { return RECALL(holders[i]); }
void hold(int i, VALUE value) { holders[i] = KEEP(value); }

VALUE small_root(int first_row, int j) {
  return FROM_BITS(PICK(uvec4(params[u_roots + first_row + j - 1]), 0));
}

VALUE times_minus_i(VALUE z) { return VALUE(z.y, -z.x); }

void transform_2(int a, int b) {
  VALUE difference = held(a) - held(b);
  hold(a, held(a) + held(b));
  hold(b, difference);
}

void transform_4(int a, int b, int c, int d) {
  VALUE even_sum = held(a) + held(c), even_difference = held(a) - held(c);
  VALUE odd_sum = held(b) + held(d), odd_difference = times_minus_i(held(b) - held(d));
  hold(a, even_sum + odd_sum);
  hold(b, even_difference + odd_difference);
  hold(c, even_sum - odd_sum);
  hold(d, even_difference - odd_difference);
}

// Multiplies the three values after `first` by the 16th root of unity to the powers 2, 4 and 6.
void twiddle_by_eighths(int first) {
  hold(first + 1, times(held(first + 1), small_root(0, 2)));
  hold(first + 2, times_minus_i(held(first + 2)));
  hold(first + 3, times(held(first + 3), small_root(0, 6)));
}

void transform_8() {
  for (int i = 0; i < 4; i++) transform_2(i, i + 4);
  twiddle_by_eighths(4);
  transform_4(0, 1, 2, 3);
  transform_4(4, 5, 6, 7);
}

void transform_16() {
  for (int i = 0; i < 4; i++) transform_4(i, i + 4, i + 8, i + 12);
  for (int i = 1; i < 4; i++) hold(4 + i, times(held(4 + i), small_root(0, i)));
  twiddle_by_eighths(8);
  hold(13, times(held(13), small_root(0, 3)));
  hold(14, times(held(14), small_root(0, 6)));
  hold(15, times(held(15), -small_root(0, 1)));
  for (int i = 0; i < 16; i += 4) transform_4(i, i + 1, i + 2, i + 3);
}

// Mirrored terms share their cosines and sines.
void transform_odd(const int radix) {
  int pairs = radix / 2;
  int first_row = 8 + pairs * (pairs - 1) / 2;
  VALUE first = held(0);
  KEPT sums[8], differences[8];
  for (int j = 1; j <= pairs; j++) {
    sums[j] = KEEP(held(j) + held(radix - j));
    differences[j] = KEEP(times_minus_i(held(radix - j) - held(j)));
    hold(0, held(0) + RECALL(sums[j]));
  }
  for (int k = 1; k <= pairs; k++) {
    VALUE even = first, odd = VALUE(0);
    for (int j = 1; j <= pairs; j++) {
      int phase = j * k % radix;
      VALUE root = phase == 0 ? VALUE(1, 0) : small_root(first_row, min(phase, radix - phase));
      even += root.x * RECALL(sums[j]);
      odd += (phase > pairs ? -root.y : root.y) * RECALL(differences[j]);
    }
    hold(k, even + odd);
    hold(radix - k, even - odd);
  }
}

void transform(const int radix) {
  if (radix == 16) transform_16();
  else if (radix == 8) transform_8();
  else if (radix == 4) transform_4(0, 1, 2, 3);
  else if (radix == 2) transform_2(0, 1);
  // min() keeps the indices in range even where this branch is dead code.
  else transform_odd(min(radix, 15));
}

// Where a transform leaves a frequency: 8 and 16 come out transposed.
int holder_of(int frequency, const int radix) {
  int rows = radix == 8 || radix == 16 ? radix / 4 : 1;
  return frequency % rows * 4 + frequency / rows;
}
