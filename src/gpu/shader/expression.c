/* Writes the GLSL of a fused expression: `locate` finds an element's coordinates, `load` gathers
 * its inputs, `evaluate` runs the steps, and `expression` does that for a few neighbours. */
#include <assert.h>
#include <stdio.h>

#include "gpu/shader/library.h"
#include "gpu/shader/source.h"

int tp_shader_rank(const TpExpr *expr) {
  bool needed = expr->has_target;
  for (int i = 0; i < expr->input_count; i++) needed |= tp_input_is_strided(&expr->inputs[i]);
  return needed ? expr->space.rank : 0;
}

/* The target's strides descend, and each exceeds the reach of the axes after it. */
static void add_locate_in_target(TpText *text, int rank) {
  tp_text_add(text, "bool inside;\n"
                    "void locate(int index, int lane) {\n"
                    "  int rest = index - u_target_offset;\n"
                    "  inside = rest >= 0;\n");
  for (int axis = 0; axis < rank; axis++)
    tp_text_add(text,
                "  c%d = index_divide(rest, u_target_stride%d);\n"
                "  rest -= c%d * u_target_stride%d;\n"
                "  inside = inside && c%d < u_shape%d;\n",
                axis, axis, axis, axis, axis, axis);
  tp_text_add(text, "  inside = inside && rest == 0;\n}\n");
}

/* Only the first lane divides; the others count on from it. */
static void add_locate(TpText *text, int rank) {
  tp_text_add(text, "void locate(int index, int lane) {\n  if (lane == 0) {\n");
  for (int axis = rank - 1; axis > 0; axis--)
    tp_text_add(text, "    c%d = index_peel(index, u_shape%d);\n", axis, axis);
  tp_text_add(text, "    c0 = index;\n  } else {\n    c%d++;\n", rank - 1);
  for (int axis = rank - 1; axis > 0; axis--)
    tp_text_add(text, "    if (c%d == u_shape%d) { c%d = 0; c%d++; }\n", axis, axis, axis,
                axis - 1);
  tp_text_add(text, "  }\n}\n");
}

static void add_constant(TpText *text, const TpInput *input) {
  tp_text_add(text, "%s(", tp_packing(input->dtype)->bits);
  for (int i = 0; i < input->word_count; i++) {
    int word = input->first_word + i;
    tp_text_add(text, "%sparams[u_values + %d].%c", i ? ", " : "", word / 4, "xyzw"[word % 4]);
  }
  tp_text_add(text, ")");
}

/* Neighbours usually share a texel, so a strided input fetches only when its texel changes. */
static void add_strided_fetch(TpText *text, const TpLaunch *launch, int i, TpRowStep step) {
  const TpPacking *packing = tp_packing(launch->expr->inputs[i].dtype);
  int source = launch->input_sources[i], shift = packing->shift;
  if (step == TP_STEP_UNALIGNED)
    tp_text_add(text,
                "  if (lane == 0) texel%d = fetch%d(address%d >> 2);\n"
                "  if (lane == 0 && (address%d & 3) != 0)\n"
                "    texel%d = words_from(texel%d, fetch%d((address%d >> 2) + 1), address%d);\n",
                i, source, i, i, i, i, source, i, i);
  else if (step != TP_STEP_ANY)
    tp_text_add(text, "  if (lane %% %d == 0) texel%d = fetch%d(address%d >> %d);\n",
                step == TP_STEP_NONE ? launch->width : packing->lanes, i, source, i, shift);
  else
    tp_text_add(
        text,
        "  if (lane == 0 || address%d >> %d != held%d) texel%d = fetch%d(address%d >> %d);\n"
        "  held%d = address%d >> %d;\n",
        i, shift, i, i, source, i, shift, i, i, shift);
}

/* Statements that must run before input `i` is read. Along a row, the coordinates stay those of the
 * first lane. */
static void add_fetch(TpText *text, const TpLaunch *launch, int i, int rank, bool along_row) {
  const TpInput *input = &launch->expr->inputs[i];
  const TpPacking *packing = tp_packing(input->dtype);
  if (input->flat)
    tp_text_add(text, "  if (lane %% %d == 0) texel%d = fetch%d(u_offset%d + (index >> %d));\n",
                packing->lanes, i, launch->input_sources[i], i, packing->shift);
  if (!tp_input_is_strided(input)) return;
  TpRowStep step = along_row ? launch->stride_plan.steps[i] : TP_STEP_ANY;
  tp_text_add(text, "  int address%d = u_offset%d", i, i);
  for (int axis = 0; axis < rank - 1; axis++)
    tp_text_add(text, " + c%d * u_stride%d_%d", axis, i, axis);
  if (step == TP_STEP_ANY) tp_text_add(text, " + c%d * u_stride%d_%d", rank - 1, i, rank - 1);
  if (step == TP_STEP_ANY && along_row) tp_text_add(text, " + lane * u_stride%d_%d", i, rank - 1);
  if (step == TP_STEP_ALIGNED || step == TP_STEP_UNALIGNED)
    tp_text_add(text, " + c%d + lane", rank - 1);
  tp_text_add(text, ";\n");
  if (input->storage) add_strided_fetch(text, launch, i, step);
}

static void add_read(TpText *text, const TpLaunch *launch, int i, bool along_row) {
  const TpInput *input = &launch->expr->inputs[i];
  const TpPacking *packing = tp_packing(input->dtype);
  TpRowStep step = along_row ? launch->stride_plan.steps[i] : TP_STEP_ANY;
  bool in_order = input->flat || step == TP_STEP_ALIGNED || step == TP_STEP_UNALIGNED;
  switch (input->kind) {
  case TP_INPUT_STORAGE:
    if (in_order && packing->lanes <= launch->width)
      tp_text_add(text, "%s(texel%d, lane)", packing->pick, i);
    else if (input->flat)
      tp_text_add(text, "%s(texel%d, index)", packing->pick, i);
    else
      tp_text_add(text, "%s(texel%d, address%d)", packing->pick, i, i);
    break;
  case TP_INPUT_UNIFORM:
    tp_text_add(text, "%s(uvec4(params[u_values + %d + clamp(address%d >> %d, 0, %d)]), address%d)",
                packing->pick, input->first_word / 4, i, packing->shift, input->word_count / 4 - 1,
                i);
    break;
  case TP_INPUT_CONSTANT: add_constant(text, input); break;
  case TP_INPUT_ADDRESS: tp_text_add(text, "uint(address%d)", i); break;
  case TP_INPUT_PRODUCT: tp_text_add(text, "product_at(index)"); break;
  case TP_INPUT_TABLE: tp_text_add(text, "%s(0u)", packing->bits); break;
  case TP_INPUT_INSIDE: tp_text_add(text, "uint(inside)"); break;
  }
}

static void add_lookup(TpText *text, const TpLaunch *launch, int i) {
  const TpPacking *packing = tp_packing(launch->expr->inputs[i].dtype);
  tp_text_add(text,
              "%s lookup%d(int position) {\n"
              "  int address = u_offset%d + position;\n"
              "  return %s(fetch%d(address >> %d), address);\n}\n",
              packing->bits, i, i, packing->pick, launch->input_sources[i], packing->shift);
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
      tp_text_add(text, input->flat ? "uvec4 texel%d;\n" : "uvec4 texel%d;\nint held%d;\n", i, i);
    if (input->kind == TP_INPUT_TABLE) add_lookup(text, launch, i);
    if (input->kind == TP_INPUT_PRODUCT)
      tp_text_add(text, "%s product_at(int index);\n", tp_packing(input->dtype)->bits);
  }
}

static const char *load_name(bool along_row) { return along_row ? "load_along_row" : "load"; }

static void add_load(TpText *text, const TpLaunch *launch, int rank, bool along_row) {
  const TpExpr *expr = launch->expr;
  tp_text_add(text, "Inputs %s(int index, int lane) {\n  Inputs inputs;\n", load_name(along_row));
  if (rank && !along_row) tp_text_add(text, "  if (lane > 0) locate(index, lane);\n");
  for (int i = 0; i < expr->input_count; i++) add_fetch(text, launch, i, rank, along_row);
  for (int i = 0; i < expr->input_count; i++) {
    tp_text_add(text, "  inputs.x%d = ", i);
    add_read(text, launch, i, along_row);
    tp_text_add(text, ";\n");
  }
  if (tp_expr_has_custom_loop(expr))
    tp_text_add(text, "  inputs.is_element = %s;\n",
                expr->has_target ? "inside" : "uint(index) < uint(u_element_count)");
  tp_text_add(text, "  return inputs;\n}\n");
}

/* Inputs and selections stay raw bits, so that moving a value never changes a NaN or a subnormal.
 */
static bool is_raw(const TpStep *step) {
  return step->op == TP_OP_INPUT || step->op == TP_OP_WHERE || step->op == TP_OP_GATHER;
}

static void add_operand(TpText *text, const TpExpr *expr, int number, bool raw) {
  const TpStep *step = &expr->steps[number];
  if (is_raw(step) == raw)
    tp_text_add(text, "v%d", number);
  else
    tp_text_add(text, "%s(v%d)", tp_library_find(raw ? "to_bits" : "from_bits", step->dtype),
                number);
}

/* Opens a call if there is a function. Returns the parentheses to close. */
static int open_call(TpText *text, const char *function) {
  if (function) tp_text_add(text, "%s(", function);
  return function != NULL;
}

static void close_calls(TpText *text, int count) { tp_text_add(text, "%.*s", count, "))))"); }

static void add_cast(TpText *text, const TpExpr *expr, const TpStep *step) {
  TpDType from = expr->steps[step->operands[0]].dtype;
  TpDType to = step->dtype;
  bool from_complex = tp_dtype_is(from, TP_KIND_COMPLEX);
  bool to_complex = tp_dtype_is(to, TP_KIND_COMPLEX);
  bool takes_real = from_complex && !to_complex && to != TP_BOOL;
  bool adds_imaginary = to_complex && !from_complex;
  if (takes_real) from = tp_dtype_real(from);
  if (adds_imaginary) {
    open_call(text, tp_glsl_type(to));
    to = tp_dtype_real(to);
  }
  char prefix[16];
  snprintf(prefix, sizeof prefix, "cast_%s", tp_dtypes[tp_dtypes[from].arithmetic].short_name);
  int calls = open_call(text, tp_library_find(prefix, to));
  if (calls == 0) {
    calls += open_call(text, tp_library_find("wrap", to));
    calls += open_call(text, tp_library_find(prefix, tp_dtypes[to].arithmetic));
  }
  add_operand(text, expr, step->operands[0], false);
  if (takes_real) tp_text_add(text, ".x");
  close_calls(text, calls);
  if (adds_imaginary) tp_text_add(text, ", 0.0)");
}

static void add_op(TpText *text, const TpExpr *expr, const TpStep *step) {
  /* A narrow dtype wraps or rounds after each op, as it would if it were stored. */
  int calls = open_call(text, tp_library_find("wrap", step->dtype));
  calls += open_call(text, tp_library_op(step->op, expr->steps[step->operands[0]].dtype));
  for (int i = 0; i < tp_step_arity(step); i++) {
    if (i) tp_text_add(text, ", ");
    add_operand(text, expr, step->operands[i], false);
  }
  close_calls(text, calls);
}

static void add_where(TpText *text, const TpExpr *expr, const TpStep *step) {
  add_operand(text, expr, step->operands[0], false);
  tp_text_add(text, " ? ");
  add_operand(text, expr, step->operands[1], true);
  tp_text_add(text, " : ");
  add_operand(text, expr, step->operands[2], true);
}

static void add_gather(TpText *text, const TpExpr *expr, const TpStep *step) {
  tp_text_add(text, "lookup%d(", step->operands[1]);
  add_operand(text, expr, step->operands[0], false);
  close_calls(text, 1);
}

void tp_shader_add_custom_ops(TpText *text, const TpExpr *expr) {
  for (int i = 0; i < expr->call_count; i++) {
    const TpCustomOp *op = expr->calls[i].op;
    tp_text_add(text, "%s custom%d%s", tp_glsl_type(op->signature.result), i, op->text);
  }
}

static void add_call(TpText *text, const TpExpr *expr, const TpStep *step) {
  const TpCustomCall *call = &expr->calls[step->operands[0]];
  /* Lanes past the end or outside a target hold anything, on which a user's loop may never end. */
  if (call->op->loops)
    tp_text_add(text, "!inputs.is_element ? %s(0) : ", tp_glsl_type(step->dtype));
  int calls = open_call(text, tp_library_find("wrap", step->dtype));
  tp_text_add(text, "custom%d(", step->operands[0]);
  for (int i = 0; i < call->op->arity; i++) {
    if (i) tp_text_add(text, ", ");
    add_operand(text, expr, call->operands[i], false);
  }
  close_calls(text, calls + 1);
}

static void add_evaluate(TpText *text, const TpExpr *expr) {
  assert(expr->step_count > 0 && expr->step_count <= TP_MAX_STEPS);
  tp_text_add(text, "BITS evaluate(Inputs inputs) {\n");
  for (int s = 0; s < expr->step_count; s++) {
    const TpStep *step = &expr->steps[s];
    tp_text_add(text, "  %s v%d = ",
                is_raw(step) ? tp_packing(step->dtype)->bits : tp_glsl_type(step->dtype), s);
    switch (step->op) {
    case TP_OP_INPUT: tp_text_add(text, "inputs.x%d", step->operands[0]); break;
    case TP_OP_WHERE: add_where(text, expr, step); break;
    case TP_OP_GATHER: add_gather(text, expr, step); break;
    case TP_OP_CUSTOM: add_call(text, expr, step); break;
    case TP_OP_CAST: add_cast(text, expr, step); break;
    default: add_op(text, expr, step);
    }
    tp_text_add(text, ";\n");
  }
  tp_text_add(text, "  return ");
  add_operand(text, expr, expr->step_count - 1, true);
  tp_text_add(text, ";\n}\n");
}

static void add_lanes(TpText *text, int width, bool along_row) {
  for (int lane = 0; lane < width; lane++)
    tp_text_add(text, "  lane%d = %s(first + %d, %d);\n", lane, load_name(along_row), lane, lane);
}

/* A loop over `i` that no compiler can leave rolled. NVIDIA's would then keep an array that it
 * indexes in 32-bit memory, and so round doubles to float32. */
static void add_value_loop(TpText *text, int width) {
  tp_text_add(text, "#define FOR_EACH_VALUE(statement)");
  for (int i = 0; i < width; i++) tp_text_add(text, " { const int i = %d; statement; }", i);
  tp_text_add(text, "\n");
}

void tp_shader_add_expression(TpText *text, const TpLaunch *launch) {
  add_value_loop(text, launch->width);
  const TpExpr *expr = launch->expr;
  int rank = tp_shader_rank(expr);
  for (int axis = 0; axis < rank; axis++) tp_text_add(text, "int c%d;\n", axis);
  if (expr->has_target)
    add_locate_in_target(text, rank);
  else if (rank)
    add_locate(text, rank);
  add_declarations(text, launch);
  TpRowFit rows = launch->stride_plan.rows;
  if (rows != TP_ROWS_ALWAYS) add_load(text, launch, rank, false);
  if (rows != TP_ROWS_UNKNOWN) add_load(text, launch, rank, true);
  add_evaluate(text, expr);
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
  for (int lane = 0; lane < launch->width; lane++)
    tp_text_add(text, "  values[%d] = evaluate(lane%d);\n", lane, lane);
  tp_text_add(text, "}\n");
}
