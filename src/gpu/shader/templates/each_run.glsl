// Runs a portable kernel for u_run consecutive texels an invocation, up to u_end_texel.

void main() {
  int first = invocation_number() * u_run;
  int end = min(first + u_run, u_end_texel);
  for (int texel = first; texel < end; texel++) store(texel, texel_at(texel));
}
