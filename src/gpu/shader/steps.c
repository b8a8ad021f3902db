/* Writes `evaluate`, which runs an expression's steps on one element's inputs. */
#include <assert.h>
#include <stdio.h>

#include "gpu/shader/library.h"
#include "gpu/shader/source.h"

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

static bool is_arithmetic(TpOp op) {
  return op == TP_OP_add || op == TP_OP_subtract || op == TP_OP_multiply || op == TP_OP_square;
}

/* Whether the step is arithmetic, or a cast that arithmetic alone reads. */
static bool only_computes(const TpExpr *expr, const TpStep *step) {
  if (step->op != TP_OP_CAST) return is_arithmetic(step->op);
  const TpStep *last = &expr->steps[expr->step_count - 1];
  if (step == last || expr->call_count > 0) return false;
  for (const TpStep *reader = step + 1; reader <= last; reader++)
    for (int i = 0; reader->op != TP_OP_INPUT && i < tp_step_arity(reader); i++)
      if (reader->operands[i] == step - expr->steps && !is_arithmetic(reader->op)) return false;
  return true;
}

/* An operand of the step, as a value. */
static void add_value(TpText *text, const TpExpr *expr, const TpStep *step, int operand) {
  int number = step->operands[operand];
  const TpStep *source = &expr->steps[number];
  if (source->dtype == TP_FLOAT16 && is_raw(source) && only_computes(expr, step))
    tp_text_add(text, "operand_f16(v%d)", number);
  else
    add_operand(text, expr, number, false);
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
  add_value(text, expr, step, 0);
  if (takes_real) tp_text_add(text, ".x");
  close_calls(text, calls);
  if (adds_imaginary) tp_text_add(text, ", 0.0)");
}

static bool is_exact_in_float16(TpOp op) {
  return op == TP_OP_abs || op == TP_OP_negative || op == TP_OP_copysign || op == TP_OP_maximum ||
         op == TP_OP_minimum || tp_ops[op].rule == TP_RULE_ROUND;
}

/* A narrow dtype wraps or rounds after each op, as it would if it were stored. The last step's
 * value does so as it becomes bits. */
static bool needs_wrap(const TpExpr *expr, const TpStep *step) {
  bool is_last = step == &expr->steps[expr->step_count - 1];
  return !is_last && !(step->dtype == TP_FLOAT16 && is_exact_in_float16(step->op));
}

static void add_op(TpText *text, const TpExpr *expr, const TpStep *step) {
  int calls = needs_wrap(expr, step) ? open_call(text, tp_library_find("wrap", step->dtype)) : 0;
  calls += open_call(text, tp_library_op(step->op, expr->steps[step->operands[0]].dtype));
  for (int i = 0; i < tp_step_arity(step); i++) {
    if (i) tp_text_add(text, ", ");
    add_value(text, expr, step, i);
  }
  close_calls(text, calls);
}

static void add_where(TpText *text, const TpExpr *expr, const TpStep *step) {
  for (int i = 0; i < 3; i++) {
    tp_text_add(text, "%s", i ? ", " : "choose(");
    add_operand(text, expr, step->operands[i], i > 0);
  }
  close_calls(text, 1);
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
  /* Lanes past the end or outside a target hold arbitrary values, on which a user's loop may never
   * end. */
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

void tp_shader_add_step(TpText *text, const TpExpr *expr, int number, bool declares) {
  const TpStep *step = &expr->steps[number];
  const char *type = is_raw(step) ? tp_packing(step->dtype)->bits : tp_glsl_type(step->dtype);
  tp_text_add(text, "  %s%sv%d = ", declares ? type : "", declares ? " " : "", number);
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

void tp_shader_add_result(TpText *text, const TpExpr *expr) {
  add_operand(text, expr, expr->step_count - 1, true);
  tp_text_add(text, ";\n");
}

void tp_shader_add_evaluate(TpText *text, const TpExpr *expr) {
  assert(expr->step_count > 0 && expr->step_count <= TP_MAX_STEPS);
  tp_text_add(text, "BITS evaluate(Inputs inputs) {\n");
  for (int s = 0; s < expr->step_count; s++) tp_shader_add_step(text, expr, s, true);
  tp_text_add(text, "  return ");
  tp_shader_add_result(text, expr);
  tp_text_add(text, "}\n");
}
