/* An elementwise op whose GLSL a user wrote. Immutable, so any thread may hold it. */
#ifndef TP_CORE_CUSTOM_H
#define TP_CORE_CUSTOM_H

#include "core/ops.h"
#include "core/util.h"

/* This many operands of any rank fit one expression. */
enum { TP_MAX_CUSTOM_ARITY = 10 };

typedef struct {
  TpRefs refs;
  int64_t serial; /* identifies the text in a program's key; never reused */
  TpSignature signature;
  int arity;
  int cost; /* in additions, roughly */
  bool loops;
  char text[]; /* a GLSL function, from the parenthesis after its name */
} TpCustomOp;

TpCustomOp *tp_custom_create(const char *text, int arity, TpSignature signature, bool loops);
TpCustomOp *tp_custom_retain(TpCustomOp *custom);
void tp_custom_release(TpCustomOp *custom);

#endif
