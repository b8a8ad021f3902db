/* Writes. Whoever else holds the old node keeps seeing the old values. */
#include <stdlib.h>

#include "graph/fuse.h"
#include "graph/output.h"

/* A write to less than 1 / SMALL_WRITE_RATIO of a node is worth an extra kernel if that lets it
 * happen in place. A larger one is quicker as one kernel into a new storage. */
enum { SMALL_WRITE_RATIO = 4 };

/* Reorders both views alike, so that the target's strides are positive and descend. */
static void sort_axes(TpView *target, TpView *source) {
  int order[TP_MAX_RANK];
  for (int axis = 0; axis < target->rank; axis++) {
    if (target->strides[axis] < 0) {
      tp_view_flip(target, axis);
      tp_view_flip(source, axis);
    }
    int place = axis;
    for (; place > 0 && target->strides[order[place - 1]] < target->strides[axis]; place--)
      order[place] = order[place - 1];
    order[place] = axis;
  }
  tp_view_permute(target, order);
  tp_view_permute(source, order);
}

static int write_target(const TpCall *call, TpCell *cell, const TpView *target,
                        const TpValue *value) {
  TpNode *old = cell->node;
  TpFused *fused =
      tp_fuse(call, &(TpFuseRequest){*value, old->dtype, .target = target, .background = old});
  if (!fused) return -1;
  int status = -1;
  if (value->node != old && tp_node_is_exclusive(old)) {
    status = tp_gpu_write(old->storage, &fused->expr, call->profile);
    if (status == 0) {
      tp_host_release(old->values);
      old->values = NULL;
      tp_cell_touch(cell);
    }
  } else {
    TpNode *node = tp_output_create(call, old->dtype, (int32_t)old->count);
    if (node) status = tp_gpu_map(node->storage, &fused->expr, call->profile);
    if (status == 0)
      tp_cell_set(cell, node);
    else
      tp_node_release(node);
  }
  free(fused);
  return status;
}

/* The value may be the only reader of the old node, so it is computed first. */
static int write_detached(const TpCall *call, TpCell *cell, const TpView *target,
                          const TpValue *value) {
  TpValue detached = *value;
  if (value->node == cell->node)
    detached = (TpValue){tp_graph_cast(call, value, cell->node->dtype), tp_view_dense(target)};
  else
    tp_node_retain(detached.node);
  int status = detached.node ? 0 : -1;
  if (status == 0 && tp_node_is_lazy(detached.node))
    status = tp_graph_evaluate(call, detached.node);
  if (status == 0) status = write_target(call, cell, target, &detached);
  tp_node_release(detached.node);
  return status;
}

int tp_graph_write(const TpCall *call, TpCell *cell, const TpView *target, const TpValue *value) {
  TpNode *old = cell->node;
  if (value->node == old && tp_view_equal(target, &value->view)) return 0;
  TpView place = *target;
  TpValue sorted = *value;
  sort_axes(&place, &sorted.view);
  if (tp_view_is_whole(&place, old->count)) {
    TpNode *node = tp_graph_cast(call, &sorted, old->dtype);
    if (node) tp_cell_set(cell, node);
    return node ? 0 : -1;
  }
  if (tp_graph_evaluate(call, old) < 0) return -1;
  bool small = tp_view_count(&place) < old->count / SMALL_WRITE_RATIO;
  bool shared = old->refs > 1 || value->node == old;
  return (small && shared ? write_detached : write_target)(call, cell, &place, &sorted);
}

int tp_graph_write_where(const TpCall *call, TpCell *cell, const TpView *target,
                         const TpValue *mask, const TpValue *value) {
  TpDType dtype = cell->node->dtype;
  TpValue inputs[] = {*mask, *value, {cell->node, *target}};
  TpValue chosen = {tp_graph_map(call, TP_OP_WHERE, (TpSignature){dtype, dtype}, inputs, 3),
                    tp_view_dense(target)};
  int status = chosen.node ? tp_graph_write(call, cell, target, &chosen) : -1;
  tp_node_release(chosen.node);
  return status;
}
