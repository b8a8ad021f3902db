/* The reduce family, for other kernels to use. For the GL thread. */
#ifndef TP_GPU_KERNELS_REDUCE_REDUCE_H
#define TP_GPU_KERNELS_REDUCE_REDUCE_H

#include "gpu/kernels/job.h"

int tp_reduce_run(TpStorage *output, const TpExpr *expr, const TpReduce *reduce);

#endif
