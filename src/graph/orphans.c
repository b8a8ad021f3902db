#include "graph/orphans.h"

#include "graph/fuse.h"
#include "graph/graph.h"

enum {
  /* The orphans that a holder may keep, as a multiple of its own size. `a + b` stays lazy, and so
   * do loops that update two arrays. */
  MAX_TOTAL_RATIO = 2,
  /* A network's layers narrow by up to six times, and their bias and activation should fuse. */
  MAX_NEWEST_RATIO = 8,
};

static bool is_copy(const TpNode *node) {
  return node->kind == TP_NODE_MAP && node->op == TP_OP_CAST &&
         node->operands[0].value.node->dtype == node->dtype;
}

static bool keeps_too_much(const TpNode *node, TpOrphans orphans) {
  int64_t own = tp_node_bytes(node);
  /* A stencil's input is a little larger than its result. */
  return orphans.largest_bytes > TP_MIN_LARGE_BYTES &&
         (orphans.largest_bytes > own + own / 4 || orphans.total_bytes > MAX_TOTAL_RATIO * own);
}

void tp_orphans_trim(const TpCall *call, bool spares_newest) {
  TpGraph *graph = call->graph;
  TpLink spared;
  tp_list_init(&spared);
  const TpLink *newest = spares_newest ? graph->lazy.previous : NULL;
  graph->has_new_orphan = false;
  while (!tp_list_is_empty(&graph->holders)) {
    TpNode *node = TP_CONTAINER_OF(tp_list_take_first(&graph->holders), TpNode, holder);
    /* Its readers hold the same orphans, so they are checked instead. It is listed again when they
     * go. */
    if (!tp_list_is_empty(&node->readers)) continue;
    TpOrphans orphans = tp_fuse_orphans(call, node);
    if (!keeps_too_much(node, orphans)) continue;
    if (&node->lazy == newest && !is_copy(node) &&
        orphans.total_bytes <= MAX_NEWEST_RATIO * tp_node_bytes(node))
      tp_list_append(&spared, &node->holder);
    else
      tp_graph_evaluate(call, node);
  }
  if (!tp_list_is_empty(&spared)) tp_list_append(&graph->holders, tp_list_take_first(&spared));
}

static int free_orphans_of(const TpCall *call, TpNode *node) {
  if (tp_fuse_orphans(call, node).total_bytes > tp_node_bytes(node)) tp_graph_evaluate(call, node);
  return 0;
}

bool tp_orphans_free_memory(const TpCall *call) {
  return tp_graph_for_each_lazy_tensor(call, free_orphans_of) > 0;
}
