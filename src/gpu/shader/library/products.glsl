// The step of a matrix product, on bits: total + factor * values, for each element of a texel.
// Compilers may fuse and regroup these, as a BLAS does.

uvec4 multiply_add_u32(uint factor, uvec4 values, uvec4 total) { return total + factor * values; }

uvec4 multiply_add_i32(uint factor, uvec4 values, uvec4 total) {
  return multiply_add_u32(factor, values, total);
}

uvec4 multiply_add_u64(uvec2 factor, uvec4 values, uvec4 total) {
  return uvec4(add_u64(total.xy, multiply_u64(factor, values.xy)),
               add_u64(total.zw, multiply_u64(factor, values.zw)));
}

uvec4 multiply_add_i64(uvec2 factor, uvec4 values, uvec4 total) {
  return multiply_add_u64(factor, values, total);
}

uvec4 multiply_add_f64(uvec2 factor, uvec4 values, uvec4 total) {
  dvec2 sums = from_bits_c128(total) + from_bits_f64(factor) * from_bits_c128(values);
  return uvec4(unpackDouble2x32(sums.x), unpackDouble2x32(sums.y));
}

uvec4 multiply_add_c64(uvec2 factor, uvec4 values, uvec4 total) {
  vec2 a = uintBitsToFloat(factor);
  vec4 b = uintBitsToFloat(values), sums = uintBitsToFloat(total) + a.x * b;
  return floatBitsToUint(sums + vec4(-a.y, a.y, -a.y, a.y) * b.yxwz);
}

uvec4 multiply_add_c128(uvec4 factor, uvec4 values, uvec4 total) {
  dvec2 a = from_bits_c128(factor), b = from_bits_c128(values);
  dvec2 sums = from_bits_c128(total) + a.x * b;
  sums += dvec2(-a.y, a.y) * b.yx;
  return uvec4(unpackDouble2x32(sums.x), unpackDouble2x32(sums.y));
}
