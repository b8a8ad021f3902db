// Reduces the last axis. A group is 1 << u_teams_shift teams, each of which takes one piece: a chunk
// of u_window steps of a row. Either the teams' pieces lie above one another in the source, or one
// team's steps do.
//
// A group with fewer teams than a texel has lanes has just one. It stores its result, then lanes
// that change nothing in the next pass.

shared Partial partials[GROUP_SIZE];

Partial take(int row, int step) {
#if HAS_CANDIDATES
  return candidate(row, step, 0);
#else
  int start = row * u_length;
  return reduce_quad((start >> 2) + in_even_bands(step, u_row_shift, u_band_shift), start);
#endif
}

void main() {
  int teams = 1 << u_teams_shift;
  int members = GROUP_SIZE >> u_teams_shift;
  // Neighbouring invocations belong to the 1 << u_mixed_shift teams that share memory sectors.
  ivec2 local = texel_position(int(gl_LocalInvocationID.x), u_mixed_shift);
  int member = index_peel(local.y, members);
  int id = member << u_teams_shift | local.x << (u_teams_shift - u_mixed_shift) | local.y;
  int lane_shift = min(u_teams_shift, u_lane_shift);
  int lane = id & ((1 << lane_shift) - 1);
  int texel = in_bands((group_number() * teams + (id & (teams - 1))) >> lane_shift, u_team_distance,
                       u_teams_shift - lane_shift);
  int piece = (texel << lane_shift) + lane;
  int row = min(piece, u_pieces - 1);
  int first = index_peel(row, u_chunks) * u_window;
  Partial total = empty_partial();
  // Short runs of additions keep a sum as accurate as a pairwise one.
  for (int step = first + member; step < first + u_window;) {
    Partial run = empty_partial();
    for (int end = min(step + 32 * members, first + u_window); step < end; step += 4 * members) {
      Partial a = take(row, step), b = take(row, step + members);
      Partial c = take(row, step + 2 * members), d = take(row, step + 3 * members);
      run = combine(run, combine(combine(a, b), combine(c, d)));
    }
    total = combine(total, run);
  }
  partials[id] = total;
  for (int remaining = GROUP_SIZE / 2; remaining >= teams; remaining /= 2) {
    barrier();
    if (id < remaining) partials[id] = combine(partials[id], partials[id + remaining]);
  }
  barrier();
  if (id >= teams || lane != 0 || piece >= u_pieces) return;
  uvec4 result = uvec4(0u);
  for (int i = 0; i < LANES; i++)
    result |= PLACE(i < teams ? partial_bits(partials[id + i]) : partial_bits(empty_partial()), i);
  store(texel, result);
}
