// The error function and its complement in float32.
// Each polynomial is a minimax fit of the result's error over the range that its comment gives.

float erf_f32(float x) {
  // erf(x) / x - 1 for |x| <= 1.
  float s = x * x;
  float series = mad_f32(7.806903e-05, s, -0.0007997853);
  series = mad_f32(series, s, 0.005187162);
  series = mad_f32(series, s, -0.026853347);
  series = mad_f32(series, s, 0.11283579);
  series = mad_f32(series, s, -0.37612626);
  series = mad_f32(series, s, 0.12837917);

  // The factor keeps the smaller term from being flushed.
  float lifted = multiply_f32(x, 16.0);
  float near_zero = multiply_f32(ordered_mad_f32(series, lifted, lifted), 0.0625);

  // log2 erfc(1 + t) for t from 0 to 3. From there on the result rounds to 1.
  float t = add_f32(min(abs(x), 4.0), -1.0);
  float tail = mad_f32(0.00015909185, t, -0.0020987873);
  tail = mad_f32(tail, t, 0.013339514);
  tail = mad_f32(tail, t, -0.059195682);
  tail = mad_f32(tail, t, -1.2165623);
  tail = mad_f32(tail, t, -3.8072052);
  tail = mad_f32(tail, t, -2.668417);
  ScaledFloat32 rest = exp2_scaled_f32(opaque_f32(tail));
  float near_one = ordered_mad_f32(-rest.value, power_of_two_f32(rest.exponent), 1.0);

  // NaN takes the first form.
  bool far = magnitude_bits_f32(x) - F32_ONE <= F32_INFINITY - F32_ONE;
  return copysign_f32(far ? near_one : near_zero, x);
}

// erfc a = e^(g - a^2) / (1 + 2a), where g stays between 0 and 1/4. So all that is small, rounding
// errors included, can be added up in the exponent.
float erfc_f32(float x) {
  float a = abs_f32(bound_f32(x, 10.1));
  float q = divide_finite_f32(a, add_f32(a, 1.25));

  // g / q for a up to 10.1, from where the result is 0.
  float t = add_f32(q, -0.5);
  float series = mad_f32(0.31989235, t, 0.41298458);
  series = mad_f32(series, t, 0.13756594);
  series = mad_f32(series, t, -0.38216728);
  series = mad_f32(series, t, -0.26480952);
  series = mad_f32(series, t, -0.1603721);
  series = mad_f32(series, t, 0.38343564);
  series = mad_f32(series, t, 0.07624944);
  series = mad_f32(series, t, 0.3170956);
  series = mad_f32(series, t, -0.9733912);
  series = mad_f32(series, t, 0.5052186);

  vec2 squared = exact_product_f32(a, a);
  float divisor = ordered_mad_f32(2.0, a, 1.0);
  float lost = ordered_mad_f32(2.0, a, add_f32(1.0, -divisor));
  float small = ordered_mad_f32(series, q, -(squared.y + lost / divisor));
  ScaledFloat32 power = exp_sum_f32(-squared.x, small);
  float result = scale_f32(divide_finite_f32(power.value, divisor), power.exponent);
  return select_f32(is_negative_f32(x), add_f32(2.0, -result), result);
}
