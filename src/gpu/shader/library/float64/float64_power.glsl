// Powers and roots in float64. pow is e^(y ln |x|), and that product reaches 745, so the logarithm
// needs 64 good bits: it is carried in pairs.

// ln |x| for a regular x, from ln(1 + f) = 2 atanh(s) with s = f / (2 + f).
dvec2 log_pair_f64(double x) {
  dvec2 reduced = reduce_for_log_f64(x);
  dvec2 denominator = exact_sum_f64(2.0lf, reduced.x);
  double reciprocal = reciprocal_f64(denominator.x);
  dvec2 s = dvec2(multiply_f64(reduced.x, reciprocal), 0.0lf);
  dvec2 check = exact_product_f64(s.x, denominator.x);
  s.y = (add_f64(reduced.x, -check.x) - mad_f64(s.x, denominator.y, check.y)) * reciprocal;

  // The first two coefficients are the series' own; the others are a minimax fit for |s| <= 0.172.
  dvec2 squared = multiply_pairs_f64(s, s);
  double tail = mad_f64(0.12013598969084514lf, squared.x, 0.11671847954247834lf);
  tail = mad_f64(tail, squared.x, 0.1333646468692109lf);
  tail = mad_f64(tail, squared.x, 0.15384553018300373lf);
  tail = mad_f64(tail, squared.x, 0.18181818927163076lf);
  tail = mad_f64(tail, squared.x, 0.22222222217069967lf);
  tail = mad_f64(tail, squared.x, 0.28571428571447044lf);
  tail = mad_f64(tail, squared.x, 0.39999999999999974lf);
  tail = ordered_mad_f64(tail, squared.x, mad_f64(0.4lf, squared.y, 3.700743415417188e-17lf));
  double two_thirds = constant_f64(0x3fe55555u, 0x55555555u);
  dvec2 series = exact_sum_f64(two_thirds, tail);
  series = add_pairs_f64(dvec2(2.0lf, 0.0lf), multiply_pairs_f64(series, squared));
  dvec2 whole = reduced.y * dvec2(ln2_high_f64(), F64_LN2_LOW);
  return add_pairs_f64(whole, multiply_pairs_f64(series, s));
}

double pow_f64(double x, double y) {
  dvec2 logarithm = log_pair_f64(x);
  dvec2 t = exact_product_f64(logarithm.x, y);
  ScaledFloat64 power = exp_sum_f64(t.x, ordered_mad_f64(logarithm.y, y, t.y));
  double result = scale_f64(power.value, power.exponent);

  if (!is_regular_f64(x) || exponent_f64(t.x) >= 11) {
    result = exceeds_f64(x, 1.0lf) != is_negative_f64(y) ? infinity_f64() : 0.0lf;
    result = equal_f64(abs_f64(x), 1.0lf) ? 1.0lf : result;
    result = are_ordered_f64(x, y) ? result : nan_f64();
    result = is_zero_f64(y) || equal_f64(x, 1.0lf) ? 1.0lf : result;
  }
  if (is_negative_f64(x)) {
    bool whole = equal_f64(trunc_f64(y), y);
    bool odd = whole && exponent_f64(y) < 53 && (integer_part_f64(y).x & 1u) != 0u;
    result = !whole && is_regular_f64(x) ? nan_f64() : flip_sign_f64(result, uint(odd) << 31);
  }
  return opaque_f64(result);
}

// The operands are scaled by a power of two so that their squares stay in range.
double hypot_f64(double a, double b) {
  int exponent = clamp(max(exponent_f64(a), exponent_f64(b)), -1022, 1022);
  double shrink = power_of_two_f64(-exponent);
  double sum = add_f64(square_f64(multiply_f64(a, shrink)), square_f64(multiply_f64(b, shrink)));
  double root = multiply_f64(sqrt_f64(sum), power_of_two_f64(exponent));
  return isinf_f64(a) || isinf_f64(b) ? infinity_f64() : root;
}

double cbrt_f64(double x) {
  // |x| = m * 8^n with m in [1, 8). The bias keeps the dividend positive.
  Float64Parts parts = split_f64(x);
  int n = ((parts.exponent + 1200) * 21846 >> 16) - 400;
  double m = multiply_f64(significand_f64(parts), power_of_two_f64(parts.exponent - 3 * n));

  // An estimate of 17 bits has an exact cube, and the binomial series corrects it.
  double estimate = double(uintBitsToFloat(floatBitsToUint(exp2(log2(float(m)) / 3.0)) & ~0x7fu));
  double cube = multiply_f64(estimate * estimate, estimate);
  double t = divide_f64(add_f64(m, -cube), cube);
  double series = mad_f64(mad_f64(5.0lf / 81.0lf, t, -1.0lf / 9.0lf), t, 1.0lf / 3.0lf);
  double root = multiply_f64(ordered_mad_f64(series * t, estimate, estimate), power_of_two_f64(n));
  return is_regular_f64(x) ? copysign_f64(root, x) : x;
}
