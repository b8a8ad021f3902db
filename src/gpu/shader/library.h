/* The library of GLSL functions: finding one for a dtype, and linking those that a shader names. */
#ifndef TP_GPU_SHADER_LIBRARY_H
#define TP_GPU_SHADER_LIBRARY_H

#include "core/ops.h"
#include "gpu/shader/text.h"

/* The static name `<prefix>_<dtype>`, or NULL if the library has no such function. */
const char *tp_library_find(const char *prefix, TpDType dtype);
/* The name of the function that computes an op on this dtype. */
const char *tp_library_op(TpOp op, TpDType dtype);

/* Appends every definition that `code` needs, each after those that it needs itself. */
void tp_library_link(TpText *text, const char *code);

/* How elements of one size appear in GLSL. */
typedef struct {
  const char *bits; /* the type of an element's raw bits */
  const char *pick, *place;
  int lanes; /* elements in a texel */
  int shift; /* log2 of `lanes` */
} TpPacking;

const TpPacking *tp_packing(TpDType dtype);
/* The type that arithmetic on this dtype uses. */
const char *tp_glsl_type(TpDType dtype);

#endif
