// Float64 pairs: unevaluated sums of a double in x and a much smaller one in y.

// a + b exactly, where a is 0 or its exponent is at least b's.
dvec2 exact_sum_f64(double a, double b) {
  double sum = add_f64(a, b);
  return dvec2(sum, add_f64(b, add_f64(a, -sum)));
}

// The same for any a and b.
dvec2 exact_unordered_sum_f64(double a, double b) {
  bool ordered = exponent_f64(a) >= exponent_f64(b);
  return exact_sum_f64(ordered ? a : b, ordered ? b : a);
}

// The first 26 bits of x.
double high_half_f64(double x) {
  return packDouble2x32(unpackDouble2x32(x) & uvec2(0xf8000000u, 0xffffffffu));
}

// a * b to 104 bits or more.
dvec2 exact_product_f64(double a, double b) {
  double product = multiply_f64(a, b);
#if HAS_FUSED_FMA_F64
  return dvec2(product, mad_f64(a, b, -product));
#else
  // Dekker's method: only the two low halves round when they multiply.
  dvec2 high = dvec2(high_half_f64(a), high_half_f64(b));
  dvec2 low = dvec2(add_f64(a, -high.x), add_f64(b, -high.y));
  double error = ordered_mad_f64(high.x, high.y, -product);
  error = ordered_mad_f64(high.x, low.y, error);
  error = ordered_mad_f64(low.x, high.y, error);
  return dvec2(product, ordered_mad_f64(low.x, low.y, error));
#endif
}

// a.x and b.x must meet the condition of exact_sum_f64.
dvec2 add_pairs_f64(dvec2 a, dvec2 b) {
  dvec2 sum = exact_sum_f64(a.x, b.x);
  return dvec2(sum.x, sum.y + (a.y + b.y));
}

dvec2 multiply_pairs_f64(dvec2 a, dvec2 b) {
  dvec2 product = exact_product_f64(a.x, b.x);
  return dvec2(product.x, mad_f64(a.x, b.y, mad_f64(a.y, b.x, product.y)));
}
