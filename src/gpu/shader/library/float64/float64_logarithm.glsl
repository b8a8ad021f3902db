// Logarithms in float64, from ln(1 + f) = 2 atanh(s) with s = f / (2 + f).

// A regular |x| as m * 2^n with m near [sqrt(1/2), sqrt(2)): gives m - 1, which is exact, and n.
dvec2 reduce_for_log_f64(double x) {
  Float64Parts parts = split_f64(x);
  bool halved = parts.significand.y > 0x16a09eu;
  double m = multiply_f64(significand_f64(parts), halved ? 0.5lf : 1.0lf);
  return dvec2(add_f64(m, -1.0lf), double(parts.exponent + int(halved)));
}

// ln(1 + f) - f, for f from -0.293 to 0.414.
double log_tail_f64(double f) {
  double s = divide_f64(f, add_f64(2.0lf, f));

  // (2 atanh(s) / s - 2) / s^2: a minimax fit for |s| <= 0.172.
  double squared = s * s;
  double series = mad_f64(0.14798990000940512lf, squared, 0.15313766604676782lf);
  series = mad_f64(series, squared, 0.18183574589918958lf);
  series = mad_f64(series, squared, 0.2222219839319285lf);
  series = mad_f64(series, squared, 0.28571428743951105lf);
  series = mad_f64(series, squared, 0.3999999999940865lf);
  series = mad_f64(series, squared, 0.6666666666666735lf);
  return multiply_f64(s, ordered_mad_f64(series, squared, -f));
}

// `result` where x is positive and finite, and elsewhere the logarithm of x to any base.
double finish_log_f64(double x, double result) {
  result = is_negative_f64(x) ? nan_f64() : isfinite_f64(x) ? result : x;
  return is_zero_f64(x) ? negative_f64(infinity_f64()) : result;
}

// ln(1 + f) + n ln 2 + small.
double log_reduced_f64(double f, double n, double small) {
  double small_terms = add_f64(log_tail_f64(f), mad_f64(n, F64_LN2_LOW, small));
  return ordered_mad_f64(n, ln2_high_f64(), add_f64(f, small_terms));
}

double log_f64(double x) {
  dvec2 reduced = reduce_for_log_f64(x);
  return finish_log_f64(x, log_reduced_f64(reduced.x, reduced.y, -0.0lf));
}

// The logarithm to the base in which e has the logarithm `of_e`, a pair, and 2 has `of_two`, whose
// first part is short enough to multiply exactly.
double log_to_base_f64(double x, dvec2 of_e, dvec2 of_two) {
  dvec2 reduced = reduce_for_log_f64(x);
  double f = reduced.x;
  double small_terms = mad_f64(f, of_e.y, reduced.y * of_two.y);
  small_terms = ordered_mad_f64(log_tail_f64(f), of_e.x, small_terms);
  double fraction = ordered_mad_f64(f, of_e.x, small_terms);
  return finish_log_f64(x, ordered_mad_f64(reduced.y, of_two.x, fraction));
}

double log2_f64(double x) {
  return log_to_base_f64(x, dvec2(log2_e_f64(), 2.0355273740931033e-17lf), dvec2(1.0lf, 0.0lf));
}

double log10_f64(double x) {
  dvec2 of_e = dvec2(constant_f64(0x3fdbcb7bu, 0x1526e50eu), 1.098319650216765e-17lf);
  dvec2 of_two = dvec2(constant_f64(0x3fd34413u, 0x509f8000u), -8.532344317057107e-14lf);
  return log_to_base_f64(x, of_e, of_two);
}

// ln(1 + x) + doublings * ln 2 for a pair x. What rounding takes from 1 + x comes back through the
// derivative.
double log1p_pair_f64(dvec2 x, double doublings) {
  double sum = add_f64(1.0lf, x.x);
  double lost = add_f64(x.x, -add_f64(sum, -1.0lf)) + x.y;
  dvec2 reduced = reduce_for_log_f64(sum);
  return finish_log_f64(sum, log_reduced_f64(reduced.x, reduced.y + doublings, lost / sum));
}

double log1p_scaled_f64(double x, double doublings) {
  return log1p_pair_f64(dvec2(x, 0.0lf), doublings);
}

double log1p_f64(double x) { return unless_tiny_f64(x, log1p_scaled_f64(x, -0.0lf)); }

double logaddexp_f64(double a, double b) {
  bool ordered = greater_equal_f64(a, b);
  double larger = ordered ? a : b;
  dvec2 gap = exact_unordered_sum_f64(ordered ? b : a, -larger);
  ScaledFloat64 ratio = exp_sum_f64(gap.x, gap.y);

  // The gap between equal infinities is NaN, which also fails this test.
  bool near = exponent_f64(gap.x) < 10;

  // Tiny terms are added at a larger scale, where neither is flushed and log1p changes nothing.
  int lift = near && ratio.exponent < -900 && exponent_f64(larger) < 0 ? 128 : 0;
  double excess = log1p_f64(near ? scale_f64(ratio.value, ratio.exponent + lift) : 0.0lf);
  double sum = add_f64(multiply_f64(larger, power_of_two_f64(lift)), excess);
  return are_ordered_f64(a, b) ? multiply_f64(sum, power_of_two_f64(-lift)) : nan_f64();
}
