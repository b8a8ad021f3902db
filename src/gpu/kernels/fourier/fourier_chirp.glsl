// Bluestein's chirp, exp(-+ pi i * m^2 / n), where the circle has 2n steps. The first u_ahead
// elements count m up from 0. The others count down to 1 at the end, and are zero from u_behind on.

// The square would overflow, so it is built up a bit at a time.
int square_modulo(uint m, uint modulus) {
  uint square = 0u;
  for (int bit = 29 + int(u_zero); bit >= 0; bit--) {
    square = min(2u * square, 2u * square - modulus) + (m >> bit & 1u) * m;
    square = min(square, square - modulus);
  }
  return int(square);
}

BITS element_at(int index) {
  int m = index < u_ahead ? index : u_length - index;
  ivec4 circle = params[u_circle];
  VALUE chirp = root_of_unity(square_modulo(uint(m), uint(circle.z)), circle);
  return TO_BITS(index < u_ahead || m < u_behind ? chirp * VALUE(1, u_sign) : VALUE(0));
}
