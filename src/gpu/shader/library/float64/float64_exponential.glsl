// Exponentials in float64, for which GLSL has no built-ins.

// Adding this to a small double rounds it to an integer, which then is the sum's low word.
const double F64_ROUNDER = 6755399441055744.0lf;

// ln 2 in two parts. The first has 40 bits, so its product with an exponent is exact.
double ln2_high_f64() { return constant_f64(0x3fe62e42u, 0xfefa4000u); }
const double F64_LN2_LOW = -1.7239444525614835e-13lf;

double ln2_f64() { return constant_f64(0x3fe62e42u, 0xfefa39efu); }
double log2_e_f64() { return constant_f64(0x3ff71547u, 0x652b82feu); }

// The number value * 2^exponent, which may lie beyond the range of a double.
struct ScaledFloat64 {
  double value;
  int exponent;
};

// The number (1 + excess) * 2^exponent, with the excess as a pair.
struct Exponential64 {
  dvec2 excess;
  int exponent;
};

// e^r - 1 for a pair r.
dvec2 expm1_reduced_f64(dvec2 r) {
  // (e^r - 1 - r) / r^2: a minimax fit for |r| <= ln 2 / 2.
  double series = mad_f64(2.0891016161022633e-09lf, r.x, 2.5108917682025516e-08lf);
  series = mad_f64(series, r.x, 2.755734104552655e-07lf);
  series = mad_f64(series, r.x, 2.7557244580592272e-06lf);
  series = mad_f64(series, r.x, 2.4801587262644884e-05lf);
  series = mad_f64(series, r.x, 0.00019841269885794365lf);
  series = mad_f64(series, r.x, 0.001388888888890348lf);
  series = mad_f64(series, r.x, 0.008333333333321683lf);
  series = mad_f64(series, r.x, 0.041666666666666664lf);
  series = mad_f64(series, r.x, 0.16666666666666677lf);
  series = mad_f64(series, r.x, 0.5lf);
  return dvec2(r.x, ordered_mad_f64(series, r.x * r.x, mad_f64(r.y, r.x, r.y)));
}

// e^(x + small) for |x| up to 4096, without rounding the sum.
Exponential64 exponential_f64(double x, double small) {
  double rounded = ordered_mad_f64(add_f64(x, small), log2_e_f64(), F64_ROUNDER);
  double n = add_f64(rounded, -F64_ROUNDER);
  double high = ordered_mad_f64(n, -ln2_high_f64(), x);
  dvec2 r = exact_sum_f64(high, ordered_mad_f64(n, -F64_LN2_LOW, small));
  return Exponential64(expm1_reduced_f64(r), int(unpackDouble2x32(rounded).x));
}

// All but the last rounding add up to well under half an ULP, so a power that a double can hold
// comes out exactly.
ScaledFloat64 exp_sum_f64(double x, double small) {
  Exponential64 power = exponential_f64(x, small);
  dvec2 sum = exact_sum_f64(1.0lf, power.excess.x);
  return ScaledFloat64(add_f64(sum.x, add_f64(sum.y, power.excess.y)), power.exponent);
}

// e^x for any x. Beyond the bound, its product with every double overflows or vanishes.
ScaledFloat64 exp_scaled_f64(double x) { return exp_sum_f64(bound_f64(x, 2048.0lf), -0.0lf); }

double exp_f64(double x) {
  ScaledFloat64 power = exp_scaled_f64(x);
  return scale_f64(power.value, power.exponent);
}

double exp2_f64(double x) {
  double bounded = bound_f64(x, 2048.0lf);
  double rounded = add_f64(bounded, F64_ROUNDER);
  double f = add_f64(bounded, -add_f64(rounded, -F64_ROUNDER));
  dvec2 excess = expm1_reduced_f64(dvec2(multiply_f64(f, ln2_f64()), 0.0lf));
  return scale_f64(add_f64(1.0lf, add_f64(excess.x, excess.y)), int(unpackDouble2x32(rounded).x));
}

double expm1_f64(double x) {
  // Beyond these bounds the result is -1 or overflows.
  Exponential64 power = exponential_f64(clamp(x, -64.0lf, 710.0lf), -0.0lf);

  // 2^n excess + (2^n - 1), halved because n reaches 1024.
  double scale = power_of_two_f64(power.exponent - 1);
  double halved = ordered_mad_f64(scale, power.excess.x, add_f64(scale, -0.5lf));
  return unless_tiny_f64(x, multiply_f64(ordered_mad_f64(scale, power.excess.y, halved), 2.0lf));
}
