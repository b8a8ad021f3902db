/* Writes. Whoever else holds the old node keeps seeing the old values. */
#include <stdlib.h>

#include "graph/fuse.h"
#include "graph/in_place.h"
#include "graph/output.h"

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

static int write_fused(const TpCall *call, TpCell *cell, const TpFused *fused, bool in_place) {
  TpNode *old = cell->node;
  int status = -1;
  if (in_place) {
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
  return status;
}

/* The value is not the cell's own node. */
static int write_part(const TpCall *call, TpCell *cell, const TpView *target,
                      const TpValue *value) {
  TpNode *old = cell->node;
  /* A store gives the other elements of its texel the bits that they had, so an invocation that
   * reads those gets the same values before and after. A draw cannot read its own target. */
  TpOverwrite overwrite = {old};
  if (tp_gpu_info(call->graph->gpu)->has_scattered_stores)
    overwrite =
        (TpOverwrite){old, target, tp_value_is_node(value, old->dtype) ? value->node : NULL};
  if (tp_graph_evaluate(call, old) < 0 || tp_in_place_prepare(call, &overwrite) < 0) return -1;
  TpView place = *target;
  TpFuseRequest request = {*value, old->dtype, .target = &place, .background = old};
  sort_axes(&place, &request.root.view);
  TpFused *fused = tp_fuse(call, &request);
  bool in_place = tp_in_place_is_safe(&overwrite);
  bool is_updated = in_place && tp_in_place_spoils_update(&overwrite);
  int status = fused ? write_fused(call, cell, fused, in_place) : -1;
  free(fused);
  /* What it read is gone, but its own values are now there. */
  if (status == 0 && is_updated) tp_node_become_copy(overwrite.update, &(TpValue){old, *target});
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
  if (value->node != old) return write_part(call, cell, target, value);
  /* As a lazy copy, it is a reader like any other. */
  TpValue copy = {tp_graph_map(call, TP_OP_CAST, (TpSignature){old->dtype, old->dtype}, value, 1),
                  tp_view_dense(target)};
  int status = copy.node ? write_part(call, cell, target, &copy) : -1;
  tp_node_release(copy.node);
  return status;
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
