// Runs a portable kernel, `uvec4 texel_at(int texel)`, for the output's texels from u_first_texel
// up to u_end_texel.

#ifdef ECHO_BINDING
layout(std430, binding = ECHO_BINDING) writeonly buffer Echo { uvec4 echo[]; };

void store_with_echo(int texel, uvec4 bits) {
  store(texel, bits);
  if (u_echo_tag == 0) return;
  uvec4 checks = bits ^ uint(u_echo_tag);
  echo[2 * texel] = uvec4(bits.x, checks.x, bits.y, checks.y);
  echo[2 * texel + 1] = uvec4(bits.z, checks.z, bits.w, checks.w);
}
#else
#define store_with_echo store
#endif

void main() {
#if IS_FRAGMENT
  ivec2 position = ivec2(gl_FragCoord.xy);
  int texel = (position.y << u_output_shift) + position.x;
#ifdef MAY_OVERRUN
  texel = min(texel, u_end_texel - 1);
#else
  if (texel < u_first_texel || texel >= u_end_texel) discard;
#endif
  output_texel = texel_at(texel);
#else
  int texel = invocation_number();
  if (texel >= u_first_texel && texel < u_end_texel) store_with_echo(texel, texel_at(texel));
#endif
}
