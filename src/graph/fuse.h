/* Turning lazy nodes into one expression. Every reason to stop fusing is in fuse.c. */
#ifndef TP_GRAPH_FUSE_H
#define TP_GRAPH_FUSE_H

#include "graph/node.h"

typedef struct {
  TpValue root;
  TpDType dtype;      /* that the root is cast to */
  bool computes_root; /* the kernel's output is the root's node, so it may be a matmul's epilogue */
  bool kernel_loops;  /* an invocation evaluates many elements */
  bool reduces;       /* the kernel's output is smaller than the root */
  int kernel_sources; /* sources that the kernel needs for itself */
  const TpView *target; /* for a write: where the root goes */
  TpNode *background;   /* for a write: the ready node that fills the rest */
} TpFuseRequest;

typedef struct {
  TpNode *product; /* the matmul that the expression is the epilogue of, or NULL; borrowed */
  TpExpr expr;
} TpFused;

/* Evaluates whatever cannot be fused, and describes the rest. The result must be freed with free(),
 * and borrows its storages from the nodes. */
TpFused *tp_fuse(const TpCall *call, const TpFuseRequest *request);

/* Evaluates a new lazy node, or its operands, as far as the bounds on laziness require. Passes on
 * the node, which may be NULL, or releases it on failure. */
TpNode *tp_fuse_within_bounds(const TpCall *call, TpNode *node);

/* Whether `count` slices of a lazy node fit in one expression, with room for what reads them. */
bool tp_fuse_can_unroll(const TpCall *call, TpNode *node, int32_t count);

#endif
