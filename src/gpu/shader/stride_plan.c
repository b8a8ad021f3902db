#include "gpu/shader/stride_plan.h"

enum {
  /* A stride plan makes the shader depend on the shape, which only large work repays. */
  MIN_ELEMENTS = 1 << 19,
  /* In shorter rows, too many neighbours straddle two rows. */
  MIN_ROW_LENGTH = 256,
  /* The cost of the functions in an expression from which a loop over the lanes saves much compile
   * time: where the work is small, and where it is large but the loop is little beside them. */
  MIN_LOOPED_COST = 8,
  MIN_LARGE_LOOPED_COST = 32,
};

static bool has_input(const TpExpr *expr, TpInputKind kind) {
  for (int i = 0; i < expr->input_count; i++)
    if (expr->inputs[i].kind == kind) return true;
  return false;
}

static TpRowFit plan_rows(const TpExpr *expr, int width, bool skips_branches) {
  const TpView *space = &expr->space;
  int last = space->rank - 1;
  bool has_strides = expr->has_target;
  for (int i = 0; i < expr->input_count; i++) has_strides |= tp_input_is_strided(&expr->inputs[i]);
  if (!has_strides || width == 1) return TP_ROWS_UNKNOWN;
  bool always = !expr->has_target && (last == 0 || space->shape[last] % width == 0);
  /* An epilogue is fused only where rows are whole texels, so its plan seldom makes a new shader.
   */
  if (always && has_input(expr, TP_INPUT_PRODUCT)) return TP_ROWS_ALWAYS;
  if (tp_view_count(space) < MIN_ELEMENTS) return TP_ROWS_UNKNOWN;
  if (always) return TP_ROWS_ALWAYS;
  bool mostly = skips_branches && space->shape[last] >= MIN_ROW_LENGTH && space->strides[last] == 1;
  return mostly ? TP_ROWS_MOSTLY : TP_ROWS_UNKNOWN;
}

static TpRowStep plan_step(const TpInput *input, int last, int width, TpRowFit rows) {
  if (!tp_input_is_strided(input)) return TP_STEP_ANY;
  if (input->strides[last] != 1) return input->strides[last] == 0 ? TP_STEP_NONE : TP_STEP_ANY;
  bool aligned = rows == TP_ROWS_ALWAYS && input->offset % width == 0;
  for (int axis = 0; axis < last; axis++) aligned = aligned && input->strides[axis] % width == 0;
  if (aligned) return TP_STEP_ALIGNED;
  return width == 4 && tp_dtype_size(input->dtype) == 4 ? TP_STEP_UNALIGNED : TP_STEP_ANY;
}

static bool loops_over_lanes(const TpExpr *expr, int width) {
  int64_t cost = 0;
  for (int s = 0; s < expr->step_count; s++) {
    int own = tp_op_cost(expr->steps[s].op, expr->steps[s].dtype);
    cost += own > 1 ? own : 0;
  }
  /* The other lanes of a single value would only lengthen the shader. */
  if (tp_view_count(&expr->space) == 1) cost = tp_expr_work(expr);
  bool is_large = tp_view_count(&expr->space) >= MIN_ELEMENTS;
  return width > 1 && cost >= (is_large ? MIN_LARGE_LOOPED_COST : MIN_LOOPED_COST);
}

void tp_stride_plan_choose(TpStridePlan *plan, const TpExpr *expr, int width, bool skips_branches) {
  plan->loops_over_lanes = loops_over_lanes(expr, width);
  plan->rows = plan_rows(expr, width, skips_branches);
  for (int i = 0; i < expr->input_count && plan->rows != TP_ROWS_UNKNOWN; i++)
    plan->steps[i] = (uint8_t)plan_step(&expr->inputs[i], expr->space.rank - 1, width, plan->rows);
  /* Fetches that depend on each other do not overlap, which only large work hides. */
  if (!skips_branches || tp_view_count(&expr->space) < MIN_ELEMENTS) return;
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    /* Positions that are made from a counter tend to be neighbours. */
    plan->reuses_texels |= input->kind == TP_INPUT_TABLE
                               ? has_input(expr, TP_INPUT_ADDRESS)
                               : input->storage && !input->flat && plan->steps[i] == TP_STEP_ANY;
  }
}

/* In `d / (d * d).sum(-1, keepdims=True)`, each term of the sum reads one of d's parts again. */
static TpTwin find_twin(const TpExpr *expr, const TpInput *input) {
  int part_axis = expr->space.rank - 2;
  if (input->kind != TP_INPUT_STORAGE || input->strides[part_axis] != 0) return (TpTwin){0};
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *other = &expr->inputs[i];
    bool is_alike = other->kind == input->kind && other->storage == input->storage &&
                    other->dtype == input->dtype && other->strides[part_axis] != 0;
    for (int axis = 0; axis < expr->space.rank && is_alike; axis++)
      is_alike = axis == part_axis || other->strides[axis] == input->strides[axis];
    for (int part = 0; part < expr->space.shape[part_axis] && is_alike; part++)
      if (other->offset + part * other->strides[part_axis] == input->offset)
        return (TpTwin){true, (uint8_t)i, (uint8_t)part};
  }
  return (TpTwin){0};
}

void tp_stride_plan_for_block(TpStridePlan *plan, const TpExpr *expr, int rows) {
  int last_row_axis = expr->space.rank - 3;
  /* Whether a block's rows differ along the last of their axes only. */
  bool are_in_line = expr->space.shape[last_row_axis] % rows == 0;
  for (int i = 0; i < expr->input_count; i++) {
    const int32_t *strides = expr->inputs[i].strides;
    plan->twins[i] = find_twin(expr, &expr->inputs[i]);
    plan->steps[i] = (strides[last_row_axis + 1] ? TP_BY_PART : 0) |
                     (strides[last_row_axis + 2] ? TP_BY_STEP : 0);
    for (int axis = are_in_line ? last_row_axis : 0; axis <= last_row_axis; axis++)
      if (strides[axis]) plan->steps[i] |= TP_BY_ROW;
  }
}
