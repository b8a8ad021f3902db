// The start of every shader.

// Mali really computes in 16 bits at the default precisions.
precision highp float;
precision highp int;
precision highp usampler2D;

// Every size, stride and scalar. The engine defines a name for each that a kernel uses.
uniform ivec4 params[PARAM_VECTORS];

// A zero that is unknown at compile time, to stop constant folding and loop unrolling.
#define u_zero uint(params[0].x)
