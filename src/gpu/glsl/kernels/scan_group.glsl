// A whole scan of rows by one group, with a window for each invocation. The carries are worked out
// in shared memory, which saves two kernels or more.

shared VALUE totals[GROUP_SIZE];
shared bool continues[GROUP_SIZE];  // no row begins in the windows that a total covers

void main() {
  int id = int(gl_LocalInvocationID.x);
  begin_window(id);
  for (int i = 0; i < u_window; i++) scan_next_texel();
  totals[id] = total;
  continues[id] = carries;
  barrier();
  // A row begins in the first window, so nothing reaches before it.
  for (int reach = 1; reach < GROUP_SIZE; reach *= 2) {
    if (carries) {
      total = COMBINE(totals[id - reach], total);
      carries = continues[id - reach];
    }
    barrier();
    totals[id] = total;
    continues[id] = carries;
    barrier();
  }
  begin_window(id);
  carry = totals[max(id - 1, 0)];
  for (int texel = next_texel; texel < min((id + 1) * u_window, u_texels); texel++)
    store(texel, scan_next_texel());
}
