// Reads a caller's texture into dense storage: CHANNELS elements for each pixel, row by row. Each
// two bits of u_order name a channel.

uniform highp SAMPLER source0;

#define decode_integers(pixel) uvec4(pixel)
#define decode_floats(pixel) floatBitsToUint(pixel)

uvec4 decode_halves(vec4 pixel) {
  return uvec4(to_bits_f16(pixel.r), to_bits_f16(pixel.g), to_bits_f16(pixel.b),
               to_bits_f16(pixel.a));
}

uvec4 decode_normalized(vec4 pixel) { return uvec4(ivec4(round(pixel * float(u_largest)))); }

// texelFetch always linearises sRGB, so the stored numbers are worked out again. Eight bits are far
// coarser than the error of either step.
uvec4 decode_srgb(vec4 pixel) {
  vec3 curved = 1.055 * pow(pixel.rgb, vec3(1.0 / 2.4)) - 0.055;
  vec3 encoded = mix(curved, 12.92 * pixel.rgb, lessThan(pixel.rgb, vec3(0.0031308)));
  return uvec4(round(vec4(encoded, pixel.a) * 255.0));
}

// Samplers differ by up to 0.4% in linearising, so that is done again, exactly, from the stored
// numbers.
float linear_of_srgb(uint stored) {
  float encoded = float(stored) / 255.0;
  return stored <= 10u ? encoded / 12.92 : pow_f32((encoded + 0.055) / 1.055, 2.4);
}

uvec4 decode_linear(vec4 pixel) {
  uvec3 stored = decode_srgb(pixel).rgb;
  return decode_floats(vec4(linear_of_srgb(stored.r), linear_of_srgb(stored.g),
                            linear_of_srgb(stored.b), pixel.a));
}

// The number of pixels whose elements all fall in one texel or, with three channels, that touch it.
#define PIXELS ((LANES + (CHANNELS == 3 ? 4 : 0)) / CHANNELS)

uvec4 texel_at(int texel) {
  int row = texel * LANES;
  int lane = -index_peel(row, CHANNELS);
  int column = index_peel(row, u_columns);
  uvec4 result = uvec4(0u);
  for (int pixel = 0; pixel < PIXELS; pixel++) {
    uvec4 channels = DECODE(texelFetch(source0, ivec2(column, row), 0)) & uint(u_mask);
    for (int channel = 0; channel < CHANNELS; channel++) {
      // A lane outside the texel places nothing.
      result |= PLACE(pick_4(channels, u_order >> 2 * channel), lane);
      lane++;
    }
    column++;
    if (column == u_columns) {
      column = 0;
      row++;
    }
  }
  return result;
}
