// What the tiled forms share: an invocation's blocks of the product, and storing them.

// The invocation's blocks, row by row. They are spread evenly over a tile of A_QUADS by B_QUADS
// blocks.
#define BLOCKS (A_BLOCKS * B_BLOCKS)
mat4 totals[BLOCKS];

#if HAS_FUSED_FMA && HAS_EPILOGUE
shared uint shared_copies[4 * GROUP_SIZE];

// NVIDIA spreads `precise` from an epilogue to all that feeds it, through shared memory too, and
// then takes twice as long to compile. It does not see through an atomic.
vec4 detached(vec4 values) {
  uint at = gl_LocalInvocationID.x * 4u;
  uvec4 bits = floatBitsToUint(values);
  atomicExchange(shared_copies[at], bits.x);
  atomicExchange(shared_copies[at + 1u], bits.y);
  atomicExchange(shared_copies[at + 2u], bits.z);
  atomicExchange(shared_copies[at + 3u], bits.w);
  return uintBitsToFloat(uvec4(shared_copies[at], shared_copies[at + 1u],
                               shared_copies[at + 2u], shared_copies[at + 3u]));
}
#else
vec4 detached(vec4 values) { return values; }
#endif

void store_block(int first_texel, int row, int quad, mat4 block) {
  int line_step = LINES_PER_ROW * u_quads;
  int texel = first_texel + row * line_step + quad;
  // All are finished before any is stored, so that the epilogue's fetches overlap.
  uvec4 finished[4];
  for (int i = 0; i < 4; i++) finished[i] = finish(texel + i * line_step, detached(block[i]));
  for (int i = 0; i < 4; i++)
    if (row + i < u_m) store(texel + i * line_step, finished[i]);
}

// u_zero keeps the loop rolled, since an epilogue can be long. Each iteration shifts the blocks
// down by one, because indexing them by a variable would take them out of registers.
void store_totals(int layer, ivec2 first_quads) {
  int first_texel = output_line(layer, 0) * u_quads;
  for (int number = 0; number < BLOCKS + int(u_zero); number++) {
    int down = index_divide(number, B_BLOCKS), across = number & (B_BLOCKS - 1);
    int row = 4 * (first_quads.x + down * (A_QUADS / A_BLOCKS));
    int quad = first_quads.y + across * (B_QUADS / B_BLOCKS);
    if (row < u_m && quad < u_quads) store_block(first_texel, row, quad, totals[0]);
    for (int i = 1; i < BLOCKS; i++) totals[i - 1] = totals[i];
  }
}
