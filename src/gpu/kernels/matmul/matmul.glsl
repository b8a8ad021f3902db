// What every form of matmul shares: finding the elements of A (source 0), B (source 1) and the
// output. A layer is one chunk of the inner axis for one matrix of the batch.
//
// With CONVOLVES, A is never stored: its rows are the windows of the images, and its columns their
// taps and channels. The batch is the groups, which lie side by side in the output.

struct Layer {
  int a, b; // offsets, in elements
  int k_begin, k_end;
};

Layer locate_layer(int layer) {
  int a = u_a_offset;
  int b = u_b_offset;
  for (int axis = BATCH_RANK - 1; axis >= 0; axis--) {
    ivec4 length_and_strides = params[u_batch_axes + axis];
    int coordinate = index_peel(layer, length_and_strides.x);
    a += coordinate * length_and_strides.y;
    b += coordinate * length_and_strides.z;
  }
  int k_begin = u_first_k + layer * u_chunk_step;
  return Layer(a, b, k_begin, k_begin + min(u_chunk, u_end_k - k_begin));
}

// An element of A is at row.offset + column.offset, if it exists.
#if CONVOLVES
// Each is (rows, columns).
#define u_window params[u_windows].xy
#define u_window_step params[u_windows + 1].xy
#define u_dilation params[u_windows + 2].xy
#define u_before params[u_windows + 3].xy
#define u_output_size params[u_windows + 4].xy
#define u_image_size params[u_windows + 5].xy
#define u_pixel_strides params[u_windows + 6].xy

struct Row {
  int offset;
  ivec2 corner;
};

struct Column {
  int offset;
  int channel;
  ivec2 tap;
};

int pixel_offset(ivec2 pixel) { return pixel.x * u_pixel_strides.x + pixel.y * u_pixel_strides.y; }

Row locate_row(Layer layer, int row) {
  int across = index_peel(row, u_output_size.y);
  int down = index_peel(row, u_output_size.x);
  ivec2 corner = ivec2(down, across) * u_window_step - u_before;
  return Row(layer.a + row * u_a_row_stride + pixel_offset(corner), corner);
}

Column column_at(int channel, ivec2 tap) {
  return Column(pixel_offset(tap * u_dilation) + channel * u_a_column_stride, channel, tap);
}

Column locate_column(int k) {
  int channel = index_peel(k, u_channels);
  int across = index_peel(k, u_window.y);
  return column_at(channel, ivec2(k, across));
}

// `count` divides the number of channels.
Column advance(Column column, int count) {
  bool ends_tap = column.channel + count == u_channels;
  ivec2 tap = column.tap + ivec2(0, ends_tap);
  tap = tap.y == u_window.y ? ivec2(tap.x + 1, 0) : tap;
  return column_at(ends_tap ? 0 : column.channel + count, tap);
}

bool exists(Row row, Column column) {
  return all(lessThan(uvec2(row.corner + column.tap * u_dilation), uvec2(u_image_size)));
}

int output_line(int layer, int row) {
  int group = index_peel(layer, u_groups);
  return (layer * u_m + row) * u_groups + group;
}

// The inverse of output_line(): gives the row, and turns the line into its layer.
int peel_row(inout int line) {
  int group = index_peel(line, u_groups);
  int row = index_peel(line, u_m);
  line = line * u_groups + group;
  return row;
}

#define LINES_PER_ROW u_groups
#else
struct Row {
  int offset;
};

struct Column {
  int offset;
};

Row locate_row(Layer layer, int row) { return Row(layer.a + row * u_a_row_stride); }
Column locate_column(int k) { return Column(k * u_a_column_stride); }
Column advance(Column column, int by) { return Column(column.offset + by * u_a_column_stride); }
bool exists(Row row, Column column) { return true; }
int output_line(int layer, int row) { return layer * u_m + row; }
int peel_row(inout int line) { return index_peel(line, u_m); }

#define LINES_PER_ROW 1
#endif

// The rest is for the packed forms, in which every row of A, B and the output is 16-byte aligned.
// They count columns in quads (four floats, one texel). A 4x4 block is a mat4 whose GLSL columns
// are the matrix's rows.

#define u_quads (u_pitch >> 2)

vec4 fetch_a(Row row, Column column) {
  return uintBitsToFloat(fetch0((row.offset + column.offset) >> 2));
}

vec4 fetch_b(Layer layer, int k, int quad) {
  return uintBitsToFloat(fetch1(((layer.b + k * u_b_row_stride) >> 2) + quad));
}

// Whatever lies outside an operand may be NaN, so it is replaced, not multiplied by zero. `left` is
// what remains of the inner axis.
vec4 quad_of_a(Row row, Column column, int left) {
  ivec4 count = ivec4(exists(row, column) ? left : 0);
  return mix(vec4(0.0), fetch_a(row, column), lessThan(ivec4(0, 1, 2, 3), count));
}

vec4 quad_of_b(Layer layer, int k, int quad) {
  vec4 values = fetch_b(layer, k, quad);
  return k < layer.k_end ? values : vec4(0.0);
}

mat4 block_of_b(Layer layer, int k, int quad) {
  return mat4(fetch_b(layer, k, quad), quad_of_b(layer, k + 1, quad), quad_of_b(layer, k + 2, quad),
              quad_of_b(layer, k + 3, quad));
}
