/* The graph's scan, sort and search, on the terms of graph.h. */
#ifndef TP_GRAPH_SCAN_AND_SORT_H
#define TP_GRAPH_SCAN_AND_SORT_H

#include "graph/graph.h"

/* The running result of `combine` along an axis. The dtype has four bytes or more. */
TpNode *tp_graph_scan(const TpCall *call, TpOp combine, const TpValue *value, int axis);
/* Sorts the last axis, which has at least two elements. Positions are int32, and count the value's
 * elements in C order. */
TpNode *tp_graph_sort(const TpCall *call, const TpValue *value, bool descending,
                      bool gives_positions);
/* The place of each value in a sorted vector of the same dtype, as int32. */
TpNode *tp_graph_search(const TpCall *call, const TpValue *sorted, const TpValue *values,
                        bool after_equals);
/* The positions of the `total` flags that are set, from their running count. All are int32. */
TpNode *tp_graph_compact(const TpCall *call, const TpValue *counts, int32_t total);

#endif
