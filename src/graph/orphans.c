#include "graph/orphans.h"

#include "graph/graph.h"

enum {
  /* The orphans that a holder may keep, as a multiple of its own size. `a + b` stays lazy, and so
   * do loops that update two arrays. */
  MAX_TOTAL_RATIO = 2,
  /* A network's layers narrow by up to six times, and their bias and activation should fuse. */
  MAX_NEWEST_RATIO = 8,
  /* Once an orphan's holders take this many times its size, more of them change no decision. */
  AMPLE_RATIO = 8,
  /* Each holder counts the others, so it stops at this many, and takes a larger share. */
  MAX_COUNTED = 1024,
};

/* A holder's share of its orphans. Freeing one takes computing all of its holders, so each is
 * charged in proportion to its size: a frame is worth keeping for 256 masks of it. */
typedef struct {
  int64_t total_bytes, largest_bytes;
} Share;

/* Both traversals recurse no deeper than the bound on lazy ops. */
static int64_t holders_bytes(TpNode *node, uint64_t visit, int64_t enough, int *counted) {
  if (tp_list_is_empty(&node->readers)) return tp_node_bytes(node);
  int64_t bytes = 0;
  for (TpLink *link = node->readers.next;
       link != &node->readers && bytes < enough && ++*counted < MAX_COUNTED; link = link->next) {
    TpNode *reader = TP_CONTAINER_OF(link, TpEdge, link)->reader;
    if (reader->visit == visit) continue;
    reader->visit = visit;
    bytes += holders_bytes(reader, visit, enough - bytes, counted);
  }
  return bytes;
}

static int find_orphans(TpNode *node, uint64_t visit, TpNode **orphans, int count) {
  for (int i = 0; i < node->operand_count && count < TP_MAX_INPUTS; i++) {
    TpNode *operand = node->operands[i].value.node;
    if (operand->visit == visit) continue;
    operand->visit = visit;
    if (tp_node_is_lazy(operand))
      count = find_orphans(operand, visit, orphans, count);
    else if (operand->cells == 0 && !node->operands[i].uniform)
      orphans[count++] = operand;
  }
  return count;
}

static Share share_of(TpNode *holder) {
  TpNode *orphans[TP_MAX_INPUTS];
  int count = find_orphans(holder, ++holder->graph->visit, orphans, 0);
  int64_t own = tp_node_bytes(holder);
  Share share = {0};
  for (int i = 0; i < count; i++) {
    int64_t bytes = tp_node_bytes(orphans[i]);
    int64_t all = holders_bytes(orphans[i], ++holder->graph->visit, AMPLE_RATIO * bytes, &(int){0});
    if (all > own) bytes = (int64_t)((double)bytes * (double)own / (double)all);
    share.total_bytes += bytes;
    share.largest_bytes = tp_max(share.largest_bytes, bytes);
  }
  return share;
}

static bool is_copy(const TpNode *node) {
  return node->kind == TP_NODE_MAP && node->op == TP_OP_CAST &&
         node->operands[0].value.node->dtype == node->dtype;
}

static bool keeps_too_much(const TpNode *node, Share orphans) {
  int64_t own = tp_node_bytes(node);
  /* A stencil's input is a little larger than its result. */
  return orphans.largest_bytes > TP_MIN_LARGE_BYTES &&
         (orphans.largest_bytes > own + own / 4 || orphans.total_bytes > MAX_TOTAL_RATIO * own);
}

void tp_orphans_trim(const TpCall *call, bool spares_newest) {
  TpGraph *graph = call->graph;
  TpNode *spared = NULL;
  const TpLink *newest = spares_newest ? graph->lazy.previous : NULL;
  while (!tp_list_is_empty(&graph->holders)) {
    TpNode *node = TP_CONTAINER_OF(tp_list_take_first(&graph->holders), TpNode, holder);
    /* Its readers hold the same orphans, so they are checked instead. It is listed again when they
     * go. */
    if (!tp_list_is_empty(&node->readers)) continue;
    Share orphans = share_of(node);
    if (node == spared || !keeps_too_much(node, orphans)) continue;
    if (&node->lazy == newest && !is_copy(node) &&
        orphans.total_bytes <= MAX_NEWEST_RATIO * tp_node_bytes(node))
      spared = tp_node_retain(node);
    else
      tp_graph_evaluate(call, node);
  }
  graph->has_new_orphan = false;
  if (spared && tp_node_is_lazy(spared)) tp_node_list_holder(spared);
  tp_node_release(spared);
}

static int free_orphans_of(const TpCall *call, TpNode *node) {
  if (share_of(node).total_bytes > tp_node_bytes(node)) tp_graph_evaluate(call, node);
  return 0;
}

bool tp_orphans_free_memory(const TpCall *call) {
  return tp_graph_for_each_lazy_tensor(call, free_orphans_of) > 0;
}
