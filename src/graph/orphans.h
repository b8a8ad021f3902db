/* Keeping lazy results from holding far more memory than they will take.
 *
 * An orphan is a ready node that no tensor refers to any more, since its tensors were dropped or
 * overwritten, but that a lazy node still reads. That lazy node is its holder, and computing the
 * holder frees it. */
#ifndef TP_GRAPH_ORPHANS_H
#define TP_GRAPH_ORPHANS_H

#include "graph/node.h"

/* Computes the holders that keep too much. With `spares_newest`, the latest lazy node may keep
 * more: the next op usually takes it as an operand, and can then fuse with it. A holder that cannot
 * be computed stays lazy. */
void tp_orphans_trim(const TpCall *call, bool spares_newest);

/* Check this whenever a tensor may have released its node. */
static inline bool tp_orphans_need_trim(const TpGraph *graph) { return graph->has_new_orphan; }

/* For when memory has run out: computes every holder that keeps more than it takes. Returns whether
 * there was one. */
bool tp_orphans_free_memory(const TpCall *call);

#endif
