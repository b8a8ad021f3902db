/* Reads and writes at positions that a node holds. As in graph.h, arguments are borrowed and not
 * empty. Positions are int32. */
#ifndef TP_GRAPH_GATHER_H
#define TP_GRAPH_GATHER_H

#include "gpu/api/kernels.h"
#include "graph/node.h"

/* Lazy. The table's elements count in C order, and a position outside them gives any value. */
TpNode *tp_graph_gather(const TpCall *call, const TpValue *table, const TpValue *positions);
/* `count` int32 slots, each with the tally of the positions that name it. Needs compute shaders. */
TpNode *tp_graph_tally(const TpCall *call, TpTally tally, const TpValue *positions, int32_t count);
/* Stores each value at its position in the cell. The positions ascend; of equals, the last wins. */
int tp_graph_scatter(const TpCall *call, TpCell *cell, const TpValue *positions,
                     const TpValue *values);
/* The same bool, which must never be written. If it is true, reading anything made from it fails
 * with an index error that has this message. */
TpNode *tp_graph_check_index(const TpCall *call, const TpValue *is_stray, const char *message);

#endif
