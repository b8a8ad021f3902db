/* The ops that make new nodes. */
#include <stdlib.h>

#include "graph/fuse.h"
#include "graph/output.h"

/* From here on, a product with a vector is quicker as a reduction, which splits the long axis. */
enum { MIN_REDUCED_PRODUCT = 256 };

static TpNode *within_bounds(const TpCall *call, TpNode *node) {
  if (!node || (tp_gpu_check_bytes(call->graph->gpu, tp_node_bytes(node)) == 0 &&
                tp_fuse_bound(call, node) == 0))
    return node;
  tp_node_release(node);
  return NULL;
}

TpNode *tp_graph_map(const TpCall *call, TpOp op, TpSignature signature, const TpValue *operands,
                     int operand_count) {
  TpNode *node = tp_node_create_lazy(call, TP_NODE_MAP, signature.result,
                                     tp_view_count(&operands[0].view), operands, operand_count);
  if (!node) return NULL;
  node->op = op;
  node->operand_dtype = signature.operands;
  return within_bounds(call, node);
}

TpNode *tp_graph_custom(const TpCall *call, TpCustomOp *custom, const TpValue *operands) {
  TpNode *node = tp_node_create_lazy(call, TP_NODE_MAP, custom->signature.result,
                                     tp_view_count(&operands[0].view), operands, custom->arity);
  if (!node) return NULL;
  node->op = TP_OP_CUSTOM;
  node->operand_dtype = custom->signature.operands;
  node->custom = tp_custom_retain(custom);
  return within_bounds(call, node);
}

TpNode *tp_graph_cast(const TpCall *call, const TpValue *value, TpDType dtype) {
  if (tp_value_is_node(value, dtype)) return tp_node_retain(value->node);
  return tp_graph_map(call, TP_OP_CAST, (TpSignature){dtype, dtype}, value, 1);
}

TpNode *tp_graph_counter(const TpCall *call, int32_t count) {
  return tp_node_create_lazy(call, TP_NODE_COUNTER, TP_INT32, count, NULL, 0);
}

/* Brings the reduced axes together, at the last of them, and measures the three parts. */
static void gather_axes(TpView *view, TpAxes axes, TpReduce *reduce) {
  int last = view->rank - 1;
  while (last >= 0 && !(tp_axes_have(axes, last) && view->shape[last] > 1)) last--;
  int32_t *const lengths[] = {&reduce->outer, &reduce->length, &reduce->inner};
  int order[TP_MAX_RANK];
  int placed = 0;
  for (int part = 0; part < 3; part++) {
    *lengths[part] = 1;
    for (int axis = 0; axis < view->rank; axis++) {
      if ((tp_axes_have(axes, axis) ? 1 : last < 0 || axis < last ? 0 : 2) != part) continue;
      order[placed++] = axis;
      *lengths[part] *= view->shape[axis];
    }
  }
  tp_view_permute(view, order);
}

TpNode *tp_graph_reduce(const TpCall *call, TpReduction reduction, const TpValue *value,
                        TpDType dtype, TpAxes axes) {
  bool gives_index = tp_reductions[reduction].gives_index;
  TpFuseRequest request = {*value, dtype, .kernel_loops = true, .kernel_sources = gives_index};
  TpReduce reduce = {.reduction = reduction};
  gather_axes(&request.root.view, axes, &reduce);
  TpDType result = gives_index ? TP_INT64 : dtype;
  int32_t count = reduce.outer * reduce.inner;
  TpNode *output = tp_output_create(call, result, count);
  TpFused *fused = output ? tp_fuse(call, &request) : NULL;
  int status = fused ? tp_gpu_reduce(output->storage, &fused->expr, &reduce, call->profile) : -1;
  free(fused);
  return tp_output_finish(output, status);
}

static void remove_axis(TpValue operands[2], int axis) {
  for (int i = 0; i < 2; i++) tp_view_remove_axes(&operands[i].view, (TpAxes)1 << axis);
}

/* Joins batch axes, and makes a batch that shares one B into more rows of A. */
static void merge_batch(TpValue operands[2]) {
  TpView *a = &operands[0].view, *b = &operands[1].view;
  for (int axis = a->rank - 3; axis >= 0; axis--) {
    int next = axis + 1;
    bool next_is_rows = next == a->rank - 2;
    if (next_is_rows && a->shape[next] == 1) a->strides[next] = a->strides[axis];
    int64_t b_span = next_is_rows ? 0 : (int64_t)b->strides[next] * b->shape[next];
    bool joins = a->strides[axis] == (int64_t)a->strides[next] * a->shape[next] &&
                 b->strides[axis] == b_span;
    if (a->shape[axis] != 1 && !joins) continue;
    a->shape[next] *= a->shape[axis];
    if (!next_is_rows) b->shape[next] = a->shape[next];
    remove_axis(operands, axis);
  }
}

/* (batch..., m, k, 1) * (batch..., 1, k, n), summed over k. */
static TpNode *reduce_products(const TpCall *call, TpValue operands[2]) {
  TpView *a = &operands[0].view, *b = &operands[1].view;
  TpDType dtype = operands[0].node->dtype;
  int rank = a->rank;
  tp_view_insert_axis(a, rank);
  tp_view_insert_axis(b, rank - 2);
  a->shape[rank] = b->shape[rank];
  b->shape[rank - 2] = a->shape[rank - 2];
  TpValue products = {tp_graph_map(call, TP_OP_multiply, (TpSignature){dtype, dtype}, operands, 2),
                      tp_view_dense(a)};
  if (!products.node) return NULL;
  TpNode *sums = tp_graph_reduce(call, TP_REDUCE_SUM, &products, dtype, (TpAxes)1 << (rank - 1));
  tp_node_release(products.node);
  return sums;
}

static TpNode *create_product(const TpCall *call, const TpValue operands[2], int32_t count,
                              const TpWindows *windows) {
  for (int i = 0; i < 2; i++)
    if (tp_graph_evaluate(call, operands[i].node) < 0) return NULL;
  TpDType dtype = operands[0].node->dtype;
  TpNode *node = tp_node_create_lazy(call, TP_NODE_MATMUL, dtype, count, operands, 2);
  if (node) node->windows = *windows;
  return within_bounds(call, node);
}

TpNode *tp_graph_matmul(const TpCall *call, const TpValue *a, const TpValue *b) {
  TpValue operands[] = {*a, *b};
  merge_batch(operands);
  TpDType dtype = a->node->dtype;
  int rank = operands[0].view.rank;
  int64_t m = operands[0].view.shape[rank - 2];
  int64_t k = operands[0].view.shape[rank - 1];
  int64_t n = operands[1].view.shape[rank - 1];
  int64_t count = n;
  for (int axis = 0; axis < rank - 1; axis++) count *= operands[0].view.shape[axis];
  int64_t max_count = tp_gpu_info(call->graph->gpu)->max_bytes / tp_dtype_size(dtype);
  if ((m == 1 || n == 1) && k >= MIN_REDUCED_PRODUCT && rank < TP_MAX_RANK &&
      count * k <= tp_min(max_count, TP_MAX_ELEMENTS))
    return reduce_products(call, operands);
  return create_product(call, operands, (int32_t)count, &(TpWindows){0});
}

TpNode *tp_graph_convolve(const TpCall *call, const TpValue *images, const TpValue *filter,
                          const TpWindows *windows) {
  int32_t pixels = images->view.shape[1] * windows->output[0] * windows->output[1];
  int32_t channels = filter->view.shape[0] * filter->view.shape[2];
  return create_product(call, (TpValue[]){*images, *filter}, pixels * channels, windows);
}

/* The value as a float32 storage of its own. */
static TpStorage *store_row(const TpCall *call, const TpValue *value) {
  TpNode *node = tp_graph_cast(call, value, TP_FLOAT32);
  TpStorage *storage =
      node && tp_graph_evaluate(call, node) == 0 ? tp_storage_retain(node->storage) : NULL;
  tp_node_release(node);
  return storage;
}

TpNode *tp_graph_normalise(const TpCall *call, TpRowOp op, const TpValue *value, float epsilon,
                           const TpValue *affine) {
  int32_t count = tp_view_count(&value->view), length = value->view.shape[value->view.rank - 1];
  TpNormalise normalise = {op, count / length, length, epsilon};
  if (affine) normalise.scale = store_row(call, &affine[0]);
  if (normalise.scale) normalise.bias = store_row(call, &affine[1]);
  TpFuseRequest request = {*value, TP_FLOAT32, .kernel_loops = true,
                           .kernel_sources = affine ? 2 : 0};
  TpNode *output = !affine || normalise.bias ? tp_output_create(call, TP_FLOAT32, count) : NULL;
  TpFused *fused = output ? tp_fuse(call, &request) : NULL;
  int status =
      fused ? tp_gpu_normalise(output->storage, &fused->expr, &normalise, call->profile) : -1;
  free(fused);
  tp_storage_release(normalise.scale);
  tp_storage_release(normalise.bias);
  return tp_output_finish(output, status);
}

/* Describes the view as rows over the axes before `axis`. False if two strides cannot. */
static bool as_rows(const TpView *view, int axis, TpPiece *piece) {
  TpView rows = *view, columns = *view;
  rows.rank = axis;
  tp_view_remove_axes(&columns, ((TpAxes)1 << axis) - 1);
  tp_view_merge(&rows);
  tp_view_merge(&columns);
  *piece = (TpPiece){.length = tp_view_count(&columns),
                     .offset = view->offset,
                     .row_stride = rows.rank ? rows.strides[0] : 0,
                     .column_stride = columns.rank ? columns.strides[0] : 0};
  return rows.rank <= 1 && columns.rank <= 1;
}

/* The piece holds a reference to its storage. */
static int make_piece(const TpCall *call, const TpValue *value, int axis, TpDType dtype,
                      TpPiece *piece) {
  TpNode *node = NULL;
  /* A shader can read few buffers, so a borrowed one is copied. */
  if (value->node->dtype == dtype && !value->node->borrowed_buffer &&
      as_rows(&value->view, axis, piece)) {
    node = tp_node_retain(value->node);
  } else {
    TpView dense = tp_view_dense(&value->view);
    as_rows(&dense, axis, piece);
    node = tp_graph_cast(call, value, dtype);
  }
  int status = node ? tp_graph_evaluate(call, node) : -1;
  if (status == 0) piece->storage = tp_storage_retain(node->storage);
  tp_node_release(node);
  return status;
}

TpNode *tp_graph_concat(const TpCall *call, const TpValue *values, int count, int axis,
                        TpDType dtype) {
  int32_t total = 0;
  for (int i = 0; i < count; i++) total += tp_view_count(&values[i].view);
  int32_t rows = 1;
  for (int before = 0; before < axis; before++) rows *= values[0].view.shape[before];
  TpNode *output = tp_output_create(call, dtype, total);
  TpPiece *pieces = output ? tp_allocate(sizeof *pieces * (size_t)count) : NULL;
  int status = pieces ? 0 : -1;
  int piece_count = 0;
  for (int i = 0; i < count && status == 0; i++)
    if (tp_view_count(&values[i].view) > 0)
      status = make_piece(call, &values[i], axis, dtype, &pieces[piece_count++]);
  if (status == 0)
    status = tp_gpu_concat(output->storage, dtype, rows, pieces, piece_count, call->profile);
  for (int i = 0; i < piece_count; i++) tp_storage_release(pieces[i].storage);
  free(pieces);
  return tp_output_finish(output, status);
}
