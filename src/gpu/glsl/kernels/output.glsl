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
#else
layout(rgba32ui, binding = 0) writeonly uniform highp uimage2D output_image;

void store(int texel, uvec4 bits) {
  imageStore(output_image, texel_position(texel, u_output_shift), bits);
}
#endif

// For kernels with a main() of their own, whose groups may span several dispatches.
int group_number() { return u_first_group + int(gl_WorkGroupID.x); }
int invocation_number() { return group_number() * GROUP_SIZE + int(gl_LocalInvocationID.x); }
#endif
