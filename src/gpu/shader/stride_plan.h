/* How a shader steps from one element of an expression to its neighbours. Strided loads are bound
 * by their index arithmetic, and along a row most of that is known in advance. */
#ifndef TP_GPU_SHADER_STRIDE_PLAN_H
#define TP_GPU_SHADER_STRIDE_PLAN_H

#include "core/expr.h"

/* Whether the neighbours that one invocation loads lie in one row of the last axis. */
typedef enum { TP_ROWS_UNKNOWN, TP_ROWS_MOSTLY, TP_ROWS_ALWAYS } TpRowFit;

/* How an input's address moves along a row. */
typedef enum {
  TP_STEP_ANY,
  TP_STEP_NONE,
  TP_STEP_ALIGNED,   /* by one, starting at a multiple of the width */
  TP_STEP_UNALIGNED, /* by one, over four words at any alignment */
} TpRowStep;

typedef struct {
  TpRowFit rows;
  uint8_t steps[TP_MAX_INPUTS];
} TpStridePlan;

/* `plan` starts as zeros. `width` is the number of neighbours. */
void tp_stride_plan_choose(TpStridePlan *plan, const TpExpr *expr, int width, bool skips_branches);

#endif
