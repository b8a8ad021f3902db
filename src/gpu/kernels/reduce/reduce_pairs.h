/* The plan for a reduction over all pairs: one kernel with no scratch, for an expression whose
 * inputs are small, and broadcast against each other. */
#ifndef TP_GPU_KERNELS_REDUCE_REDUCE_PAIRS_H
#define TP_GPU_KERNELS_REDUCE_REDUCE_PAIRS_H

#include "gpu/kernels/reduce/reduce_plan.h"

typedef struct {
  TpExpr expr; /* with its axes as tp_launch_block() takes them */
  int block_rows;
  int64_t blocks;
  int members_shift; /* log2 of the invocations that share a block's steps */
  int64_t series;    /* the steps of each */
  int64_t run;       /* how many of those are combined before they join the total */
} TpPairs;

/* False if the first pass is not of this kind, or suits the other forms better. */
bool tp_pairs_plan(const TpGpu *gpu, const TpPass *pass, TpPairs *pairs);

#endif
