/* The ops of the graph. Their arguments have been checked, are not empty, and are borrowed; each
 * node that they return is a new reference, in C order. */
#ifndef TP_GRAPH_GRAPH_H
#define TP_GRAPH_GRAPH_H

#include "gpu/api/kernels.h"
#include "graph/node.h"

/* Lazy. The operands have one shape. */
TpNode *tp_graph_map(const TpCall *call, TpOp op, TpSignature signature, const TpValue *operands,
                     int operand_count);
/* The same for a user's GLSL. */
TpNode *tp_graph_custom(const TpCall *call, TpCustomOp *custom, const TpValue *operands);
/* The value's elements in order and in this dtype. Lazy, and free if nothing changes. */
TpNode *tp_graph_cast(const TpCall *call, const TpValue *value, TpDType dtype);
/* Lazy. */
TpNode *tp_graph_counter(const TpCall *call, int32_t count);
/* Computes in `dtype`, which is also the result's unless that is an index. */
TpNode *tp_graph_reduce(const TpCall *call, TpReduction reduction, const TpValue *value,
                        TpDType dtype, TpAxes axes);
/* (batch..., m, k) @ (batch..., k, n), with one dtype and one batch shape. Lazy. */
TpNode *tp_graph_matmul(const TpCall *call, const TpValue *a, const TpValue *b);
/* The operands and the result are as TpMatmul describes them, with one dtype. Lazy. */
TpNode *tp_graph_convolve(const TpCall *call, const TpValue *images, const TpValue *filter,
                          const TpWindows *windows);
/* Along the last axis, in float32. `affine` is NULL, or one row of scales and one of biases. */
TpNode *tp_graph_normalise(const TpCall *call, TpRowOp op, const TpValue *value, float epsilon,
                           const TpValue *affine);
/* Some of the values may be empty. */
TpNode *tp_graph_concat(const TpCall *call, const TpValue *values, int count, int axis,
                        TpDType dtype);
/* Stores the value, cast to the cell's dtype, in a view of the same shape that does not repeat. */
int tp_graph_write(const TpCall *call, TpCell *cell, const TpView *target, const TpValue *value);

/* Queues the work that puts the node on the device. */
int tp_graph_evaluate(const TpCall *call, TpNode *node);
/* The same for every lazy node that a tensor shows. */
int tp_graph_evaluate_all(const TpCall *call);
/* A future whose values are the node's. The node may be empty. */
TpFuture *tp_graph_read(const TpCall *call, TpNode *node, bool in_background);

#endif
