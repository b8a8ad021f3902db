#include "graph/node.h"

#include <stdlib.h>

#include "gpu/api/sharing.h"

void tp_graph_init(TpGraph *graph, TpGpu *gpu) {
  *graph = (TpGraph){.gpu = gpu};
  tp_list_init(&graph->lazy);
}

static TpNode *create(TpNodeKind kind, TpDType dtype, int32_t count, int operand_count) {
  TpNode *node = malloc(sizeof *node + sizeof(TpEdge) * (size_t)operand_count);
  if (!node) {
    tp_fail_no_memory();
    return NULL;
  }
  *node = (TpNode){.refs = 1, .kind = kind, .dtype = dtype, .count = count};
  tp_list_init(&node->lazy);
  return node;
}

TpNode *tp_node_from_host(TpDType dtype, int32_t count, TpHost *values) {
  TpNode *node = values ? create(TP_NODE_READY, dtype, count, 0) : NULL;
  if (node)
    node->values = values;
  else
    tp_host_release(values);
  return node;
}

TpNode *tp_node_from_storage(TpDType dtype, int32_t count, TpStorage *storage) {
  TpNode *node = storage ? create(TP_NODE_READY, dtype, count, 0) : NULL;
  if (node)
    node->storage = storage;
  else
    tp_storage_release(storage);
  return node;
}

TpNode *tp_node_borrow(TpGpu *gpu, TpDType dtype, int32_t count, uint32_t buffer, int64_t offset,
                       int64_t buffer_bytes) {
  int64_t bytes = (int64_t)count * tp_dtype_size(dtype);
  TpNode *node =
      tp_gpu_can_borrow(gpu, offset, bytes, buffer_bytes)
          ? tp_node_from_storage(dtype, count, tp_storage_borrow(gpu, buffer, offset, bytes))
          : create(TP_NODE_READY, dtype, count, 0);
  if (!node) return NULL;
  node->borrowed_buffer = buffer;
  node->borrowed_offset = offset;
  return node;
}

TpNode *tp_node_create_lazy(const TpCall *call, TpNodeKind kind, TpDType dtype, int32_t count,
                            const TpValue *operands, int operand_count) {
  TpNode *node = create(kind, dtype, count, operand_count);
  if (!node) return NULL;
  node->operand_count = operand_count;
  for (int i = 0; i < operand_count; i++) {
    TpNode *operand = tp_node_retain(operands[i].node);
    node->operands[i] =
        (TpEdge){operands[i], tp_node_is_on_host(operand) && operand->count <= call->uniform_size};
  }
  tp_list_append(&call->graph->lazy, &node->lazy);
  return node;
}

TpNode *tp_node_retain(TpNode *node) {
  node->refs++;
  return node;
}

/* Recurses no deeper than the bound on lazy ops. */
static void drop_operands(TpNode *node) {
  tp_list_remove(&node->lazy);
  for (int i = 0; i < node->operand_count; i++) tp_node_release(node->operands[i].value.node);
  node->operand_count = 0;
  tp_custom_release(node->custom);
  node->custom = NULL;
}

void tp_node_release(TpNode *node) {
  if (!node || --node->refs > 0) return;
  drop_operands(node);
  tp_host_release(node->values);
  tp_storage_release(node->storage);
  tp_future_release(node->download);
  free(node);
}

void tp_node_set_storage(TpNode *node, TpStorage *storage) {
  node->kind = TP_NODE_READY;
  node->storage = storage;
  drop_operands(node);
}

bool tp_node_is_exclusive(const TpNode *node) {
  return node->refs == 1 && (!node->download || tp_future_is_done(node->download));
}

TpCell *tp_cell_create(TpNode *node) {
  TpCell *cell = node ? tp_allocate(sizeof *cell) : NULL;
  if (!cell) {
    tp_node_release(node);
    return NULL;
  }
  *cell = (TpCell){.refs = 1, .node = node};
  node->cells++;
  return cell;
}

void tp_cell_set(TpCell *cell, TpNode *node) {
  node->cells++;
  cell->node->cells--;
  tp_node_release(cell->node);
  cell->node = node;
  cell->version++;
}

void tp_cell_touch(TpCell *cell) {
  tp_future_release(cell->node->download);
  cell->node->download = NULL;
  cell->version++;
}

TpCell *tp_cell_retain(TpCell *cell) {
  cell->refs++;
  return cell;
}

void tp_cell_release(TpCell *cell) {
  if (!cell || --cell->refs > 0) return;
  cell->node->cells--;
  tp_node_release(cell->node);
  free(cell);
}
