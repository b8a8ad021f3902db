#include "core/custom.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

enum { BYTES_PER_OP = 16, MAX_COST = 32 };

TpCustomOp *tp_custom_create(const char *text, int arity, TpSignature signature, bool loops) {
  static _Atomic int64_t created;
  size_t bytes = strlen(text) + 1;
  TpCustomOp *custom = tp_allocate(sizeof *custom + bytes);
  if (!custom) return NULL;
  int cost = (int)tp_min(2 + (int64_t)bytes / BYTES_PER_OP, MAX_COST);
  *custom = (TpCustomOp){1, ++created, signature, arity, cost, loops};
  memcpy(custom->text, text, bytes);
  return custom;
}

TpCustomOp *tp_custom_retain(TpCustomOp *custom) {
  tp_refs_add(&custom->refs);
  return custom;
}

void tp_custom_release(TpCustomOp *custom) {
  if (custom && tp_refs_drop(&custom->refs)) free(custom);
}
