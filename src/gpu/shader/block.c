/* Writes the GLSL of an expression for a block: `begin_block(first_row)` reads what is the same at
 * every step, and `expression(step, values)` gives the block's values at one step. Whatever the
 * block's values have in common is fetched and computed once. */
#include "gpu/shader/library.h"
#include "gpu/shader/source.h"

static uint8_t variation(const TpLaunch *launch, int input) {
  return launch->stride_plan.steps[input];
}

/* The first lane at which the input is the same as at this one. */
static int first_lane(const TpLaunch *launch, int input, int lane) {
  int part = lane % launch->block_parts, varies = variation(launch, input);
  return (varies & TP_BY_ROW ? lane - part : 0) + (varies & TP_BY_PART ? part : 0);
}

static bool has_variable(const TpLaunch *launch, int input, int lane) {
  return !launch->stride_plan.twins[input].exists && first_lane(launch, input, lane) == lane;
}

static void add_input(TpText *text, const TpLaunch *launch, int input, int lane) {
  TpTwin twin = launch->stride_plan.twins[input];
  int holder = twin.exists ? twin.input : input;
  if (twin.exists) lane += twin.part - lane % launch->block_parts;
  tp_text_add(text, "  inputs.x%d = x%d_%d;\n", input, holder, first_lane(launch, holder, lane));
}

static void add_variables(TpText *text, const TpLaunch *launch) {
  for (int i = 0; i < launch->expr->input_count; i++)
    for (int lane = 0; lane < launch->width; lane++)
      if (has_variable(launch, i, lane))
        tp_text_add(text, "int start%d_%d;\n%s x%d_%d;\n", i, lane,
                    tp_packing(launch->expr->inputs[i].dtype)->bits, i, lane);
}

static void add_starts(TpText *text, const TpLaunch *launch, int lane) {
  int part_axis = launch->expr->space.rank - 2;
  for (int i = 0; i < launch->expr->input_count; i++) {
    if (!tp_input_is_strided(&launch->expr->inputs[i]) || !has_variable(launch, i, lane)) continue;
    tp_text_add(text, "  start%d_%d = u_offset%d", i, lane, i);
    for (int axis = 0; axis < part_axis; axis++)
      tp_text_add(text, " + c%d * u_stride%d_%d", axis, i, axis);
    tp_text_add(text, " + %d * u_stride%d_%d;\n", lane % launch->block_parts, i, part_axis);
  }
}

/* Reads the inputs that vary by step, or the others. */
static void add_reads(TpText *text, const TpLaunch *launch, int by_step) {
  tp_text_add(text, "  Inputs inputs;\n  const int lane = 0;\n");
  for (int i = 0; i < launch->expr->input_count; i++) {
    for (int lane = 0; lane < launch->width; lane++) {
      if ((variation(launch, i) & TP_BY_STEP) != by_step || !has_variable(launch, i, lane))
        continue;
      tp_text_add(text, "  {\n");
      if (tp_input_is_strided(&launch->expr->inputs[i]))
        tp_text_add(text, "  int address%d = start%d_%d + step * u_stride%d_%d;\n", i, i, lane, i,
                    launch->expr->space.rank - 1);
      tp_shader_add_read(text, launch, i);
      tp_text_add(text, "  x%d_%d = inputs.x%d;\n  }\n", i, lane, i);
    }
  }
}

static void add_begin(TpText *text, const TpLaunch *launch) {
  tp_text_add(text, "void begin_block(int first_row) {\n  const int step = 0;\n");
  for (int lane = 0; lane < launch->width; lane++) {
    if (lane % launch->block_parts == 0) {
      tp_text_add(text, "  c0 = min(first_row + %d, u_rows - 1);\n", lane / launch->block_parts);
      for (int axis = launch->expr->space.rank - 3; axis > 0; axis--)
        tp_text_add(text, "  c%d = index_peel(c0, u_shape%d);\n", axis, axis);
    }
    add_starts(text, launch, lane);
  }
  add_reads(text, launch, 0);
  tp_text_add(text, "}\n");
}

static void find_variations(const TpLaunch *launch, uint8_t *varies) {
  const TpExpr *expr = launch->expr;
  for (int s = 0; s < expr->step_count; s++) {
    const TpStep *step = &expr->steps[s];
    const TpCustomCall *call = step->op == TP_OP_CUSTOM ? &expr->calls[step->operands[0]] : NULL;
    const uint8_t *operands = call ? call->operands : step->operands;
    int arity = call ? call->op->arity : tp_step_arity(step);
    varies[s] = 0;
    for (int i = 0; i < arity; i++)
      varies[s] |= step->op == TP_OP_INPUT ? variation(launch, operands[i]) : varies[operands[i]];
  }
}

void tp_shader_add_block(TpText *text, const TpLaunch *launch) {
  const TpExpr *expr = launch->expr;
  uint8_t varies[TP_MAX_STEPS];
  find_variations(launch, varies);
  add_variables(text, launch);
  add_begin(text, launch);
  tp_text_add(text, "void expression(int step, out BITS values[WIDTH]) {\n");
  add_reads(text, launch, TP_BY_STEP);
  for (int lane = 0; lane < launch->width; lane++) {
    /* A step keeps its value from the lane before, unless it varies with what has changed. */
    int changed = lane % launch->block_parts ? TP_BY_PART : TP_BY_PART | TP_BY_ROW;
    for (int i = 0; i < expr->input_count; i++)
      if (lane == 0 || variation(launch, i) & changed) add_input(text, launch, i, lane);
    for (int s = 0; s < expr->step_count; s++)
      if (lane == 0 || varies[s] & changed) tp_shader_add_step(text, expr, s, lane == 0);
    tp_text_add(text, "  values[%d] = ", lane);
    tp_shader_add_result(text, expr);
  }
  tp_text_add(text, "}\n");
}
