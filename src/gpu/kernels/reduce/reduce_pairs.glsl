// Reduces an expression of small inputs that are broadcast against each other. A team of
// 1 << u_members_shift invocations shares the steps of one block, whose WIDTH results fill whole
// texels. Where registers are few, a block is one result, and LANES teams make a texel.

shared Partial partials[GROUP_SIZE];

Partial at_step(BITS bits, int step) {
#if GIVES_INDEX
  return Partial(FROM_BITS(bits), step);
#else
  return Partial(FROM_BITS(bits));
#endif
}

// Like combine(), where b comes from later steps than a.
Partial extend(Partial a, Partial b) {
#if GIVES_INDEX && HAS_KEYS
  return Partial(max(a.value, b.value), choose(b.value > a.value, b.index, a.index));
#else
  return combine(a, b);
#endif
}

// The first member gets the result. After the last barrier each member reads only its own place,
// so the next call may follow at once.
Partial reduce_team(Partial own, int member, int members) {
  int id = int(gl_LocalInvocationID.x);
  partials[id] = own;
  for (int remaining = members / 2; remaining > 0; remaining /= 2) {
    barrier();
    if (member < remaining) partials[id] = combine(partials[id], partials[id + remaining]);
  }
  barrier();
  return partials[id];
}

void main() {
  int members = 1 << u_members_shift;
  int member = int(gl_LocalInvocationID.x) & (members - 1);
  int block = group_number() * (GROUP_SIZE >> u_members_shift) +
              (int(gl_LocalInvocationID.x) >> u_members_shift);
  begin_block(block * (WIDTH / PARTS));

  // The identity stands at the first step, which is the answer if no value beats it.
  BITS identity = PICK(uvec4(params[u_identity]), 0);
  Partial totals[WIDTH];
  FOR_EACH_VALUE(totals[i] = at_step(identity, member))
#if HAS_KEYS
  // Extremes are exact, and need no runs.
  for (int step = member; step < u_length; step += members) {
    BITS values[WIDTH];
    expression(step, values);
    FOR_EACH_VALUE(totals[i] = extend(totals[i], at_step(values[i], step)))
  }
#else
  Partial runs[WIDTH];
  // Short runs of additions keep a sum nearly as accurate as a pairwise one.
  for (int step = member; step < u_length;) {
    FOR_EACH_VALUE(runs[i] = at_step(identity, step))
    for (int end = min(step + u_run * members, u_length); step < end; step += members) {
      BITS values[WIDTH];
      expression(step, values);
      FOR_EACH_VALUE(runs[i] = extend(runs[i], at_step(values[i], step)))
    }
    FOR_EACH_VALUE(totals[i] = extend(totals[i], runs[i]))
  }
#endif
  FOR_EACH_VALUE(totals[i] = reduce_team(totals[i], member, members))
  if (member != 0) return;

#if WIDTH < LANES
  if (block % LANES != 0 || block / LANES >= u_texels) return;
  uvec4 texel = uvec4(0u);
  for (int i = 0; i < LANES; i++)
    texel |= PLACE(partial_bits(partials[int(gl_LocalInvocationID.x) + i * members]), i);
  store(block / LANES, texel);
#else
  uvec4 texels[WIDTH / LANES];
  FOR_EACH_VALUE(texels[i / LANES] = uvec4(0u))
  FOR_EACH_VALUE(texels[i / LANES] |= PLACE(partial_bits(totals[i]), i % LANES))
  for (int i = 0; i < WIDTH / LANES; i++) {
    int texel = block * (WIDTH / LANES) + i;
    if (texel < u_texels) store(texel, texels[i]);
  }
#endif
}
