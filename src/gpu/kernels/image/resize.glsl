// Bilinear resizing of NHWC images. Coordinates are exact fractions, as TpScale describes them.

// A coordinate lies `fraction` of the way from one place in the source to another.
struct Span {
  int lower, upper;
  float fraction;
};

// `scale` is the step, the start, the unit and the last pixel's numerator.
Span span_of(int index, ivec4 scale, int reciprocal, int stride, int inverse_unit) {
  int rest = clamp(index * scale.x + scale.y, 0, scale.w);
  int fraction = index_peel_by(rest, scale.z, reciprocal);
  // A neighbour of no weight is not read, so a NaN there does not spread.
  return Span(rest * stride, (rest + int(fraction > 0)) * stride,
              multiply_f32(float(fraction), intBitsToFloat(inverse_unit)));
}

// A line is a row of the output, counted through all of the images.
Span rows_of(int line) {
  int image = line;
  int row = index_peel_by(image, u_rows, u_per_row), start = image * u_image_stride;
  Span span = span_of(row, params[u_scales], u_per_row_unit, u_row_stride, u_inverse_row_unit);
  return Span(span.lower + start, span.upper + start, span.fraction);
}

Span columns_of(int column) {
  return span_of(column, params[u_scales + 1], u_per_column_unit, u_channels,
                 u_inverse_column_unit);
}

// Equal values give exactly theirs, and an infinity is never taken from itself.
float between(float a, float b, float fraction) {
  return add_f32(a, select_f32(isinf_f32(a), b, multiply_f32(subtract_f32(b, a), fraction)));
}

// The four outputs' values at one corner. They often share a texel, but to ask would take longer
// than to fetch it again, unless they always do.
vec4 read_at(ivec4 places) {
  uvec4 held = fetch0(places.x >> SHIFT);
  vec4 values = vec4(0.0);
  REPEAT(i, 4,
         if (i > 0 && HAS_WHOLE_QUADS == 0) held = fetch0(places[i] >> SHIFT);
         values[i] = float(FROM_BITS(PICK(held, places[i]))))
  return values;
}

// The output's element, and where it lies in the source.
int line, column, channel;
Span rows, columns;

void advance() {
  channel = channel + 1 < u_channels ? channel + 1 : 0;
  if (channel > 0) return;
  column = column + 1 < u_columns ? column + 1 : 0;
  columns = columns_of(column);
  if (column > 0) return;
  line += 1;
  rows = rows_of(line);
}

uvec4 texel_at(int texel) {
  int rest = texel * 4;
  channel = index_peel_by(rest, u_channels, u_per_channel);
  column = index_peel_by(rest, u_columns, u_per_column);
  line = rest;
  rows = rows_of(line);
  columns = columns_of(column);
  ivec4 top = ivec4(0), bottom = top, left = top, right = top;
  vec4 down = vec4(0.0), across = down, result = down;
  REPEAT(i, 4,
         if (i > 0) advance();
         top[i] = rows.lower + channel; bottom[i] = rows.upper + channel; down[i] = rows.fraction;
         left[i] = columns.lower; right[i] = columns.upper; across[i] = columns.fraction)
  vec4 a = read_at(top + left), b = read_at(top + right);
  vec4 c = read_at(bottom + left), d = read_at(bottom + right);
  REPEAT(i, 4, result[i] = between(between(a[i], b[i], across[i]), between(c[i], d[i], across[i]),
                                   down[i]))
  return floatBitsToUint(result);
}
