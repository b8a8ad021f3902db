#include "core/ops.h"

#include "core/error.h"

const TpOpInfo tp_ops[TP_OP_COUNT] = {
#define TP_OP_ROW(name, numpy_name, arity, rule, kinds, summary)                                   \
  {#name, numpy_name, arity, TP_RULE_##rule, TP_KINDS_##kinds},
    TP_OPS(TP_OP_ROW)
#undef TP_OP_ROW
};

const TpReductionInfo tp_reductions[TP_REDUCE_COUNT] = {
    [TP_REDUCE_SUM] = {"sum", TP_OP_add, .identity = 0},
    [TP_REDUCE_PROD] = {"prod", TP_OP_multiply, .identity = 1},
    [TP_REDUCE_MIN] = {"min", TP_OP_minimum, .needs_value = true},
    [TP_REDUCE_MAX] = {"max", TP_OP_maximum, .needs_value = true},
    [TP_REDUCE_ANY] = {"any", TP_OP_logical_or, .identity = 0},
    [TP_REDUCE_ALL] = {"all", TP_OP_logical_and, .identity = 1},
    [TP_REDUCE_ARGMIN] = {"argmin", TP_OP_less, .needs_value = true, .gives_index = true},
    [TP_REDUCE_ARGMAX] = {"argmax", TP_OP_greater, .needs_value = true, .gives_index = true},
};

TpKinds tp_op_kinds(TpOp op, bool numpy_rules) {
  bool compares = tp_ops[op].rule == TP_RULE_PREDICATE && tp_ops[op].arity == 2;
  bool orders = compares || op == TP_OP_maximum || op == TP_OP_minimum;
  return numpy_rules && orders ? TP_KINDS_ANY : tp_ops[op].kinds;
}

int tp_op_signature(TpOp op, TpDType promoted, TpDType default_float, bool numpy_rules,
                    TpSignature *signature) {
  const TpOpInfo *info = &tp_ops[op];
  if (!tp_dtype_is(promoted, tp_op_kinds(op, numpy_rules)))
    return tp_fail(TP_ERROR_TYPE, "%s: not defined for %s", info->name, tp_dtype_name(promoted));
  TpDType operands = promoted;
  /* NumPy takes the reciprocal of an integer as an integer. */
  TpRule rule = numpy_rules && op == TP_OP_reciprocal ? TP_RULE_NUMERIC : info->rule;
  if (rule == TP_RULE_NUMERIC && promoted == TP_BOOL) operands = TP_INT8;
  if (rule == TP_RULE_FLOAT && tp_dtype_is(promoted, TP_KINDS_INTEGRAL)) operands = default_float;
  if (rule == TP_RULE_LOGICAL) operands = TP_BOOL;
  if (rule == TP_RULE_PARTS && promoted != TP_FLOAT64) operands = TP_FLOAT32;
  *signature = (TpSignature){operands, operands};
  if (rule == TP_RULE_PARTS)
    signature->result = operands == TP_FLOAT64 ? TP_COMPLEX128 : TP_COMPLEX64;
  if (rule == TP_RULE_PREDICATE) signature->result = TP_BOOL;
  if (rule == TP_RULE_COMPONENT) signature->result = tp_dtype_real(operands);
  return 0;
}

bool tp_op_is_identity(TpOp op, TpDType dtype) {
  switch (op) {
  case TP_OP_positive: return true;
  case TP_OP_real:
  case TP_OP_conj: return !tp_dtype_is(dtype, TP_KIND_COMPLEX);
  case TP_OP_abs: return tp_dtype_is(dtype, TP_KIND_BOOL | TP_KIND_UNSIGNED);
  default: return tp_ops[op].rule == TP_RULE_ROUND && tp_dtype_is(dtype, TP_KINDS_INTEGRAL);
  }
}

bool tp_op_is_constant(TpOp op, TpDType dtype, int *value) {
  *value = op == TP_OP_isfinite;
  if (op == TP_OP_imag) return !tp_dtype_is(dtype, TP_KIND_COMPLEX);
  if (op == TP_OP_signbit) return tp_dtype_is(dtype, TP_KIND_BOOL | TP_KIND_UNSIGNED);
  bool tests_special = op == TP_OP_isnan || op == TP_OP_isinf || op == TP_OP_isfinite;
  return tests_special && tp_dtype_is(dtype, TP_KINDS_INTEGRAL);
}

int tp_op_cost(TpOp op, TpDType dtype) {
  int cost = 4;
  switch (op) {
  case TP_OP_copysign: return 1;
  case TP_OP_binary_exponent:
  case TP_OP_nextafter: return 2;
  case TP_OP_double_bits:
  case TP_OP_times_power_of_two:
  case TP_OP_divide:
  case TP_OP_reciprocal:
  case TP_OP_floor_divide:
  case TP_OP_remainder: return 4;
  case TP_OP_gcd:
  case TP_OP_threefry: return 16;
  case TP_OP_pow:
  case TP_OP_logaddexp:
  case TP_OP_erfc:
  case TP_OP_asinh:
  case TP_OP_acosh: cost = 8; break;
  default:
    if (op >= TP_OP_COUNT || tp_ops[op].rule != TP_RULE_FLOAT) return 1;
  }
  /* Doubles take longer series, and a complex function is made of several real ones. */
  if (tp_dtype_is(dtype, TP_KIND_COMPLEX)) return 4 * cost;
  return dtype == TP_FLOAT64 ? 2 * cost : cost;
}

bool tp_op_loops(TpOp op, TpDType dtype) {
  if (op == TP_OP_gcd) return true;
  if (op == TP_OP_pow) return tp_dtype_is(dtype, TP_KINDS_INTEGER | TP_KIND_COMPLEX);
  bool divides = op == TP_OP_floor_divide || op == TP_OP_remainder;
  return divides && (tp_dtype_is(dtype, TP_KIND_FLOAT) || tp_dtype_size(dtype) == 8);
}
