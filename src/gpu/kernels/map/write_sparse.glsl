// An in-place write with one invocation for each element of the target. Elements that share a
// texel would race, so the first of them rewrites the whole texel and the others do nothing.

int texel_of(int element) {
  int address = u_target_offset;
  for (int axis = TARGET_RANK - 1; axis >= 0; axis--) {
    ivec4 length_and_stride = params[u_target_axes + axis];
    address += index_peel(element, length_and_stride.x) * length_and_stride.y;
  }
  return index_divide(address, LANES);
}

void main() {
  int element = invocation_number();
  if (element >= u_target_count) return;
  int texel = texel_of(element);
  if (element == 0 || texel_of(element - 1) != texel) store(texel, texel_at(texel));
}
