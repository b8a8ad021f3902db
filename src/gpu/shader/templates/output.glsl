// Where a kernel's texels go.

#if IS_FRAGMENT
layout(location = 0) out uvec4 output_texel;
#else
layout(local_size_x = GROUP_SIZE) in;

#ifdef STORES_WORDS
layout(std430, binding = 0) writeonly buffer Output { uint output_words[]; };

void store_word(int index, uint word) { output_words[index] = word; }
#elif OUTPUT_IS_BUFFER
layout(std430, binding = 0) writeonly buffer Output { uvec4 output_texels[]; };

void store(int texel, uvec4 bits) { output_texels[texel] = bits; }
#elif OUTPUT_WIDTH_SHIFT
layout(rgba32ui, binding = 0) writeonly uniform highp uimage2DArray output_image;

void store(int texel, uvec4 bits) {
  imageStore(output_image, layered_position(texel, OUTPUT_WIDTH_SHIFT, u_output_shift), bits);
}
#else
layout(rgba32ui, binding = 0) writeonly uniform highp uimage2D output_image;

void store(int texel, uvec4 bits) {
  imageStore(output_image, texel_position(texel, u_output_shift), bits);
}
#endif

// A kernel's groups may span several dispatches, each of which is a rectangle of them.
int group_number() {
  return u_first_group + int(gl_WorkGroupID.y << GRID_SHIFT | gl_WorkGroupID.x);
}

int invocation_number() { return group_number() * GROUP_SIZE + int(gl_LocalInvocationID.x); }
#endif
