// Runs a portable kernel for u_run consecutive texels an invocation, up to u_end_texel.
//
// GPUs keep texels that are above one another in one memory sector, so neighbouring invocations
// take their runs from 1 << u_band_shift rows, each of which holds 1 << u_row_shift runs.

void main() {
  int invocation = invocation_number();
  int row = invocation & ((1 << u_band_shift) - 1);
  ivec2 rest = texel_position(invocation >> u_band_shift, u_row_shift);
  int first = (((rest.y << u_band_shift | row) << u_row_shift) + rest.x) * u_run;
  int end = min(first + u_run, u_end_texel);
  for (int texel = first; texel < end; texel++) store(texel, texel_at(texel));
}
