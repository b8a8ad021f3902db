// Jacobi's method, for a square A. Rotations of pairs of columns gather in V until the columns of
// A V are orthogonal or, if A is Hermitian, until V^H A V is diagonal. That diagonal is kept
// in the notes.

// The spare columns. A rotation keeps 1 less its cosine, since the cosines of small ones would all
// round up to 1, and lengthen the vectors.
#define VECTORS (COLUMNS + 1)
#define VERSINES (2 * COLUMNS + 1)
#define SINES (2 * COLUMNS + 2)

// Convergence is quadratic, and takes about ten sweeps at 32 columns.
const int MAX_SWEEPS = 30;

// The last sweep in which any team of the group rotated.
shared int last_busy_sweep;

// The pairs of a turn are disjoint, and a sweep's turns have every pair once. With an odd number of
// columns, pair 0 is left out.
ivec2 columns_of(int turn, int pair) {
  int circle = (COLUMNS - 1) | 1;
  ivec2 columns = ivec2(turn + pair, turn + circle - pair);
  columns -= circle * ivec2(greaterThanEqual(columns, ivec2(circle)));
  return ivec2(columns.x, pair == 0 ? circle : columns.y);
}

// Scales A to a size near 1, so that squares are in range, and returns the size that it had.
uint prepare() {
  uint size = 0u;
  FOR_SHARE(item, 0, ROWS * COLUMNS) {
    int column = item, row = index_peel(column, ROWS);
#if IS_HERMITIAN
    if (row == column) put(row, row, from_real(real_part(get(row, row))));
    if (row < column) put(row, column, conjugate(get(column, row)));
#endif
    size = max(size, size_of(get(row, column)));
  }
  size = largest_in_team(uvec2(size, 0u)).x;
  FOR_SHARE(item, 0, ROWS * COLUMNS) {
    int column = item, row = index_peel(column, ROWS);
    VALUE value = times_real(get(row, column), POWER_OF_TWO(-exponent_of(size)));
    put(row, column, value);
    put(row, VECTORS + column, from_real(REAL(row == column)));
    if (row == column) put(row, NOTES, value);
  }
  if (gl_LocalInvocationID.x == 0u) last_busy_sweep = -1;
  synchronise();
  return size;
}

// Finds the rotation that makes the pair's Hermitian matrix [a, coupling; ..., b] diagonal.
void choose_rotation(int sweep, int pair, ivec2 columns) {
  REAL epsilon = POWER_OF_TWO(-PRECISION_BITS);
#if IS_HERMITIAN
  REAL a = real_part(get(columns.x, NOTES)), b = real_part(get(columns.y, NOTES));
  VALUE coupling = get(columns.x, columns.y);
  REAL tolerance = epsilon * REAL(0.5);
#else
  REAL a = REAL(0), b = REAL(0);
  VALUE coupling = VALUE(0);
  for (int row = 0; row < ROWS; row++) {
    VALUE x = get(row, columns.x), y = get(row, columns.y);
    a += squared_magnitude(x);
    b += squared_magnitude(y);
    coupling = plus_product(coupling, conjugate(x), y);
  }
  // Above the rounding of that sum.
  REAL tolerance = epsilon * REAL(2);
#endif
  REAL squared = squared_magnitude(coupling), versine = REAL(0);
  VALUE sine = VALUE(0);
  // The second bound ends the work on what is far below the rounding of A, before it underflows.
  if (squared > max(tolerance * tolerance * abs(a * b), POWER_OF_TWO(-4 * PRECISION_BITS - 24))) {
    REAL gap = (b - a) * REAL(0.5);
    REAL divisor = gap + COPYSIGN(SQRT(MAD(gap, gap, squared)), gap);
    VALUE tangent = over_real(coupling, divisor);
    REAL steepness = squared_magnitude(tangent), secant = SQRT(REAL(1) + steepness);
    sine = over_real(tangent, secant);
    versine = REAL_DIVIDE(steepness, MAD(secant, secant, secant));
#if IS_HERMITIAN
    REAL change = REAL_DIVIDE(squared, divisor);
    put(columns.x, NOTES, from_real(a - change));
    put(columns.y, NOTES, from_real(b + change));
#endif
    atomicMax(last_busy_sweep, sweep);
  }
  put(pair, VERSINES, from_real(versine));
  put(pair, SINES, sine);
}

void rotate(int first, int second, REAL versine, VALUE sine) {
  VALUE x = value_at(first), y = value_at(second);
  workspace[first] = TO_BITS(x - plus_product(x * versine, conjugate(sine), y));
  workspace[second] = TO_BITS(y - plus_product(y * versine, -sine, x));
}

void take_turn(int sweep, int turn) {
  int first_pair = COLUMNS & 1, end_pair = (COLUMNS + 1) >> 1;
  FOR_SHARE(pair, first_pair, end_pair) choose_rotation(sweep, pair, columns_of(turn, pair));
  synchronise();
  FOR_SHARE(item, first_pair * ROWS, end_pair * ROWS) {
    int pair = item, row = index_peel(pair, ROWS);
    ivec2 columns = columns_of(turn, pair);
    REAL versine = real_part(get(pair, VERSINES));
    VALUE sine = get(pair, SINES);
    rotate(place_of(row, columns.x), place_of(row, columns.y), versine, sine);
    rotate(place_of(row, VECTORS + columns.x), place_of(row, VECTORS + columns.y), versine, sine);
  }
  synchronise();
#if IS_HERMITIAN
  FOR_SHARE(item, first_pair * ROWS, end_pair * ROWS) {
    int pair = item, column = index_peel(pair, ROWS);
    ivec2 rows = columns_of(turn, pair);
    VALUE sine = conjugate(get(pair, SINES));
    REAL versine = real_part(get(pair, VERSINES));
    rotate(place_of(rows.x, column), place_of(rows.y, column), versine, sine);
    if (size_of(sine) != 0u && (column == rows.x || column == rows.y))
      put(rows.x + rows.y - column, column, VALUE(0));
  }
  synchronise();
#endif
}

REAL column_norm(int column) {
  uint size = 0u;
  for (int row = 0; row < ROWS; row++) size = max(size, size_of(get(row, column)));
  REAL scale = POWER_OF_TWO(-exponent_of(size)), squares = REAL(0);
  for (int row = 0; row < ROWS; row++)
    squares += squared_magnitude(times_real(get(row, column), scale));
  return REAL_MULTIPLY(SQRT(squares), POWER_OF_TWO(exponent_of(size)));
}

// Puts V in A's place and the values in the notes: eigenvalues ascend, and singular values descend.
// If A was not finite, both are NaN.
void sort_results(uint size) {
  bool is_finite = int(size >> SIZE_FRACTION_BITS) <= 2 * EXPONENT_BIAS;
  FOR_SHARE(column, 0, COLUMNS)
    put(column, VERSINES, IS_HERMITIAN != 0 ? get(column, NOTES) : from_real(-column_norm(column)));
  synchronise();
  FOR_SHARE(column, 0, COLUMNS) {
    REAL key = real_part(get(column, VERSINES));
    int rank = 0;
    for (int other = 0; other < COLUMNS; other++) {
      REAL rival = real_part(get(other, VERSINES));
      rank += int(other < column ? LESS_EQUAL(rival, key) : !LESS_EQUAL(key, rival));
    }
    rank = is_finite ? rank : column;
    REAL value = IS_HERMITIAN != 0 ? key : REAL_ABS(key);
    value = REAL_MULTIPLY(value, POWER_OF_TWO(exponent_of(size)));
    put(rank, NOTES, from_real(is_finite ? value : NOT_A_NUMBER()));
    for (int row = 0; row < ROWS; row++)
      put(row, rank, is_finite ? get(row, VECTORS + column) : VALUE(NOT_A_NUMBER()));
  }
}

void factorise() {
  uint size = prepare();
  for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    for (int turn = 0; turn < ((COLUMNS - 1) | 1); turn++) take_turn(sweep, turn);
    // All agree: an invocation that is already in the next sweep can only raise the number.
    if (last_busy_sweep < sweep) break;
  }
  sort_results(size);
}
