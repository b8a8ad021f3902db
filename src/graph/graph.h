/* The ops of the graph. Their arguments have been checked, are not empty, and are borrowed; each
 * node that they return is a new reference, in C order. */
#ifndef TP_GRAPH_GRAPH_H
#define TP_GRAPH_GRAPH_H

#include "gpu/api/image.h"
#include "graph/node.h"

/* Lazy. The operands have one shape. */
TpNode *tp_graph_map(const TpCall *call, TpOp op, TpSignature signature, const TpValue *operands,
                     int operand_count);
/* Like tp_graph_map(), for a user's GLSL. */
TpNode *tp_graph_custom(const TpCall *call, TpCustomOp *custom, const TpValue *operands);
/* The value's elements in order and in this dtype. Lazy, and free if nothing changes. */
TpNode *tp_graph_cast(const TpCall *call, const TpValue *value, TpDType dtype);
/* The value's bytes, as elements of another dtype of the same size. */
TpNode *tp_graph_bitcast(const TpCall *call, const TpValue *value, TpDType dtype);
/* first, first + 1... as int32. Lazy. */
TpNode *tp_graph_counter(const TpCall *call, int32_t first, int32_t count);
/* Computes in `dtype`, which is also the result's unless that is an index. May be lazy. */
TpNode *tp_graph_reduce(const TpCall *call, TpReduction reduction, const TpValue *value,
                        TpDType dtype, TpAxes axes);
/* (batch..., m, k) @ (batch..., k, n), in this dtype. An operand may be a vector, and the batch
 * shapes broadcast. Lazy. */
TpNode *tp_graph_matmul(const TpCall *call, const TpValue operands[2], TpDType dtype);
/* Of NHWC images with an HWIO filter, in this dtype. Lazy. */
TpNode *tp_graph_convolve(const TpCall *call, const TpValue operands[2], TpDType dtype, int groups,
                          const TpWindows *windows);
/* Along the last axis, in float32. `affine` is NULL, or one row of scales and one of biases. */
TpNode *tp_graph_normalise(const TpCall *call, TpRowOp op, const TpValue *value, float epsilon,
                           const TpValue *affine);
/* Of float32 queries, keys and values, into `count` elements, as for tp_gpu_attend(). `mask` is
 * NULL, or (batch..., queries, keys). */
TpNode *tp_graph_attend(const TpCall *call, const TpValue operands[3], const TpValue *mask,
                        float scale, int32_t last_seen, int32_t count);
/* Of matrices of one dtype, into `count` elements. `b` may be NULL. Never lazy. */
TpNode *tp_graph_factorise(const TpCall *call, TpMethod method, const TpValue *a, const TpValue *b,
                           int32_t count);
/* Of one or two values. The result has `count` elements of `dtype`. */
TpNode *tp_graph_image(const TpCall *call, const TpValue *values, int value_count,
                       const TpImageWork *work, TpDType dtype, int32_t count);
/* Some of the values may be empty. */
TpNode *tp_graph_concat(const TpCall *call, const TpValue *values, int count, int axis,
                        TpDType dtype);
/* Stores the value, cast to the cell's dtype, in a view of the same shape that does not repeat. */
int tp_graph_write(const TpCall *call, TpCell *cell, const TpView *target, const TpValue *value);
/* Like tp_graph_write(), where the mask, which has that shape too, is true. */
int tp_graph_write_where(const TpCall *call, TpCell *cell, const TpView *target,
                         const TpValue *mask, const TpValue *value);

/* Scan, sort and search */

/* The running result of `combine` along an axis. The dtype has four bytes or more. */
TpNode *tp_graph_scan(const TpCall *call, TpOp combine, const TpValue *value, int axis);
/* Sorts the last axis, which has at least two elements. Positions are int32, and count the value's
 * elements in C order. */
TpNode *tp_graph_sort(const TpCall *call, const TpValue *value, bool descending,
                      bool gives_positions);
/* Selects from the last axis, cast to `dtype`, as TpSelect describes. */
TpNode *tp_graph_select(const TpCall *call, const TpValue *value, TpDType dtype,
                        const TpValue *ranks, bool descending, int32_t kept);
/* The place of each value in a sorted vector of the same dtype, as int32. */
TpNode *tp_graph_search(const TpCall *call, const TpValue *sorted, const TpValue *values,
                        bool after_equals);
/* As tp_gpu_pack_flags() and tp_gpu_compact(). `total` flags are set. */
TpNode *tp_graph_pack_flags(const TpCall *call, const TpValue *flags);
TpNode *tp_graph_compact(const TpCall *call, const TpValue *words, const TpValue *totals,
                         int32_t total);

/* Reads and writes at int32 positions */

/* Lazy. The table's elements count in C order, and a position outside them gives any value. */
TpNode *tp_graph_gather(const TpCall *call, const TpValue *table, const TpValue *positions);
/* `count` slots, as TpTally describes. `values` may be NULL. Needs compute shaders. */
TpNode *tp_graph_tally(const TpCall *call, TpTallyKind kind, const TpValue *positions,
                       const TpValue *values, int32_t count);
/* Stores each value at its position in the cell. The positions ascend; of equals, the last wins. */
int tp_graph_scatter(const TpCall *call, TpCell *cell, const TpValue *positions,
                     const TpValue *values);
/* A node with the value of the bool `is_stray`. It must never be written. If it is true, reading
 * anything made from it fails with an index error that has this message. */
TpNode *tp_graph_check_index(const TpCall *call, const TpValue *is_stray, const char *message);

static inline TpDType tp_fourier_dtype(const TpFourier *fourier, bool real) {
  return real ? tp_dtype_real(fourier->dtype) : fourier->dtype;
}

/* Casts the value to the transform's input dtype. Never lazy. */
TpNode *tp_graph_fourier(const TpCall *call, const TpValue *value, const TpFourier *fourier);

/* Evaluation */

/* Views of one cell may differ in dtype. This gives its node the dtype of the view that is about
 * to be read or written. */
int tp_graph_reinterpret(const TpCall *call, TpCell *cell, TpDType dtype);
/* Fails if the node is too large to be stored. */
int tp_graph_check_size(const TpCall *call, const TpNode *node);
/* Queues the work that puts the node on the device. */
int tp_graph_evaluate(const TpCall *call, TpNode *node);
/* Calls `action` on each lazy node that a tensor refers to and that can be stored, oldest first,
 * until it fails. Returns how many of them it evaluated. */
int tp_graph_for_each_lazy_tensor(const TpCall *call, int (*action)(const TpCall *, TpNode *));
/* A future whose values are the node's. The node may be empty. */
TpFuture *tp_graph_read(const TpCall *call, TpNode *node, bool in_background);

#endif
