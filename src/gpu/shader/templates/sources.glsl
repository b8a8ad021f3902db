// How a kernel reads source number ${source}: `fetch${source}(texel)`.
//
// Lanes past the end of a tensor fetch out of range, and their results are unused. Only with
// buffers could that fault, so those clamp to u_extent.

//: source_texture
uniform usampler2D source${source};
uvec4 fetch${source}(int texel) {
  return texelFetch(source${source}, texel_position(texel, u_extent${source}), 0);
}

//: source_layers
uniform highp usampler2DArray source${source};
uvec4 fetch${source}(int texel) {
  return texelFetch(source${source}, layered_position(texel, ${width_shift}, u_extent${source}), 0);
}

//: source_buffer
layout(std430, binding = ${binding}) readonly buffer Source${source} { uvec4 texels${source}[]; };
uvec4 fetch${source}(int texel) { return texels${source}[min(uint(texel), uint(u_extent${source}))]; }

//: source_borrowed
// A caller's buffer, whose values may begin at any word.
layout(std430, binding = ${binding}) readonly buffer Source${source} { uint words${source}[]; };
uvec4 fetch${source}(int texel) {
  uvec4 at = min(uint(u_start${source} + 4 * texel) + uvec4(0u, 1u, 2u, 3u), uint(u_extent${source}));
  return uvec4(words${source}[at.x], words${source}[at.y], words${source}[at.z], words${source}[at.w]);
}

//: source_buffer_words
// For a kernel that reads single words.
layout(std430, binding = ${binding}) readonly buffer Source${source} { uint words${source}[]; };
uint fetch_word${source}(int index) {
  return words${source}[min(uint(index), 4u * uint(u_extent${source}) + 3u)];
}

//: source_texture_words
uint fetch_word${source}(int index) { return pick_4(fetch${source}(index >> 2), index); }

//: fetch_from_begin
// For a kernel that chooses its source at run time.
uvec4 fetch_from(int source, int texel) {
//: fetch_from_case
  if (source == ${source}) return fetch${source}(texel);
//: fetch_from_end
  return fetch0(texel);
}
