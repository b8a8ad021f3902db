// What every form of matmul shares. Source 0 is A and source 1 is B. The output is (layers, m, n),
// where a layer is one chunk of the inner axis for one matrix of the batch.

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
  int k_begin = layer * u_chunk;
  return Layer(a, b, k_begin, k_begin + min(u_chunk, u_k - k_begin));
}
