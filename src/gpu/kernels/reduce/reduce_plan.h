/* How one pass of a reduction is divided among invocations. */
#ifndef TP_GPU_KERNELS_REDUCE_REDUCE_PLAN_H
#define TP_GPU_KERNELS_REDUCE_REDUCE_PLAN_H

#include "gpu/kernels/job.h"
#include "gpu/memory/reduction_scratch.h"

typedef enum { TP_PASS_COLUMNS, TP_PASS_ROWS, TP_PASS_SHARED } TpPassForm;

typedef struct {
  const TpReduce *reduce;
  const TpExpr *expr;
  int32_t length;        /* of the expression's reduced axis */
  TpStorage *candidates; /* the indices that an earlier pass found, or NULL */
  int32_t steps;         /* along the axis that this pass reduces */
  TpPassForm form;
  int64_t segment, chunks;
  int width, unroll;
  int teams_shift;    /* log2 of the teams in a workgroup, in the shared form */
  bool is_one_kernel; /* the last workgroup combines the others' results */
  bool is_tuned;      /* the whole reduction is large, and on a GPU */
  int64_t results;    /* the length of the reduced axis after this pass */
} TpPass;

/* The dtype of the pass's output. */
TpDType tp_pass_dtype(const TpPass *pass);
/* Fills in the fields from `form` on. */
void tp_pass_plan(const TpGpu *gpu, TpPass *pass);

#endif
