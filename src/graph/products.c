/* Matrix products, convolutions and attention. */
#include <assert.h>
#include <stdlib.h>

#include "graph/fuse.h"
#include "graph/output.h"

/* From this inner length on, a product with a vector is quicker as a reduction, which splits the
 * long axis. */
enum { MIN_REDUCED_PRODUCT = 256 };

static void remove_axis(TpValue operands[2], int axis) {
  for (int i = 0; i < 2; i++) tp_view_remove_axes(&operands[i].view, (TpAxes)1 << axis);
}

/* Joins batch axes, and makes a batch that shares one B into more rows of A. */
static void merge_batch(TpValue operands[2]) {
  TpView *a = &operands[0].view, *b = &operands[1].view;
  assert(a->rank >= 2);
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
  return tp_fuse_within_bounds(call, node);
}

/* The operands have one dtype and one batch shape. */
static TpNode *multiply(const TpCall *call, TpValue operands[2]) {
  merge_batch(operands);
  TpDType dtype = operands[0].node->dtype;
  int rank = operands[0].view.rank;
  int64_t m = operands[0].view.shape[rank - 2];
  int64_t k = operands[0].view.shape[rank - 1];
  int64_t n = operands[1].view.shape[rank - 1];
  int64_t count = n;
  for (int axis = 0; axis < rank - 1; axis++) count *= operands[0].view.shape[axis];
  int64_t max_count = tp_gpu_info(call->graph->gpu)->max_bytes / tp_dtype_size(dtype);
  bool is_long = k >= MIN_REDUCED_PRODUCT || tp_gpu_reduces_as_rows(call->graph->gpu, count, k);
  if ((m == 1 || n == 1) && is_long && rank < TP_MAX_RANK &&
      count * k <= tp_min(max_count, TP_MAX_ELEMENTS))
    return reduce_products(call, operands);
  return create_product(call, operands, (int32_t)count, &(TpWindows){0});
}

/* The value in this dtype and shape, copied if need be. The result owns its node, if it has one. */
static TpValue converted(const TpCall *call, const TpValue *value, TpDType dtype,
                         const TpView *shape) {
  TpView view = value->view;
  if (value->node->dtype == dtype && tp_view_reshape(&view, shape))
    return (TpValue){tp_node_retain(value->node), view};
  return (TpValue){tp_graph_cast(call, value, dtype), tp_view_dense(shape)};
}

static void broadcast_batches(TpView *a, TpView *b) {
  TpView *const views[] = {a, b};
  while (a->rank != b->rank) tp_view_insert_axis(views[b->rank < a->rank], 0);
  for (int axis = 0; axis < a->rank - 2; axis++) {
    for (int i = 0; i < 2; i++) {
      if (views[i]->shape[axis] != 1) continue;
      views[i]->shape[axis] = views[1 - i]->shape[axis];
      views[i]->strides[axis] = 0;
    }
  }
}

TpNode *tp_graph_matmul(const TpCall *call, const TpValue operands[2], TpDType dtype) {
  TpValue matrices[2];
  for (int i = 0; i < 2; i++) {
    matrices[i] = converted(call, &operands[i], dtype, &operands[i].view);
    if (matrices[i].view.rank == 1) tp_view_insert_axis(&matrices[i].view, i);
  }
  broadcast_batches(&matrices[0].view, &matrices[1].view);
  TpNode *product = matrices[0].node && matrices[1].node ? multiply(call, matrices) : NULL;
  for (int i = 0; i < 2; i++) tp_node_release(matrices[i].node);
  return product;
}

TpNode *tp_graph_convolve(const TpCall *call, const TpValue operands[2], TpDType dtype, int groups,
                          const TpWindows *windows) {
  const int32_t *images = operands[0].view.shape, *filter = operands[1].view.shape;
  TpView a = {5, .shape = {images[0], images[1], images[2], groups, filter[2]}};
  TpView b = {3, .shape = {filter[0] * filter[1] * filter[2], groups, filter[3] / groups}};
  TpValue grouped[] = {converted(call, &operands[0], dtype, &a),
                       converted(call, &operands[1], dtype, &b)};
  tp_view_permute(&grouped[0].view, (int[]){3, 0, 1, 2, 4});
  tp_view_permute(&grouped[1].view, (int[]){1, 0, 2});
  int32_t count = images[0] * windows->output[0] * windows->output[1] * filter[3];
  TpNode *product =
      grouped[0].node && grouped[1].node ? create_product(call, grouped, count, windows) : NULL;
  for (int i = 0; i < 2; i++) tp_node_release(grouped[i].node);
  return product;
}

/* The value in a storage, with 16-byte aligned rows. The result owns its node, if it has one. */
static TpValue stored_in_rows(const TpCall *call, const TpValue *value) {
  if (!tp_rows_are_aligned(&value->view, TP_FLOAT32))
    return (TpValue){tp_graph_make_dense(call, value, TP_FLOAT32), tp_view_dense(&value->view)};
  int status = tp_graph_evaluate(call, value->node);
  return (TpValue){status == 0 ? tp_node_retain(value->node) : NULL, value->view};
}

static int queue_attention(const TpCall *call, TpStorage *output, TpAttend *attend,
                           const TpValue *mask) {
  if (!mask) return tp_gpu_attend(output, NULL, attend, call->profile);
  TpFuseRequest request = {*mask, mask->node->dtype, .kernel_loops = true, .kernel_sources = 3};
  int rows = mask->view.rank - 2;
  attend->mask_has_rows = mask->view.strides[rows] != 0;
  if (!attend->mask_has_rows) request.root.view.shape[rows] = 1;
  TpFused *fused = tp_fuse(call, &request);
  int status = fused ? tp_gpu_attend(output, &fused->expr, attend, call->profile) : -1;
  free(fused);
  return status;
}

TpNode *tp_graph_attend(const TpCall *call, const TpValue operands[3], const TpValue *mask,
                        float scale, int32_t last_seen, int32_t count) {
  TpAttend attend = {.scale = scale, .last_seen = last_seen};
  TpNode *stored[3] = {0};
  for (int i = 0; i < 3 && (i == 0 || stored[i - 1]); i++) {
    TpValue rows = stored_in_rows(call, &operands[i]);
    stored[i] = rows.node;
    if (rows.node) attend.operands[i] = (TpOperand){rows.node->storage, rows.view};
  }
  TpNode *output = stored[2] ? tp_output_create(call, TP_FLOAT32, count) : NULL;
  int status = output ? queue_attention(call, output->storage, &attend, mask) : -1;
  for (int i = 0; i < 3; i++) tp_node_release(stored[i]);
  return tp_output_finish(output, status);
}
