// Elements within a 16-byte texel. The suffix is the element's size in bytes, and an element's
// number counts modulo the elements in a texel. Selects replace indexing a vector by a variable,
// which some drivers send through memory.

uvec2 pick_8(uvec4 texel, int element) { return choose((element & 1) == 0, texel.xy, texel.zw); }

uint pick_4(uvec4 texel, int element) {
  uvec2 pair = choose((element & 2) == 0, texel.xy, texel.zw);
  return choose((element & 1) == 0, pair.x, pair.y);
}

uint pick_2(uvec4 texel, int element) {
  return pick_4(texel, element >> 1) >> ((element & 1) * 16) & 0xffffu;
}

uint pick_1(uvec4 texel, int element) {
  return pick_4(texel, element >> 2) >> ((element & 3) * 8) & 0xffu;
}

uvec4 pick_16(uvec4 texel, int element) { return texel; }

// The four words from `element` on, of two texels that follow each other.
uvec4 words_from(uvec4 first, uvec4 second, int element) {
  bool skips_two = (element & 2) != 0;
  uvec4 near = choose(skips_two, uvec4(first.zw, second.xy), first);
  uint next = choose(skips_two, second.z, second.x);
  return choose((element & 1) != 0, uvec4(near.yzw, next), near);
}

// A texel that is zero but for one element.

uvec4 place_4(uint bits, int lane) {
  return uvec4(lane == 0 ? bits : 0u, lane == 1 ? bits : 0u, lane == 2 ? bits : 0u,
               lane == 3 ? bits : 0u);
}

uvec4 place_2(uint bits, int lane) { return place_4(bits << ((lane & 1) * 16), lane >> 1); }

uvec4 place_1(uint bits, int lane) { return place_4(bits << ((lane & 3) * 8), lane >> 2); }

uvec4 place_8(uvec2 bits, int lane) {
  return lane == 0 ? uvec4(bits, 0u, 0u) : uvec4(0u, 0u, bits);
}

uvec4 place_16(uvec4 bits, int lane) { return bits; }

// Where a texel lies in a texture that is 1 << shift wide.
ivec2 texel_position(int texel, int shift) {
  return ivec2(texel & ((1 << shift) - 1), texel >> shift);
}

// Where a texel lies in a layered texture with layers of 1 << layer_shift rows.
ivec3 layered_position(int texel, int shift, int layer_shift) {
  ivec2 place = texel_position(texel, shift);
  return ivec3(place.x, texel_position(place.y, layer_shift));
}

// Division of indices, which are never negative: the unsigned form is the faster one.
int index_divide(int index, int divisor) { return int(uint(index) / uint(divisor)); }

// The same in a fifth of the instructions. `reciprocal` is 2^(31 + s) / divisor, rounded up, where
// 2^s is the divisor rounded up to a power of two.
int index_divide_by(int index, int divisor, int reciprocal) {
#if HAS_ES31
  uint high, low;
  umulExtended(uint(index) << 1, uint(reciprocal), high, low);
  return int(high >> uint(findMSB(divisor - 1) + 1));
#else
  return index_divide(index, divisor);
#endif
}

// Returns index % extent and leaves index / extent, to peel coordinates off a flat index.
int index_peel(inout int index, int extent) {
  int quotient = index_divide(index, extent);
  int coordinate = index - quotient * extent;
  index = quotient;
  return coordinate;
}

int index_peel_by(inout int index, int extent, int reciprocal) {
  int whole = index;
  index = index_divide_by(whole, extent, reciprocal);
  return whole - index * extent;
}
