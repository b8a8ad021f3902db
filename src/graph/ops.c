/* The ops that make new nodes. */
#include <stdlib.h>

#include "graph/fuse.h"
#include "graph/output.h"

TpNode *tp_graph_map(const TpCall *call, TpOp op, TpSignature signature, const TpValue *operands,
                     int operand_count) {
  TpNode *node = tp_node_create_lazy(call, TP_NODE_MAP, signature.result,
                                     tp_view_size(&operands[0].view), operands, operand_count);
  if (!node) return NULL;
  node->op = op;
  node->operand_dtype = signature.operands;
  return tp_fuse_within_bounds(call, node);
}

TpNode *tp_graph_custom(const TpCall *call, TpCustomOp *custom, const TpValue *operands) {
  TpNode *node = tp_node_create_lazy(call, TP_NODE_MAP, custom->signature.result,
                                     tp_view_size(&operands[0].view), operands, custom->arity);
  if (!node) return NULL;
  node->op = TP_OP_CUSTOM;
  node->operand_dtype = custom->signature.operands;
  node->custom = tp_custom_retain(custom);
  return tp_fuse_within_bounds(call, node);
}

/* If the value undoes a copy that is still lazy, as a second transpose may: that copy's source. */
static TpNode *source_of_undone_copy(const TpValue *value, TpDType dtype) {
  const TpNode *copy = value->node;
  if (copy->kind != TP_NODE_MAP || copy->op != TP_OP_CAST || copy->dtype != dtype) return NULL;
  const TpValue *source = &copy->operands[0].value;
  TpValue seen = {source->node};
  bool is_undone = source->node->storage && tp_view_size(&value->view) == source->node->count &&
                   tp_view_compose(&value->view, &source->view, &seen.view) &&
                   tp_value_is_node(&seen, dtype);
  return is_undone ? source->node : NULL;
}

TpNode *tp_graph_cast(const TpCall *call, const TpValue *value, TpDType dtype) {
  if (tp_value_is_node(value, dtype)) return tp_node_retain(value->node);
  TpNode *source = source_of_undone_copy(value, dtype);
  if (source) return tp_node_alias(source, dtype);
  return tp_graph_map(call, TP_OP_CAST, (TpSignature){dtype, dtype}, value, 1);
}

TpNode *tp_graph_bitcast(const TpCall *call, const TpValue *value, TpDType dtype) {
  TpNode *output = tp_output_create(call, dtype, tp_view_count(&value->view));
  /* A storage has no dtype, so a copy does it. */
  TpFused *fused = output ? tp_fuse(call, &(TpFuseRequest){*value, value->node->dtype}) : NULL;
  int status = fused ? tp_gpu_map(output->storage, &fused->expr, call->profile) : -1;
  free(fused);
  return tp_output_finish(output, status);
}

TpNode *tp_graph_counter(const TpCall *call, int32_t first, int32_t count) {
  TpNode *node = tp_node_create_lazy(call, TP_NODE_COUNTER, TP_INT32, count, NULL, 0);
  if (node) node->first = first;
  return node;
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

/* Describes the view as rows over the axes before `axis`. False if that takes more than two
 * strides. */
static bool as_rows(const TpView *view, int axis, TpPiece *piece) {
  TpView rows = *view, columns = *view;
  rows.rank = axis;
  tp_view_remove_axes(&columns, ((TpAxes)1 << axis) - 1);
  tp_view_merge(&rows);
  tp_view_merge(&columns);
  *piece = (TpPiece){.length = tp_view_count(&columns),
                     .offset = (int32_t)view->offset,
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
