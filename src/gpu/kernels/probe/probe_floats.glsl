// What the driver's own float32 operators make of the operands a, b and c in each texel. The
// first texels have two float16 values as well.

uvec4 texel_at(int texel) {
  vec3 operands = uintBitsToFloat(fetch0(texel).xyz);
  float a = operands.x, b = operands.y, c = operands.z;
  vec4 results = vec4(a / b, sqrt(abs(a)), 0.0, 0.0);
  if (texel >= FIRST_SUM) results.xy = vec2(a + b, b * c);
#if HAS_FMA
  precise float fused = fma(a, b, c);
  // A compiler that ignores `precise` would contract the first, and cancel in the second. The
  // product is not fma's own, which a driver that splits fma would share.
  precise float unfused = -a * b - c;
  precise float rounded = (a + c) - a;
  precise float both = unfused + rounded;
  results.zw = vec2(fused, both);
  if (texel < HALF_PAIRS) results.zw = unpackHalf2x16(fetch0(texel).w) * float(2u + hidden_zero);
#endif
  return floatBitsToUint(results);
}
