/* Buffers for a reduction that is one kernel: its workgroups leave their results there, and the
 * last to finish combines them. That saves a second kernel and the barrier before it. For the GL
 * thread. */
#ifndef TP_GPU_MEMORY_REDUCTION_SCRATCH_H
#define TP_GPU_MEMORY_REDUCTION_SCRATCH_H

#include "gpu/memory/object.h"

enum {
  /* Reductions that use the same buffer need a barrier between them, so there are several. */
  TP_REDUCTION_SCRATCH_BUFFERS = 8,
  /* A buffer has a counter, which kernels leave at zero, and then a texel for each group. */
  TP_MAX_ONE_KERNEL_GROUPS = 4095,
};

typedef struct TpReductionScratch {
  TpObject buffers[TP_REDUCTION_SCRATCH_BUFFERS]; /* made as needed, and in no pool */
  int next;
} TpReductionScratch;

/* The buffer that has been unused for longest, or NULL. */
TpObject *tp_reduction_scratch_take(TpReductionScratch *scratch);
/* Deletes the buffers. A kernel that failed may have left its counter nonzero, so this must
 * follow. */
void tp_reduction_scratch_clear(TpReductionScratch *scratch);

#endif
