// What the driver's own float64 operators make of the operands a and b in each texel. An emulated
// division takes seconds to compile, so each pair of operators is a shader of its own.

uvec4 texel_at(int texel) {
  dvec2 operands = from_bits_c128(fetch0(texel));
  double a = operands.x, b = operands.y;
#if OPERATORS == 0
  return to_bits_c128(dvec2(a + b, a * b));
#else
  precise double residual = fma(a, b, -opaque_f64(a * b));
  double root = sqrt(abs(a));
  return to_bits_c128(dvec2(a / b, (texel & 1) == 0 ? root : residual));
#endif
}
