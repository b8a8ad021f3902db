// Scans rows with a group for each segment, which it takes in tiles of RUN texels an invocation. A
// tile passes through shared memory, so that neighbouring invocations load and store neighbouring
// texels and yet each scans consecutive ones. With GIVES_TOTALS, a total takes a texel.

#define TILE (RUN * GROUP_SIZE)

shared uvec4 staged[TILE];
// Double-buffered, so that an exchange needs one barrier.
shared VALUE totals[2 * GROUP_SIZE];
shared bool continues[2 * GROUP_SIZE];  // no row begins in the runs that a total covers
int half_start;

// Swizzled, since runs that begin a power of two apart would conflict in one bank.
int slot_of(int texel) { return texel ^ (texel >> 3 & 3); }

void publish_total(int id) {
  half_start = GROUP_SIZE - half_start;
  totals[half_start + id] = total;
  continues[half_start + id] = carries;
  barrier();
}

// Turns the total of this invocation's run into that of the tile up to there.
void scan_totals(int id) {
  for (int reach = 1; reach < GROUP_SIZE; reach *= 2) {
    publish_total(id);
    if (carries && id >= reach) {
      total = COMBINE(totals[half_start + id - reach], total);
      carries = continues[half_start + id - reach];
    }
  }
}

void main() {
  int id = int(gl_LocalInvocationID.x);
  int start = group_number() * u_segment;
  VALUE before = carry_into(group_number());
  half_start = 0;
  for (int tile = start; tile < min(start + u_segment, u_texels); tile += TILE) {
    for (int i = 0; i < RUN; i++)
      staged[slot_of(i * GROUP_SIZE + id)] = load_texel(tile + i * GROUP_SIZE + id);
    barrier();
    begin_run(tile + id * RUN);
    for (int i = 0; i < RUN; i++) scan_texel(staged[slot_of(id * RUN + i)]);
    scan_totals(id);
    if (carries && (HAS_CARRIES == 1 || tile > start)) total = COMBINE(before, total);
    publish_total(id);
    carry = id == 0 ? before : totals[half_start + max(id - 1, 0)];
    before = totals[half_start + GROUP_SIZE - 1];
#if !GIVES_TOTALS
    begin_run(tile + id * RUN);
    for (int i = 0; i < RUN; i++)
      staged[slot_of(id * RUN + i)] = scan_texel(staged[slot_of(id * RUN + i)]);
    barrier();
    for (int i = 0; i < RUN; i++) {
      int texel = i * GROUP_SIZE + id;
      if (tile + texel < u_texels) store(tile + texel, staged[slot_of(texel)]);
    }
#endif
  }
#if GIVES_TOTALS
  if (id == 0) store(group_number(), PLACE(TO_BITS(before), 0));
#endif
}
