// Threefry-2x32-20, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). It
// only adds, rotates and XORs words, so every driver gives the same bits. The rounds are written
// out, because llvmpipe counts the iterations of all loops against one limit.

uvec2 threefry_round(uvec2 x, uint rotation) {
  uint sum = x.x + x.y;
  return uvec2(sum, sum ^ ((x.y << rotation) | (x.y >> (32u - rotation))));
}

uvec2 threefry_four_rounds(uvec2 x, uvec4 rotations) {
  x = threefry_round(threefry_round(x, rotations.x), rotations.y);
  return threefry_round(threefry_round(x, rotations.z), rotations.w);
}

uvec2 threefry_u64(uvec2 counter, uvec2 key) {
  const uvec4 odd = uvec4(13u, 15u, 26u, 6u);
  const uvec4 even = uvec4(17u, 29u, 16u, 24u);
  uvec3 keys = uvec3(key, key.x ^ key.y ^ 0x1bd11bdau);
  uvec2 x = counter + keys.xy;
  x = threefry_four_rounds(x, odd) + keys.yz + uvec2(0u, 1u);
  x = threefry_four_rounds(x, even) + keys.zx + uvec2(0u, 2u);
  x = threefry_four_rounds(x, odd) + keys.xy + uvec2(0u, 3u);
  x = threefry_four_rounds(x, even) + keys.yz + uvec2(0u, 4u);
  return threefry_four_rounds(x, odd) + keys.zx + uvec2(0u, 5u);
}
