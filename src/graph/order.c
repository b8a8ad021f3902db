#include "graph/order.h"

#include <stdlib.h>

#include "gpu/kernels/order.h"
#include "graph/fuse.h"

/* A ready node whose storage is yet to be written. */
static TpNode *create_result(const TpCall *call, TpDType dtype, int32_t count) {
  int64_t bytes = (int64_t)count * tp_dtype_size(dtype);
  return tp_node_from_storage(dtype, count, tp_storage_create(call->graph->gpu, bytes));
}

static TpNode *unless_failed(TpNode *node, int status) {
  if (status == 0) return node;
  tp_node_release(node);
  return NULL;
}

/* A node with the value's elements, in order, in its storage. */
static TpNode *make_dense(const TpCall *call, const TpValue *value) {
  TpNode *node = tp_graph_cast(call, value, value->node->dtype);
  return unless_failed(node, node ? tp_graph_evaluate(call, node) : -1);
}

TpNode *tp_graph_scan(const TpCall *call, TpOp combine, const TpValue *value, int axis) {
  const TpView *view = &value->view;
  TpScan scan = {combine, .outer = 1, .length = view->shape[axis], .inner = 1};
  for (int other = 0; other < view->rank; other++)
    if (other != axis) *(other < axis ? &scan.outer : &scan.inner) *= view->shape[other];
  TpFuseRequest request = {*value, value->node->dtype, .kernel_loops = true, .kernel_sources = 1};
  TpNode *result = create_result(call, request.dtype, tp_view_count(&value->view));
  TpFused *fused = result ? tp_fuse(call, &request) : NULL;
  int status = fused ? tp_gpu_scan(result->storage, &fused->expr, &scan, call->profile) : -1;
  free(fused);
  return unless_failed(result, status);
}

TpNode *tp_graph_sort(const TpCall *call, const TpValue *value, bool descending,
                      bool gives_positions) {
  int32_t length = value->view.shape[value->view.rank - 1];
  TpSort sort = {value->node->dtype, tp_view_count(&value->view) / length, length, descending,
                 gives_positions};
  TpNode *result =
      create_result(call, gives_positions ? TP_INT32 : sort.dtype, tp_view_count(&value->view));
  TpNode *input = result ? make_dense(call, value) : NULL;
  int status = input ? tp_gpu_sort(result->storage, input->storage, &sort, call->profile) : -1;
  tp_node_release(input);
  return unless_failed(result, status);
}

TpNode *tp_graph_search(const TpCall *call, const TpValue *sorted, const TpValue *values,
                        bool after_equals) {
  TpSearch search = {tp_view_count(&sorted->view), after_equals};
  TpFuseRequest request = {*values, sorted->node->dtype, .kernel_sources = 1};
  TpNode *result = create_result(call, TP_INT32, tp_view_count(&values->view));
  TpNode *table = result ? make_dense(call, sorted) : NULL;
  TpFused *fused = table ? tp_fuse(call, &request) : NULL;
  int status =
      fused ? tp_gpu_search(result->storage, table->storage, &fused->expr, &search, call->profile)
            : -1;
  free(fused);
  tp_node_release(table);
  return unless_failed(result, status);
}

TpNode *tp_graph_compact(const TpCall *call, const TpValue *counts, int32_t total) {
  TpNode *result = create_result(call, TP_INT32, total);
  TpNode *input = result ? make_dense(call, counts) : NULL;
  int status = input ? tp_gpu_compact(result->storage, input->storage, call->profile) : -1;
  tp_node_release(input);
  return unless_failed(result, status);
}
