// The error function and its complement in float64.
// Each polynomial is a minimax fit of the result's error over the range that its comment gives.

// erfc a = e^(g - a^2) / (1 + 2a), where g stays between 0 and 1/4. So all that is small, rounding
// errors included, can be added up in the exponent.
double erfc_f64(double x) {
  double a = abs_f64(bound_f64(x, 27.3lf));
  double q = divide_f64(a, add_f64(a, 1.25lf));

  // g / q for a up to 27.3, from where the result is 0.
  double t = add_f64(q, -0.5lf);
  double series = mad_f64(147.24070107685242lf, t, 103.03888074099686lf);
  series = mad_f64(series, t, -211.16803827016665lf);
  series = mad_f64(series, t, -181.57200141975497lf);
  series = mad_f64(series, t, 95.40873770939307lf);
  series = mad_f64(series, t, 116.97236540950055lf);
  series = mad_f64(series, t, -0.8437677234624393lf);
  series = mad_f64(series, t, -22.862174321127902lf);
  series = mad_f64(series, t, -3.4780922730315296lf);
  series = mad_f64(series, t, -5.080203297623033lf);
  series = mad_f64(series, t, -7.656053948616085lf);
  series = mad_f64(series, t, -2.188330044820804lf);
  series = mad_f64(series, t, 2.7937958758798014lf);
  series = mad_f64(series, t, 3.862869565446288lf);
  series = mad_f64(series, t, 2.3807262855009235lf);
  series = mad_f64(series, t, 0.1546141277778874lf);
  series = mad_f64(series, t, -1.288140651604653lf);
  series = mad_f64(series, t, -1.4530772918922634lf);
  series = mad_f64(series, t, -0.6251275099352358lf);
  series = mad_f64(series, t, 0.25187902678211377lf);
  series = mad_f64(series, t, 0.7163462371321504lf);
  series = mad_f64(series, t, 0.46103945009700625lf);
  series = mad_f64(series, t, 0.05905056358969202lf);
  series = mad_f64(series, t, -0.3972775093922175lf);
  series = mad_f64(series, t, -0.2574488679682443lf);
  series = mad_f64(series, t, -0.1591267752544628lf);
  series = mad_f64(series, t, 0.38310993489687045lf);
  series = mad_f64(series, t, 0.07621386998841764lf);
  series = mad_f64(series, t, 0.3171009435245828lf);
  series = mad_f64(series, t, -0.9733909286996508lf);
  series = mad_f64(series, t, 0.5052186131464845lf);

  dvec2 squared = exact_product_f64(a, a);
  double divisor = ordered_mad_f64(2.0lf, a, 1.0lf);
  double lost = ordered_mad_f64(2.0lf, a, add_f64(1.0lf, -divisor));
  double small = ordered_mad_f64(series, q, -(squared.y + lost / divisor));
  ScaledFloat64 power = exp_sum_f64(-squared.x, small);
  double result = scale_f64(divide_f64(power.value, divisor), power.exponent);
  return is_negative_f64(x) ? add_f64(2.0lf, -result) : result;
}

double erf_f64(double x) {
  if (exponent_f64(x) >= 0) {
    return copysign_f64(add_f64(1.0lf, -erfc_f64(abs_f64(x))), x);
  }
  // erf(x) / x - 1 for |x| <= 1.
  double s = x * x;
  double series = mad_f64(-7.590925544143634e-10lf, s, 1.3609192228665902e-08lf);
  series = mad_f64(series, s, -1.6182612319909836e-07lf);
  series = mad_f64(series, s, 1.6444016812730622e-06lf);
  series = mad_f64(series, s, -1.4924458488273309e-05lf);
  series = mad_f64(series, s, 0.00012055280310558783lf);
  series = mad_f64(series, s, -0.0008548325484701011lf);
  series = mad_f64(series, s, 0.005223977596843509lf);
  series = mad_f64(series, s, -0.026866170641984304lf);
  series = mad_f64(series, s, 0.11283791670937164lf);
  series = mad_f64(series, s, -0.3761263890318335lf);
  series = mad_f64(series, s, 0.12837916709551256lf);

  // The factor keeps the smaller term from being flushed.
  double lifted = multiply_f64(x, 16.0lf);
  return copysign_f64(multiply_f64(ordered_mad_f64(series, lifted, lifted), 0.0625lf), x);
}
