/* Deciding whether a write may change a node's own bytes, instead of making a new node. It may if
 * nothing will read the elements that change. */
#ifndef TP_GRAPH_IN_PLACE_H
#define TP_GRAPH_IN_PLACE_H

#include "graph/node.h"

typedef struct {
  TpNode *node; /* ready, and in a cell */
  /* The elements that change, where the kernel can read the others meanwhile. Or NULL, for all. */
  const TpView *target;
  /* Or NULL. The lazy node of the target's new values, in order. It may read each old value to
   * compute the one that replaces it, and so must not be computed after the write. */
  TpNode *update;
} TpOverwrite;

/* Computes the small lazy nodes that are in the way, which costs less than a copy of the node. */
int tp_in_place_prepare(const TpCall *call, const TpOverwrite *overwrite);
bool tp_in_place_is_safe(const TpOverwrite *overwrite);
/* Whether the update of a safe write does read elements that change. */
bool tp_in_place_spoils_update(const TpOverwrite *overwrite);

#endif
