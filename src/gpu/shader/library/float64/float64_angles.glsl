// The inverse trigonometric functions in float64.
// Each polynomial is a minimax fit of the relative error over the range that its comment gives.

// quarter_turns * pi/2 + angle, for 0, 1 or 2 quarter turns.
double add_quarter_turns_f64(double quarter_turns, double angle) {
  double small_terms = ordered_mad_f64(quarter_turns, half_pi_f64().y, angle);
  return ordered_mad_f64(quarter_turns, half_pi_f64().x, small_terms);
}

// asin |x| up to 1/2, and beyond it acos |x|, which is 2 asin(sqrt((1 - |x|) / 2)).
double asin_reduced_f64(double x) {
  bool beyond = exceeds_f64(x, 0.5lf);
  double s = beyond ? ordered_mad_f64(abs(x), -0.5lf, 0.5lf) : x * x;
  double r = beyond ? 2.0lf * sqrt_f64(s) : abs(x);

  // (asin(r) / r - 1) / r^2 for r^2 <= 1/4.
  double series = mad_f64(0.03262586154440168lf, s, -0.020994454680032148lf);
  series = mad_f64(series, s, 0.0217040371975161lf);
  series = mad_f64(series, s, 0.0037078830079894376lf);
  series = mad_f64(series, s, 0.010779840048683152lf);
  series = mad_f64(series, s, 0.011398990582234503lf);
  series = mad_f64(series, s, 0.01398081027793357lf);
  series = mad_f64(series, s, 0.017351612941728625lf);
  series = mad_f64(series, s, 0.02237221493087393lf);
  series = mad_f64(series, s, 0.03038194271004271lf);
  series = mad_f64(series, s, 0.04464285717455749lf);
  series = mad_f64(series, s, 0.07499999999970869lf);
  series = mad_f64(series, s, 0.1666666666666676lf);
  return ordered_mad_f64(series * s, r, r);
}

double asin_f64(double x) {
  double angle = asin_reduced_f64(x);
  angle = exceeds_f64(x, 0.5lf) ? add_quarter_turns_f64(1.0lf, -angle) : angle;
  return unless_tiny_f64(x, copysign_f64(angle, x));
}

double acos_f64(double x) {
  double angle = copysign_f64(asin_reduced_f64(x), x);
  bool beyond = exceeds_f64(x, 0.5lf);
  double quarter_turns = !beyond ? 1.0lf : is_negative_f64(x) ? 2.0lf : 0.0lf;
  return add_quarter_turns_f64(quarter_turns, beyond ? angle : -angle);
}

// atan r for r from 0 to 1.
double atan_reduced_f64(double r) {
  // (atan(r) / r - 1) / r^2.
  double s = r * r;
  double series = mad_f64(1.3229697158403248e-05lf, s, -0.00015220820145876547lf);
  series = mad_f64(series, s, 0.0008315464927069981lf);
  series = mad_f64(series, s, -0.002885573948718852lf);
  series = mad_f64(series, s, 0.007197819103340989lf);
  series = mad_f64(series, s, -0.013902487052195552lf);
  series = mad_f64(series, s, 0.021986982634739437lf);
  series = mad_f64(series, s, -0.029905670261933907lf);
  series = mad_f64(series, s, 0.036643111648207535lf);
  series = mad_f64(series, s, -0.04219241248383678lf);
  series = mad_f64(series, s, 0.04722347506652271lf);
  series = mad_f64(series, s, -0.052535265456983lf);
  series = mad_f64(series, s, 0.058805297607657lf);
  series = mad_f64(series, s, -0.06666404416686465lf);
  series = mad_f64(series, s, 0.07692279888306958lf);
  series = mad_f64(series, s, -0.09090907007768582lf);
  series = mad_f64(series, s, 0.1111111100734175lf);
  series = mad_f64(series, s, -0.1428571428258813lf);
  series = mad_f64(series, s, 0.1999999999995175lf);
  series = mad_f64(series, s, -0.3333333333333307lf);
  return ordered_mad_f64(series * s, r, r);
}

double atan2_f64(double y, double x) {
  bool steep = exceeds_f64(y, x);
  double smaller = abs_f64(steep ? x : y);
  double larger = abs_f64(steep ? y : x);

  // The significands are divided, since a division that flushed subnormals would give NaN.
  Float64Parts top = split_f64(smaller);
  Float64Parts bottom = split_f64(larger);
  double ratio = divide_f64(significand_f64(top), significand_f64(bottom));
  ratio = scale_f64(ratio, top.exponent - bottom.exponent);
  ratio = isinf_f64(smaller) ? 1.0lf : is_zero_f64(smaller) || isinf_f64(larger) ? 0.0lf : ratio;

  double angle = atan_reduced_f64(ratio);
  bool behind = is_negative_f64(x);
  double quarter_turns = steep ? 1.0lf : behind ? 2.0lf : 0.0lf;
  angle = add_quarter_turns_f64(quarter_turns, steep != behind ? -angle : angle);
  return isnan_f64(larger) ? larger : copysign_f64(angle, y);
}

double atan_f64(double x) {
  bool steep = exceeds_f64(x, 1.0lf);
  double angle = atan_reduced_f64(steep ? reciprocal_f64(abs_f64(x)) : abs_f64(x));
  return unless_tiny_f64(x, copysign_f64(steep ? add_quarter_turns_f64(1.0lf, -angle) : angle, x));
}
