// Reduces the last axis. A workgroup is split into 1 << u_teams_shift teams of invocations, each of
// which takes one piece: a chunk of u_segment steps of a row. A member takes UNROLL, 2 or 4, at
// once.
//
// A group with fewer teams than a texel has lanes has just one. It stores its result and fills the
// texel's other lanes with the identity. With IS_ONE_KERNEL there is no next pass: the pieces are
// all of one row, and the group that finishes last combines them.

shared Partial partials[GROUP_SIZE];

Partial take(int row, int step) {
#if HAS_CANDIDATES
  return candidate(row, step, 0);
#else
  return reduce_run(step, row * u_length);
#endif
}

Partial reduce_share(int row, int first, int end, int members) {
  Partial total = empty_partial();
  // Short runs of additions keep a sum as accurate as a pairwise one.
  for (int step = first; step < end;) {
    Partial run = empty_partial();
    for (int stop = min(step + 8 * UNROLL * members, end); step < stop; step += UNROLL * members) {
      Partial part = combine(take(row, step), take(row, step + members));
#if UNROLL == 4
      part = combine(part, combine(take(row, step + 2 * members), take(row, step + 3 * members)));
#endif
      run = combine(run, part);
    }
    total = combine(total, run);
  }
  return total;
}

// Leaves each team's result in its first member's place.
void reduce_teams(Partial own, int member, int members) {
  int id = int(gl_LocalInvocationID.x);
  partials[id] = own;
  for (int remaining = members / 2; remaining > 0; remaining /= 2) {
    barrier();
    if (member < remaining) partials[id] = combine(partials[id], partials[id + remaining]);
  }
  barrier();
}

#if IS_ONE_KERNEL
layout(std430, binding = SCRATCH_BINDING) coherent buffer Scratch {
  uint arrivals;  // workgroups that have finished; zero between kernels
  uvec4 results[];
};

shared bool is_last;

void leave_result(Partial result) {
#if HAS_KEYS
  uvec4 bits = uvec4(result.value, 0, 0, 0);
#else
  uvec4 bits = PLACE_VALUE(TO_BITS(result.value), 0);
#endif
#if GIVES_INDEX
  bits.w = uint(result.index);
#endif
  results[group_number()] = bits;
  memoryBarrierBuffer();
  is_last = atomicAdd(arrivals, 1u) == uint(u_pieces - 1);
}

Partial result_of(int piece) {
  uvec4 bits = results[min(piece, u_pieces - 1)];
  Partial result = empty_partial();
  if (piece >= u_pieces) return result;
#if HAS_KEYS
  result.value = int(bits.x);
#else
  result.value = FROM_BITS(PICK(bits, 0));
#endif
#if GIVES_INDEX
  result.index = int(bits.w);
#endif
  return result;
}

// Whether this group came last, and now has the whole result. The order of combining is fixed.
bool combine_groups(int id) {
  if (id == 0) leave_result(partials[0]);
  barrier();
  if (!is_last) return false;
  memoryBarrierBuffer();
  Partial total = empty_partial();
  for (int piece = id; piece < u_pieces; piece += 4 * GROUP_SIZE) {
    Partial a = result_of(piece), b = result_of(piece + GROUP_SIZE);
    Partial c = result_of(piece + 2 * GROUP_SIZE), d = result_of(piece + 3 * GROUP_SIZE);
    total = combine(total, combine(combine(a, b), combine(c, d)));
  }
  reduce_teams(total, id, GROUP_SIZE);
  if (id == 0) arrivals = 0u;
  return true;
}
#endif

void main() {
  int id = int(gl_LocalInvocationID.x);
  int teams = 1 << u_teams_shift, members = GROUP_SIZE >> u_teams_shift;
  int team = id;
  int member = index_peel(team, members);
  int piece = group_number() * teams + team;
  int row = min(piece, u_pieces - 1);
  int first = index_peel(row, u_chunks) * u_segment;
  reduce_teams(reduce_share(row, first + member, first + u_segment, members), member, members);
#if IS_ONE_KERNEL
  if (u_pieces > 1 && !combine_groups(id)) return;
  piece = 0;
#endif
  int lanes = min(teams, LANES);
  if (member != 0 || (team & (lanes - 1)) != 0 || piece >= u_pieces) return;
  uvec4 result = uvec4(0u);
  for (int i = 0; i < LANES; i++) {
    Partial lane = partials[id + min(i, lanes - 1) * members];
    result |= PLACE(i < lanes ? partial_bits(lane) : partial_bits(empty_partial()), i);
  }
  store(index_divide(piece, lanes), result);
}
