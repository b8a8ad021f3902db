// The hyperbolic functions and their inverses in float64.

// cosh |x| and sinh |x| as multiples of 2^exponent, which is 1 wherever they differ.
struct Hyperbolic64 {
  double even;
  double odd;
  int exponent;
};

Hyperbolic64 hyperbolic_f64(double x) {
  double magnitude = abs_f64(x);
  ScaledFloat64 power = exp_scaled_f64(magnitude);
  if (exponent_f64(x) >= 5) {
    return Hyperbolic64(power.value, power.value, power.exponent - 1);
  }
  double rising = multiply_f64(power.value, power_of_two_f64(power.exponent - 1));
  double falling = divide_f64(0.25lf, rising);

  // (sinh(x) / x - 1) / x^2: a minimax fit for |x| <= 1.
  double s = x * x;
  double series = mad_f64(7.776848601936163e-13lf, s, 1.605665296686914e-10lf);
  series = mad_f64(series, s, 2.5052131053800774e-08lf);
  series = mad_f64(series, s, 2.7557319106552897e-06lf);
  series = mad_f64(series, s, 0.0001984126984159367lf);
  series = mad_f64(series, s, 0.008333333333332912lf);
  series = mad_f64(series, s, 0.16666666666666669lf);
  double near_zero = ordered_mad_f64(series * s, magnitude, magnitude);
  double odd = exponent_f64(x) < 0 ? near_zero : add_f64(rising, -falling);
  return Hyperbolic64(add_f64(rising, falling), odd, 0);
}

double sinh_f64(double x) {
  Hyperbolic64 parts = hyperbolic_f64(x);
  return unless_tiny_f64(x, copysign_f64(scale_f64(parts.odd, parts.exponent), x));
}

double cosh_f64(double x) {
  Hyperbolic64 parts = hyperbolic_f64(x);
  return scale_f64(parts.even, parts.exponent);
}

// With t = e^(2|x|) - 1, this is t / (t + 2) or, more exactly where that nears 1, 1 - 2 / (t + 2).
double tanh_f64(double x) {
  double t = expm1_f64(2.0lf * min(abs(x), 20.0lf));
  bool near_one = t > 2.0lf;
  double ratio = divide_f64(near_one ? 2.0lf : t, add_f64(t, 2.0lf));
  return unless_tiny_f64(x, copysign_f64(near_one ? add_f64(1.0lf, -ratio) : ratio, x));
}

// From here on asinh and acosh round as ln 2x does. Their squares would overflow later.
bool is_huge_f64(double x) { return exponent_f64(x) >= 60; }

double asinh_f64(double x) {
  double magnitude = abs_f64(x);
  double s = multiply_f64(x, x);
  double excess = divide_f64(s, add_f64(1.0lf, sqrt_f64(add_f64(s, 1.0lf))));
  bool huge = is_huge_f64(x);
  double result = log1p_scaled_f64(huge ? magnitude : add_f64(magnitude, excess), double(huge));
  return unless_tiny_f64(x, copysign_f64(result, x));
}

double acosh_f64(double x) {
  double t = add_f64(x, -1.0lf);
  double root = sqrt_f64(ordered_mad_f64(t, t, 2.0lf * t));
  bool huge = is_huge_f64(x);
  double result = log1p_scaled_f64(huge ? x : add_f64(t, root), double(huge));
  return greater_equal_f64(x, 1.0lf) ? result : nan_f64();
}

// ln((1 + x) / (1 - x)) / 2.
double atanh_f64(double x) {
  double magnitude = abs_f64(x);
  double excess = divide_f64(multiply_f64(x, x), add_f64(1.0lf, -magnitude));
  double result = multiply_f64(0.5lf, log1p_scaled_f64(2.0lf * add_f64(magnitude, excess), -0.0lf));
  result = exponent_f64(x) < 0 ? result : exceeds_f64(x, 1.0lf) ? nan_f64() : infinity_f64();
  return unless_tiny_f64(x, copysign_f64(result, x));
}
