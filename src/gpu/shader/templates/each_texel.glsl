// Runs a portable kernel, `uvec4 texel_at(int texel)`, for the output's texels from u_first_texel
// up to u_end_texel.

void main() {
#if IS_FRAGMENT
  ivec2 position = ivec2(gl_FragCoord.xy);
  int texel = (position.y << u_output_shift) + position.x;
#ifdef DRAWS_ROW_PADDING
  texel = min(texel, u_end_texel - 1);
#else
  if (texel < u_first_texel || texel >= u_end_texel) discard;
#endif
  output_texel = texel_at(texel);
#else
  int texel = invocation_number();
  if (texel >= u_first_texel && texel < u_end_texel) store(texel, texel_at(texel));
#endif
}
