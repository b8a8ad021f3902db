// LU, Cholesky and triangular solves.

// In Crout's order each element is finished in one go, by a sum of products that only reads the
// workspace, which suits a buffer. Otherwise each step updates all the rest, which the whole team
// can share.
#define IN_CROUTS_ORDER (SHARED_ELEMENTS == 0 && IS_SOLO == 0)

// How many products are loaded together, so that their latencies overlap.
#define RUN (IS_SOLO != 0 ? 1 : SHARED_ELEMENTS == 0 && LANES == 4 ? 8 : 4)

#if HELD_ROWS
// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)
#endif

VALUE less_run(VALUE total, int left, int stride, int right, int count) {
  BITS lefts[RUN], rights[RUN];
  for (int i = 0; i < RUN; i++) {
    lefts[i] = workspace[left + min(i, count - 1) * stride];
    rights[i] = workspace[right + min(i, count - 1)];
  }
  for (int i = 0; i < RUN; i++) {
    VALUE factor = IS_CHOLESKY != 0 ? conjugate(FROM_BITS(lefts[i])) : FROM_BITS(lefts[i]);
    total = i < count ? plus_product(total, -factor, FROM_BITS(rights[i])) : total;
  }
  return total;
}

// The element, less the products of `count` values that lie `stride` apart from the place `left`
// on, and those of its own column from row `top` down.
VALUE reduced(int row, int column, int left, int stride, int top, int count) {
  VALUE total = get(row, column);
  int right = place_of(top, column), end = right + count;
  for (; right + RUN <= end; right += RUN, left += RUN * stride)
    total = less_run(total, left, stride, right, RUN);
  if (right < end) total = less_run(total, left, stride, right, end - right);
  return total;
}

#if IS_CHOLESKY
// A pivot that is not positive leaves a zero on the diagonal.
REAL root_of_pivot(int row) {
  REAL pivot = real_part(get(row, row));
  return LESS_EQUAL(pivot, REAL(0)) ? REAL(0) : SQRT(pivot);
}

VALUE finished(int row, int column, VALUE value, REAL root) {
  return column > row ? over_real(value, root) : column == row ? from_real(root) : VALUE(0);
}

#if HELD_ROWS
// A row of U from its diagonal on. The group is one team.
shared BITS newest_row[HELD_ROWS];

// Each member holds the rest of one column. A step moves it up, so that no index is a variable.
void factorise() {
  bool has_column = member < COLUMNS + PIECE;
  BITS rest[HELD_ROWS];
  for (int i = 0; i < HELD_ROWS; i++)
    rest[i] = workspace[place_of(min(i, ROWS - 1), has_column ? member : 0)];
  synchronise();
  for (int row = 0; row < ROWS; row++) {
    if (member == row) put(row, row, FROM_BITS(rest[0]));
    synchronise();
    VALUE value = VALUE(0);
    if (has_column && member >= row)
      value = finished(row, member, FROM_BITS(rest[0]), root_of_pivot(row));
    if (uint(member - row) < uint(HELD_ROWS)) newest_row[member - row] = TO_BITS(conjugate(value));
    synchronise();
    if (has_column) put(row, member, value);
    if (has_column && member > row) {
      for (int i = 1; i < HELD_ROWS; i++)
        rest[i - 1] = TO_BITS(plus_product(FROM_BITS(rest[i]), -FROM_BITS(newest_row[i]), value));
    }
  }
}
#else
void factorise() {
  int end = COLUMNS + PIECE;
  for (int row = 0; row < ROWS; row++) {
    FOR_SHARE(column, row, end) put(row, column, reduced(row, column, place_of(0, row), 1, 0, row));
    synchronise();
    REAL root = root_of_pivot(row);
    synchronise();
    FOR_SHARE(column, 0, end) put(row, column, finished(row, column, get(row, column), root));
    synchronise();
  }
}
#endif
#else
// Takes multiples of a row from those from `top` up to `bottom`, in the columns from `first` on.
// The factors are in the column of that row's number.
void eliminate(int row, int top, int bottom, int first) {
  int end = HELD_ROWS != 0 ? COLUMNS : B_COLUMN + PIECE;
  int shift = IS_SOLO != 0 ? 0 : min(TEAM_SHIFT, findMSB(max(end - first, 1) - 1) + 1);
  int apart = TEAM_SIZE >> shift;
  for (int column = first + (member & ((1 << shift) - 1)); column < end; column += 1 << shift) {
    VALUE taken = get(row, column);
    if (IS_LU != 0 && column == NOTES) continue;
    for (int other = top + (member >> shift); other < bottom; other += RUN * apart) {
      // A store would hold up the loads after it.
      BITS results[RUN];
      for (int i = 0; i < RUN; i++) {
        int at = min(other + i * apart, bottom - 1);
        results[i] = TO_BITS(plus_product(get(at, column), -get(at, row), taken));
      }
      for (int i = 0; i < RUN; i++)
        if (other + i * apart < bottom) put(other + i * apart, column, FROM_BITS(results[i]));
    }
  }
  synchronise();
}

// Solves for B with A's upper triangle, or with its lower one and a diagonal of ones. A barrier
// must come before.
#if HELD_ROWS
// A member holds the rest of one column of B, and needs no barrier. A step moves that up, so that no
// index is a variable. Past the last row it reads the workspace's margin or another column, to no
// effect.
void substitute(bool is_upper) {
  int way = is_upper ? -1 : 1, first = is_upper ? ROWS - 1 : 0;
  FOR_SHARE(column, B_COLUMN, B_COLUMN + PIECE) {
    BITS rest[HELD_ROWS];
    for (int i = 0; i < HELD_ROWS; i++)
      rest[i] = workspace[place_of(first + way * min(i, ROWS - 1), column)];
    for (int done = 0; done < ROWS; done++) {
      int row = first + way * done, diagonal = place_of(row, row);
      VALUE value = is_upper ? DIVIDE(FROM_BITS(rest[0]), value_at(diagonal)) : FROM_BITS(rest[0]);
      put(row, column, value);
      for (int i = 1; i < HELD_ROWS; i++)
        rest[i - 1] = TO_BITS(plus_product(FROM_BITS(rest[i]), -value_at(diagonal + way * i), value));
    }
  }
}
#else
void substitute(bool is_upper) {
  for (int done = 0; done < (PIECE == 0 ? 0 : ROWS); done++) {
    int row = is_upper ? ROWS - 1 - done : done;
    FOR_SHARE(column, B_COLUMN, is_upper ? B_COLUMN + PIECE : 0)
      put(row, column, DIVIDE(get(row, column), get(row, row)));
    synchronise();
    eliminate(row, is_upper ? 0 : row + 1, is_upper ? row : ROWS, B_COLUMN);
  }
}
#endif

#if IS_LU
// Finishes the column from the diagonal down, but for the division, and returns its largest row.
int find_pivot(int column) {
  uvec2 largest = uvec2(0u, ROWS);
  FOR_SHARE(row, column, ROWS) {
    if (IN_CROUTS_ORDER) put(row, column, reduced(row, column, place_of(row, 0), PITCH, 0, column));
    VALUE value = get(row, column);
    if (size_of(value) > largest.x || largest.y == uint(ROWS))
      largest = uvec2(size_of(value), row);
  }
  return int(largest_in_team(largest).y);
}

void swap_rows(int j, int chosen) {
  FOR_SHARE(column, 0, B_COLUMN + PIECE) {
    VALUE rising = get(chosen, column);
    put(chosen, column, get(j, column));
    put(j, column, column == NOTES ? -rising : rising);
  }
}

void factorise() {
  int end = B_COLUMN + PIECE;
  FOR_SHARE(row, 0, ROWS) put(row, NOTES, from_real(REAL(row + 1)));
  for (int j = 0; j < COLUMNS; j++) {
    int chosen = find_pivot(j);
#if IS_SOLO
    // An index that is no constant would take the workspace out of registers.
    for (int row = j + 1; row < ROWS; row++)
      if (row == chosen) swap_rows(j, row);
#else
    if (chosen != j) swap_rows(j, chosen);
#endif
    synchronise();
    VALUE pivot = get(j, j);
    FOR_SHARE(column, j + 1, IN_CROUTS_ORDER ? end : 0) {
      if (column != NOTES) put(j, column, reduced(j, column, place_of(j, 0), PITCH, 0, j));
    }
    FOR_SHARE(row, j + 1, size_of(pivot) == 0u ? 0 : ROWS)
      put(row, j, DIVIDE(get(row, j), pivot));
    synchronise();
    if (!IN_CROUTS_ORDER) eliminate(j, j + 1, ROWS, j + 1);
  }
  if (HELD_ROWS != 0) substitute(false);
  substitute(true);
}
#elif HELD_ROWS
// Each call has constant offsets.
void factorise() {
  if (UNFOLDED(u_is_upper) != 0) substitute(true); else substitute(false);
}
#else
void factorise() { substitute(UNFOLDED(u_is_upper) != 0); }
#endif
#endif
