/* Writes the GLSL of a fused expression: `locate` finds an element's coordinates, `load` gathers
 * its inputs, `evaluate` runs the steps, and `expression` does that for WIDTH consecutive
 * elements. */
#include "glsl_sources.h"
#include "gpu/shader/library.h"
#include "gpu/shader/source.h"

int tp_shader_rank(const TpExpr *expr) {
  bool needed = expr->has_target;
  for (int i = 0; i < expr->input_count; i++) needed |= tp_input_is_strided(&expr->inputs[i]);
  return needed ? expr->space.rank : 0;
}

static void fill_axis(TpText *text, const char *snippet, int axis) {
  tp_text_fill(text, snippet,
               TP_NAMES({"axis", .number = axis}, {"outer_axis", .number = axis - 1}));
}

static void add_locate_in_target(TpText *text, int rank) {
  tp_text_add(text, "%s", tp_glsl_locate_in_target_begin);
  for (int axis = 0; axis < rank; axis++) fill_axis(text, tp_glsl_locate_in_target_axis, axis);
  tp_text_add(text, "%s", tp_glsl_locate_in_target_end);
}

static void add_locate(TpText *text, int rank) {
  tp_text_add(text, "%s", tp_glsl_locate_begin);
  for (int axis = rank - 1; axis > 0; axis--) fill_axis(text, tp_glsl_locate_divide, axis);
  tp_text_fill(text, tp_glsl_locate_count, TP_NAMES({"last_axis", .number = rank - 1}));
  for (int axis = rank - 1; axis > 0; axis--) fill_axis(text, tp_glsl_locate_carry, axis);
  tp_text_add(text, "%s", tp_glsl_locate_end);
}

/* Appends a snippet of inputs.glsl for input `i`. */
static void fill_input(TpText *text, const char *snippet, const TpLaunch *launch, int i) {
  const TpInput *input = &launch->expr->inputs[i];
  const TpPacking *packing = tp_packing(input->dtype);
  tp_text_fill(text, snippet,
               TP_NAMES({"input", .number = i}, {"source", .number = launch->input_sources[i]},
                        {"bits", packing->bits}, {"pick", packing->pick},
                        {"lanes", .number = packing->lanes}, {"shift", .number = packing->shift},
                        {"width", .number = launch->width},
                        {"reuses", .number = launch->stride_plan.reuses_texels},
                        {"width_shift", .number = tp_log2_up(launch->width)},
                        {"run_bytes", .number = launch->width * tp_dtype_size(input->dtype)},
                        {"first_vector", .number = input->first_word / 4},
                        {"last_vector", .number = input->word_count / 4 - 1}));
}

/* Along a row, the coordinates stay those of the first lane. */
static void add_address(TpText *text, int i, int rank, TpRowStep step, bool along_row) {
  int last = rank - 1;
  tp_text_add(text, "  int address%d = u_offset%d", i, i);
  for (int axis = 0; axis < (step == TP_STEP_ANY ? rank : last); axis++)
    tp_text_add(text, " + c%d * u_stride%d_%d", axis, i, axis);
  if (step == TP_STEP_ANY && along_row) tp_text_add(text, " + lane * u_stride%d_%d", i, last);
  if (step == TP_STEP_ALIGNED || step == TP_STEP_UNALIGNED)
    tp_text_add(text, " + c%d + lane", last);
  tp_text_add(text, ";\n");
}

static TpRowStep step_of(const TpLaunch *launch, int i, bool along_row) {
  return along_row ? launch->stride_plan.steps[i] : TP_STEP_ANY;
}

/* Statements that must run before input `i` is read. */
static void add_fetch(TpText *text, const TpLaunch *launch, int i, int rank, bool along_row) {
  static const char *const fetches[] = {[TP_STEP_ANY] = tp_glsl_fetch_any_step,
                                        [TP_STEP_NONE] = tp_glsl_fetch_no_step,
                                        [TP_STEP_ALIGNED] = tp_glsl_fetch_aligned,
                                        [TP_STEP_UNALIGNED] = tp_glsl_fetch_unaligned};
  const TpInput *input = &launch->expr->inputs[i];
  bool is_narrow = tp_packing(input->dtype)->lanes > launch->width;
  if (input->flat) fill_input(text, tp_glsl_fetch_flat, launch, i);
  if (input->flat && is_narrow) fill_input(text, tp_glsl_narrow_flat, launch, i);
  if (!tp_input_is_strided(input)) return;
  TpRowStep step = step_of(launch, i, along_row);
  add_address(text, i, rank, step, along_row);
  if (input->storage) fill_input(text, fetches[step], launch, i);
  if (input->storage && is_narrow && step == TP_STEP_ALIGNED)
    fill_input(text, tp_glsl_narrow_aligned, launch, i);
}

static void add_constant(TpText *text, const TpInput *input, int i) {
  tp_text_add(text, "  inputs.x%d = %s(", i, tp_packing(input->dtype)->bits);
  for (int word = input->first_word; word < input->first_word + input->word_count; word++)
    tp_text_add(text, "%sparams[u_values + %d].%c", word > input->first_word ? ", " : "", word / 4,
                "xyzw"[word % 4]);
  tp_text_add(text, ");\n");
}

static const char *storage_read(const TpInput *input, TpRowStep step) {
  if (!input->flat && step == TP_STEP_NONE) return tp_glsl_read_common;
  bool in_order = input->flat || step == TP_STEP_ALIGNED || step == TP_STEP_UNALIGNED;
  return in_order ? tp_glsl_read_by_lane : tp_glsl_read_by_address;
}

static void add_read(TpText *text, const TpLaunch *launch, int i, TpRowStep step) {
  static const char *const reads[] = {[TP_INPUT_UNIFORM] = tp_glsl_read_uniform,
                                      [TP_INPUT_ADDRESS] = tp_glsl_read_address,
                                      [TP_INPUT_PRODUCT] = tp_glsl_read_product,
                                      [TP_INPUT_TABLE] = tp_glsl_read_table,
                                      [TP_INPUT_INSIDE] = tp_glsl_read_inside};
  const TpInput *input = &launch->expr->inputs[i];
  if (input->kind == TP_INPUT_CONSTANT)
    add_constant(text, input, i);
  else if (input->kind == TP_INPUT_STORAGE)
    fill_input(text, storage_read(input, step), launch, i);
  else
    fill_input(text, reads[input->kind], launch, i);
}

void tp_shader_add_read(TpText *text, const TpLaunch *launch, int input) {
  if (launch->expr->inputs[input].kind == TP_INPUT_STORAGE)
    fill_input(text, tp_glsl_fetch_no_step, launch, input);
  add_read(text, launch, input, TP_STEP_NONE);
}

static void add_declarations(TpText *text, const TpLaunch *launch) {
  const TpExpr *expr = launch->expr;
  tp_text_add(text, "struct Inputs {\n");
  for (int i = 0; i < expr->input_count; i++)
    tp_text_add(text, "  %s x%d;\n", tp_packing(expr->inputs[i].dtype)->bits, i);
  if (tp_expr_has_custom_loop(expr)) tp_text_add(text, "  bool is_element;\n");
  tp_text_add(text, "};\n");
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    if (input->kind == TP_INPUT_STORAGE)
      fill_input(text, input->flat ? tp_glsl_declare_flat : tp_glsl_declare_strided, launch, i);
    if (input->kind == TP_INPUT_TABLE) fill_input(text, tp_glsl_declare_table, launch, i);
    if (input->kind == TP_INPUT_PRODUCT) fill_input(text, tp_glsl_declare_product, launch, i);
  }
}

static const char *load_name(bool along_row) { return along_row ? "load_along_row" : "load"; }

static void add_load(TpText *text, const TpLaunch *launch, int rank, bool along_row) {
  const TpExpr *expr = launch->expr;
  tp_text_add(text, "Inputs %s(int index, int lane) {\n  Inputs inputs;\n", load_name(along_row));
  if (rank && !along_row) tp_text_add(text, "  if (lane > 0) locate(index, lane);\n");
  for (int i = 0; i < expr->input_count; i++) add_fetch(text, launch, i, rank, along_row);
  for (int i = 0; i < expr->input_count; i++)
    add_read(text, launch, i, step_of(launch, i, along_row));
  if (tp_expr_has_custom_loop(expr))
    tp_text_add(text, "  inputs.is_element = %s;\n",
                expr->has_target ? "inside" : "uint(index) < uint(u_element_count)");
  tp_text_add(text, "  return inputs;\n}\n");
}

static void add_lanes(TpText *text, int width, bool along_row) {
  for (int lane = 0; lane < width; lane++)
    tp_text_add(text, "  lane%d = %s(first + %d, %d);\n", lane, load_name(along_row), lane, lane);
}

/* Defines FOR_EACH_VALUE, a loop over `i` that no compiler can leave rolled. NVIDIA's compiler
 * would otherwise keep an array that it indexes in 32-bit memory, and so round doubles to
 * float32. */
static void add_value_loop(TpText *text, int width) {
  tp_text_add(text, "#define FOR_EACH_VALUE(statement)");
  for (int i = 0; i < width; i++) tp_text_add(text, " { const int i = %d; statement; }", i);
  tp_text_add(text, "\n");
}

static void add_evaluations(TpText *text, const TpLaunch *launch) {
  if (!launch->stride_plan.loops_over_lanes) {
    for (int lane = 0; lane < launch->width; lane++)
      tp_text_add(text, "  values[%d] = evaluate(lane%d);\n", lane, lane);
    return;
  }
  tp_text_add(text, "%s", tp_glsl_lane_loop_begin);
  for (int lane = 1; lane < launch->width; lane++)
    tp_text_fill(text, tp_glsl_lane_loop_shift,
                 TP_NAMES({"lane", .number = lane}, {"earlier", .number = lane - 1}));
  tp_text_add(text, "%s", tp_glsl_lane_loop_end);
}

void tp_shader_add_expression(TpText *text, const TpLaunch *launch) {
  add_value_loop(text, launch->width);
  const TpExpr *expr = launch->expr;
  int rank = tp_shader_rank(expr);
  for (int axis = 0; axis < rank; axis++) tp_text_add(text, "int c%d;\n", axis);
  add_declarations(text, launch);
  if (launch->block_parts) {
    tp_shader_add_block(text, launch);
    return;
  }
  if (expr->has_target)
    add_locate_in_target(text, rank);
  else if (rank)
    add_locate(text, rank);
  TpRowFit rows = launch->stride_plan.rows;
  if (rows != TP_ROWS_ALWAYS) add_load(text, launch, rank, false);
  if (rows != TP_ROWS_UNKNOWN) add_load(text, launch, rank, true);
  tp_shader_add_evaluate(text, expr);
  /* Unrolled, so that each lane is a constant; all loads come first, so that they overlap. */
  tp_text_add(text, "void expression(int first, out BITS values[WIDTH]) {\n");
  for (int lane = 0; lane < launch->width; lane++) tp_text_add(text, "  Inputs lane%d;\n", lane);
  if (rank) tp_text_add(text, "  locate(first, 0);\n");
  if (rows == TP_ROWS_MOSTLY) {
    tp_text_add(text, "  if (%sc%d + WIDTH <= u_shape%d) {\n", expr->has_target ? "inside && " : "",
                rank - 1, rank - 1);
    add_lanes(text, launch->width, true);
    tp_text_add(text, "  } else {\n");
  }
  add_lanes(text, launch->width, rows == TP_ROWS_ALWAYS);
  if (rows == TP_ROWS_MOSTLY) tp_text_add(text, "  }\n");
  add_evaluations(text, launch);
  tp_text_add(text, "}\n");
}
