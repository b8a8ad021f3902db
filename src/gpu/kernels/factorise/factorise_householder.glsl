// QR by reflections I - tau v v^H, in LAPACK's form: v has a 1 on the diagonal and is stored below
// it, and R's diagonal is real, with the sign that avoids cancellation.

shared BITS partial_sums[GROUP_SIZE];

// The sum over `count` neighbouring members, a power of two. A barrier must come between two calls.
VALUE sum_among(int count, VALUE own) {
  int id = int(gl_LocalInvocationID.x), position = id & (count - 1);
  partial_sums[id] = TO_BITS(own);
  barrier();
  for (int span = count >> 1; span > 0; span >>= 1) {
    if (position < span) {
      own += FROM_BITS(partial_sums[id + span]);
      partial_sums[id] = TO_BITS(own);
    }
    barrier();
  }
  return FROM_BITS(partial_sums[id - position]);
}

// Makes reflection j from column j. The column is scaled first, so that its squares are in range.
void make_reflection(int j) {
  uint tail_size = 0u;
  FOR_SHARE(row, j + 1, ROWS) tail_size = max(tail_size, size_of(get(row, j)));
  tail_size = largest_in_team(uvec2(tail_size, 0u)).x;
  VALUE head = get(j, j);
  bool is_needless = tail_size == 0u && size_of(head - from_real(real_part(head))) == 0u;
  int exponent = exponent_of(max(tail_size, size_of(head)));
  REAL scale = POWER_OF_TWO(-exponent), squares = REAL(0);
  FOR_SHARE(row, j, ROWS) squares += squared_magnitude(times_real(get(row, j), scale));
  REAL norm = SQRT(real_part(sum_among(TEAM_SIZE, from_real(squares))));
  if (!is_needless) {
    REAL opposite = COPYSIGN(norm, real_part(head));
    VALUE lead = times_real(head, scale) + from_real(opposite);
    FOR_SHARE(row, j + 1, ROWS) put(row, j, DIVIDE(times_real(get(row, j), scale), lead));
    if (member == 0) {
      put(j, j, from_real(REAL_MULTIPLY(-opposite, POWER_OF_TWO(exponent))));
      put(j, NOTES, over_real(lead, opposite));
    }
  }
  synchronise();
}

VALUE reflector(int row, int j) { return row == j ? from_real(REAL(1)) : get(row, j); }

// Applies reflection j to the columns from `first` up to `end`. As many members share a column as
// still lets the team take all columns at once.
void reflect_columns(int j, VALUE tau, int first, int end) {
  int shift = max(TEAM_SHIFT - (findMSB(max(end - first, 1) - 1) + 1), 0);
  int sharers = 1 << shift, top = j + (member & (sharers - 1));
  for (; first < end; first += TEAM_SIZE >> shift) {
    int column = first + (member >> shift);
    int bottom = column < end && size_of(tau) != 0u ? ROWS : 0;
    VALUE along = VALUE(0);
    for (int row = top; row < bottom; row += sharers)
      along = plus_product(along, conjugate(reflector(row, j)), get(row, column));
    along = plus_product(VALUE(0), -tau, sum_among(sharers, along));
    for (int row = top; row < bottom; row += sharers)
      put(row, column, plus_product(get(row, column), reflector(row, j), along));
    synchronise();
  }
}

void factorise() {
  int count = min(ROWS, COLUMNS);
  FOR_SHARE(row, 0, ROWS) put(row, NOTES, VALUE(0));
  for (int j = 0; j < count; j++) {
    make_reflection(j);
    reflect_columns(j, conjugate(get(j, NOTES)), j + 1, COLUMNS);
  }
  for (int j = count - 1; j >= 0; j--)
    reflect_columns(j, get(j, NOTES), u_b_column, u_b_column + PIECE);
}
