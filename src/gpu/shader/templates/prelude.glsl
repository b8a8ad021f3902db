// The start of every shader.

#ifdef GL_EXT_shader_integer_mix
#extension GL_EXT_shader_integer_mix : enable
#endif

// Mali really computes in 16 bits at the default precisions.
precision highp float;
precision highp int;
precision highp usampler2D;

// Every size, stride and scalar. The engine defines a name for each that a kernel uses.
uniform ivec4 params[PARAM_VECTORS];

// A zero that is unknown at compile time, to keep a loop rolled. Only speed may depend on it: Mesa
// compiles a shader again with the values of the uniforms that decide its branches.
#define u_zero uint(params[0].x)

// A zero that differs between invocations for all that a compiler can know, so that none can ever
// fold it. The arithmetic's barriers against regrouping rely on that. Every dispatch is one
// workgroup deep, and every draw has one instance.
#if IS_FRAGMENT
flat in uint hidden_zero;
#else
#define hidden_zero gl_WorkGroupID.z
#endif

// `condition ? a : b`. Of that operator NVIDIA's compiler makes two or three moves a word, which it
// never shares between equal expressions.
#ifdef GL_EXT_shader_integer_mix
#define CHOOSE(type, flags) \
  type choose(bool condition, type a, type b) { return mix(b, a, flags(condition)); }
#else
#define CHOOSE(type, flags) \
  type choose(bool condition, type a, type b) { return condition ? a : b; }
#endif
CHOOSE(int, bool)
CHOOSE(uint, bool)
CHOOSE(uvec2, bvec2)
CHOOSE(uvec4, bvec4)
#undef CHOOSE
