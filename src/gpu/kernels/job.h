/* What the kernel families share: the way from the queue to the GL thread, and the kernels that
 * others are built from. */
#ifndef TP_GPU_KERNELS_JOB_H
#define TP_GPU_KERNELS_JOB_H

#include "glsl_sources.h"
#include "gpu/runtime/state.h"
#include "gpu/shader/launch.h"
#include "gpu/shader/library.h"

typedef struct TpJob {
  /* Runs on the GL thread, with the output prepared and every input sound. */
  int (*run)(const struct TpJob *job);
  TpStorage *output;
  const TpExpr *expr; /* or NULL */
  const void *arguments;
  size_t argument_bytes;
  /* Inputs other than the expression's. */
  TpStorage *const *inputs;
  int input_count;
} TpJob;

/* Queues a deep copy of the job. */
int tp_job_submit(const TpJob *job, TpProfile *profile);

/* The rest is for the GL thread. */

/* Roughly, the operations for each element. */
int64_t tp_expr_work(const TpExpr *expr);
int tp_map_run(const char *name, TpStorage *output, const TpExpr *expr);
/* The same for the texels from `first` up to `end`. */
int tp_map_range(const char *name, TpStorage *output, const TpExpr *expr, int64_t first,
                 int64_t end);
int tp_reduce_run(TpStorage *output, const TpExpr *expr, const TpReduce *reduce);

#endif
