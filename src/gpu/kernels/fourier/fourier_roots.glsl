// Roots of unity, in the precision of REAL. The angle is folded into the first octant in integers,
// which is exact, so a short Taylor series is good to the last place at any length.

const REAL ONE = REAL(1);

// A real number that the host put at the start of a row of parameters.
REAL real_parameter(ivec4 row) { return REAL_FROM_BITS(REAL_PICK(uvec4(row), 0)); }

VALUE times(VALUE a, VALUE b) { return VALUE(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// The terms in x^2 and x^3, x^4 and x^5...
const VALUE TERM1 = -ONE / VALUE(2, 6), TERM2 = -TERM1 / VALUE(12, 20);
const VALUE TERM3 = -TERM2 / VALUE(30, 42), TERM4 = -TERM3 / VALUE(56, 72);
const VALUE TERM5 = -TERM4 / VALUE(90, 110), TERM6 = -TERM5 / VALUE(132, 156);
const VALUE TERM7 = -TERM6 / VALUE(182, 210), TERM8 = -TERM7 / VALUE(240, 272);

VALUE cosine_and_sine(REAL x) {
  REAL square = x * x;
#if IS_DOUBLE
  VALUE series = (((TERM8 * square + TERM7) * square + TERM6) * square + TERM5) * square + TERM4;
#else
  VALUE series = VALUE(TERM5.x * square + TERM4.x, TERM4.y);
#endif
  series = ((series * square + TERM3) * square + TERM2) * square + TERM1;
  return VALUE(series.x * square + ONE, series.y * square * x + x);
}

// exp(-2 pi i * steps / n), for steps below n / parts. `circle` holds pi / 4n at its start, and n
// in z.
VALUE root_within(const int parts, int steps, ivec4 circle) {
  uint n = uint(circle.z);
  uint of_half = 2u * uint(steps);
  uint of_quarter = 2u * (parts >= 2 ? of_half : min(of_half, 2u * n - of_half));
  uint of_eighth = 2u * (parts >= 4 ? of_quarter : min(of_quarter, 2u * n - of_quarter));
  uint folded = parts >= 8 ? of_eighth : min(of_eighth, 2u * n - of_eighth);
  VALUE root = cosine_and_sine(REAL(folded) * real_parameter(circle));
  root = parts < 8 && of_eighth > n ? root.yx : root;
  return VALUE(parts < 4 && of_quarter > n ? -root.x : root.x,
               parts < 2 && of_half > n ? root.y : -root.y);
}

VALUE root_of_unity(int steps, ivec4 circle) { return root_within(1, steps, circle); }
