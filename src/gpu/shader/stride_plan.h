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

/* What an input's address varies with, in a block (launch.h). */
enum { TP_BY_ROW = 1, TP_BY_PART = 2, TP_BY_STEP = 4 };

/* In a block: one part of another input, which has the same elements as this input. */
typedef struct {
  bool exists;
  uint8_t input, part;
} TpTwin;

typedef struct {
  TpRowFit rows;
  uint8_t steps[TP_MAX_INPUTS]; /* a TpRowStep or, in a block, TP_BY_ flags */
  TpTwin twins[TP_MAX_INPUTS];
  bool loops_over_lanes; /* so that the code of the steps stands once in the shader */
  bool reuses_texels; /* a lane at any address fetches only if the lane before had another texel */
} TpStridePlan;

/* `plan` starts as zeros. `width` is the number of neighbours. */
void tp_stride_plan_choose(TpStridePlan *plan, const TpExpr *expr, int width, bool skips_branches);
void tp_stride_plan_for_block(TpStridePlan *plan, const TpExpr *expr, int rows);

#endif
