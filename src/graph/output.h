/* What the ops that queue a kernel at once have in common. */
#ifndef TP_GRAPH_OUTPUT_H
#define TP_GRAPH_OUTPUT_H

#include "graph/graph.h"

/* A ready node whose storage is yet to be written, or NULL. */
static inline TpNode *tp_output_create(const TpCall *call, TpDType dtype, int32_t count) {
  int64_t bytes = (int64_t)count * tp_dtype_size(dtype);
  return tp_node_from_storage(dtype, count, tp_storage_create(call->graph->gpu, bytes));
}

/* Passes on the node, or releases it if queueing its kernel failed. */
static inline TpNode *tp_output_finish(TpNode *node, int status) {
  if (status == 0) return node;
  tp_node_release(node);
  return NULL;
}

/* A node whose storage has the value's elements, in order and in this dtype. */
static inline TpNode *tp_graph_make_dense(const TpCall *call, const TpValue *value, TpDType dtype) {
  TpNode *node = tp_graph_cast(call, value, dtype);
  return tp_output_finish(node, node ? tp_graph_evaluate(call, node) : -1);
}

#endif
