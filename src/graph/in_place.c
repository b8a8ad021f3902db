#include "graph/in_place.h"

#include "graph/graph.h"

enum {
  /* A reader of under 1 / SMALL_RATIO of the elements is worth a kernel of its own. */
  SMALL_RATIO = 4,
  /* Each write looks at every reader that it leaves, so it leaves only this many. */
  MAX_SPARED = 32,
};

static const TpEdge *first_edge_to(const TpNode *node) {
  return TP_CONTAINER_OF(node->readers.next, TpEdge, link);
}

/* Whether each element that the edge reads goes only to the same element of the update. */
static bool feeds_update(const TpEdge *edge, const TpNode *update) {
  for (;;) {
    const TpNode *reader = edge->reader;
    bool is_table = reader->op == TP_OP_GATHER && edge != reader->operands;
    if (reader->kind != TP_NODE_MAP || is_table) return false;
    if (reader == update) return true;
    if (reader->refs > 1 || tp_list_is_empty(&reader->readers)) return false;
    edge = first_edge_to(reader);
    if (!tp_view_is_whole(&edge->value.view, reader->count)) return false;
  }
}

static const TpEdge *find_obstacle(const TpOverwrite *overwrite) {
  const TpLink *readers = &overwrite->node->readers;
  int spared = 0;
  for (TpLink *link = readers->next; link != readers; link = link->next) {
    const TpEdge *edge = TP_CONTAINER_OF(link, TpEdge, link);
    const TpView *read = &edge->value.view, *target = overwrite->target;
    if (!target || ++spared > MAX_SPARED) return edge;
    bool is_updated = tp_view_equal(read, target) && feeds_update(edge, overwrite->update);
    if (!is_updated && tp_view_may_overlap(read, target)) return edge;
  }
  return NULL;
}

/* Among a reader and the lazy nodes that it feeds, up to one that a tensor refers to, the last that
 * is small. That fuses the most. */
static TpNode *last_small_reader(TpNode *reader, const TpOverwrite *overwrite) {
  TpNode *small = NULL;
  for (;;) {
    if (reader->count < overwrite->node->count / SMALL_RATIO) small = reader;
    if (reader->cells > 0 || tp_list_is_empty(&reader->readers)) return small;
    reader = first_edge_to(reader)->reader;
  }
}

/* Whether its cell and its lazy readers are all that see the node's bytes. */
static bool has_one_owner(const TpNode *node) {
  int owners = node->refs;
  for (TpLink *link = node->readers.next; link != &node->readers; link = link->next) owners--;
  return owners == 1 && tp_node_bytes_are_private(node);
}

int tp_in_place_prepare(const TpCall *call, const TpOverwrite *overwrite) {
  if (tp_node_bytes(overwrite->node) <= TP_MIN_LARGE_BYTES || overwrite->node->cells > 1) return 0;
  for (const TpEdge *edge = find_obstacle(overwrite); edge; edge = find_obstacle(overwrite)) {
    TpNode *small = last_small_reader(edge->reader, overwrite);
    if (!small) return 0;
    if (tp_graph_evaluate(call, small) < 0) return -1;
  }
  return 0;
}

bool tp_in_place_is_safe(const TpOverwrite *overwrite) {
  return !find_obstacle(overwrite) && has_one_owner(overwrite->node);
}

bool tp_in_place_spoils_update(const TpOverwrite *overwrite) {
  return find_obstacle(&(TpOverwrite){overwrite->node, overwrite->target}) != NULL;
}
