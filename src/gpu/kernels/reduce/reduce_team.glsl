// For the forms in which a team of 1 << u_members_shift invocations shares the steps of one block,
// whose WIDTH results fill whole texels. A team's members lie `apart` from each other in the group.

shared Partial partials[GROUP_SIZE];

// The first member gets the result. After the last barrier each member reads only its own place,
// so the next call may follow at once.
Partial reduce_team(Partial own, int member, int apart) {
  int id = int(gl_LocalInvocationID.x);
  partials[id] = own;
  for (int remaining = (1 << u_members_shift) / 2; remaining > 0; remaining /= 2) {
    barrier();
    if (member < remaining) partials[id] = combine(partials[id], partials[id + remaining * apart]);
  }
  barrier();
  return partials[id];
}

#if WIDTH >= LANES
void store_totals(int block) {
  uvec4 texels[WIDTH / LANES];
  FOR_EACH_VALUE(texels[i / LANES] = uvec4(0u))
  FOR_EACH_VALUE(texels[i / LANES] |= PLACE(partial_bits(totals[i]), i % LANES))
  for (int i = 0; i < WIDTH / LANES; i++) {
    int texel = block * (WIDTH / LANES) + i;
    if (texel < u_texels) store(texel, texels[i]);
  }
}
#endif
