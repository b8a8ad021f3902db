// Arithmetic that is the same for real and complex VALUEs. REAL is the type of their parts.

#if IS_COMPLEX
VALUE from_real(REAL x) { return VALUE(x, 0); }
REAL real_part(VALUE z) { return z.x; }
VALUE conjugate(VALUE z) { return VALUE(z.x, -z.y); }
REAL squared_magnitude(VALUE z) { return MAD(z.x, z.x, z.y * z.y); }
REAL rough_magnitude(VALUE z) { return REAL_ABS(z.x) + REAL_ABS(z.y); }
VALUE times_real(VALUE z, REAL x) { return VALUE(REAL_MULTIPLY(z.x, x), REAL_MULTIPLY(z.y, x)); }
VALUE over_real(VALUE z, REAL x) { return VALUE(REAL_DIVIDE(z.x, x), REAL_DIVIDE(z.y, x)); }

VALUE plus_product(VALUE total, VALUE a, VALUE b) {
  return VALUE(MAD(-a.y, b.y, MAD(a.x, b.x, total.x)), MAD(a.y, b.x, MAD(a.x, b.y, total.y)));
}
#else
VALUE from_real(REAL x) { return x; }
REAL real_part(VALUE x) { return x; }
VALUE conjugate(VALUE x) { return x; }
REAL squared_magnitude(VALUE x) { return x * x; }
REAL rough_magnitude(VALUE x) { return REAL_ABS(x); }
VALUE times_real(VALUE a, REAL x) { return REAL_MULTIPLY(a, x); }
VALUE over_real(VALUE a, REAL x) { return REAL_DIVIDE(a, x); }
VALUE plus_product(VALUE total, VALUE a, VALUE b) { return MAD(a, b, total); }
#endif

// A value's size is an integer that grows with its magnitude. Only zero has the size 0, and NaN has
// the largest.
#if IS_DOUBLE
const int SIZE_FRACTION_BITS = 20, EXPONENT_BIAS = 1023, PRECISION_BITS = 52;

uint size_of(VALUE x) {
  uvec2 bits = unpackDouble2x32(rough_magnitude(x));
  return max(bits.y & 0x7fffffffu, min(bits.x, 1u));
}
#else
const int SIZE_FRACTION_BITS = 23, EXPONENT_BIAS = 127, PRECISION_BITS = 23;

uint size_of(VALUE x) { return floatBitsToUint(rough_magnitude(x)) & 0x7fffffffu; }
#endif

// The exponent of a value of this size, kept to where 2 to its power has a normal reciprocal.
int exponent_of(uint size) {
  return clamp(int(size >> SIZE_FRACTION_BITS), 1, 2 * EXPONENT_BIAS - 1) - EXPONENT_BIAS;
}
