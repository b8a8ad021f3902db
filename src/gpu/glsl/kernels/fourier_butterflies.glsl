// Small transforms of `held`, in registers. Callers give the radix as a constant, so that every
// loop unrolls. The table u_roots has exp(-2 pi i * j / radix), for j from 1 to half the radix.

VALUE held[16];

VALUE small_root(int first_row, int j) {
  return FROM_BITS(PICK(uvec4(params[u_roots + first_row + j - 1]), 0));
}

VALUE times_minus_i(VALUE z) { return VALUE(z.y, -z.x); }

void transform_2(int a, int b) {
  VALUE difference = held[a] - held[b];
  held[a] += held[b];
  held[b] = difference;
}

void transform_4(int a, int b, int c, int d) {
  VALUE even_sum = held[a] + held[c], even_difference = held[a] - held[c];
  VALUE odd_sum = held[b] + held[d], odd_difference = times_minus_i(held[b] - held[d]);
  held[a] = even_sum + odd_sum;
  held[b] = even_difference + odd_difference;
  held[c] = even_sum - odd_sum;
  held[d] = even_difference - odd_difference;
}

void turn_by_sixteenths(int i, int sixteenths) {
  if (sixteenths == 4) held[i] = times_minus_i(held[i]);
  else if (sixteenths == 9) held[i] = times(held[i], -small_root(0, 1));
  else held[i] = times(held[i], small_root(0, sixteenths));
}

void transform_8() {
  for (int i = 0; i < 4; i++) transform_2(i, i + 4);
  for (int i = 1; i < 4; i++) turn_by_sixteenths(4 + i, 2 * i);
  transform_4(0, 1, 2, 3);
  transform_4(4, 5, 6, 7);
}

void transform_16() {
  for (int i = 0; i < 4; i++) transform_4(i, i + 4, i + 8, i + 12);
  for (int i = 1; i < 4; i++)
    for (int j = 1; j < 4; j++) turn_by_sixteenths(4 * j + i, i * j);
  for (int i = 0; i < 16; i += 4) transform_4(i, i + 1, i + 2, i + 3);
}

// Mirrored terms share their cosines and sines.
void transform_odd(const int radix) {
  int pairs = radix / 2;
  int first_row = 8 + pairs * (pairs - 1) / 2;
  VALUE first = held[0], sums[9], differences[9];
  for (int j = 1; j <= pairs; j++) {
    sums[j] = held[j] + held[radix - j];
    differences[j] = times_minus_i(held[radix - j] - held[j]);
    held[0] += sums[j];
  }
  for (int k = 1; k <= pairs; k++) {
    VALUE even = first, odd = VALUE(0);
    for (int j = 1; j <= pairs; j++) {
      int turn = j * k % radix;
      VALUE root = turn == 0 ? VALUE(1, 0) : small_root(first_row, min(turn, radix - turn));
      even += root.x * sums[j];
      odd += (turn > pairs ? -root.y : root.y) * differences[j];
    }
    held[k] = even + odd;
    held[radix - k] = even - odd;
  }
}

void transform(const int radix) {
  if (radix == 16) transform_16();
  else if (radix == 8) transform_8();
  else if (radix == 4) transform_4(0, 1, 2, 3);
  else if (radix == 2) transform_2(0, 1);
  else transform_odd(radix);
}

// Where a transform leaves a frequency: 8 and 16 come out transposed.
int holder_of(int frequency, const int radix) {
  int rows = radix == 8 || radix == 16 ? radix / 4 : 1;
  return frequency % rows * 4 + frequency / rows;
}
