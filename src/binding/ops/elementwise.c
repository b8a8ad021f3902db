/* Elementwise ops: a function for each row of the table, `where` and `result_type`. */
#include "binding/ops/elementwise.h"

#include "binding/dispatch/operands.h"
#include "binding/ops/indexing.h"

static bool is_comparison(TpOp op) {
  return tp_ops[op].rule == TP_RULE_PREDICATE && tp_ops[op].arity == 2;
}

/* As in NumPy, comparing with an integer that the dtype cannot hold has an answer: every element
 * lies on the same side of it as zero does. */
static TpNode *compare_out_of_range(Call *call, TpOp op, PyObject *const *objects,
                                    const TpValue *values, const TpView *shape) {
  static const int python_ops[TP_OP_COUNT] = {
      [TP_OP_equal] = Py_EQ,      [TP_OP_not_equal] = Py_NE, [TP_OP_less] = Py_LT,
      [TP_OP_less_equal] = Py_LE, [TP_OP_greater] = Py_GT,   [TP_OP_greater_equal] = Py_GE};
  PyErr_Clear();
  PyObject *sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] = values[i].node && !tp_scalar_kind(objects[i]) ? Py_False : objects[i];
  int truth = PyObject_RichCompareBool(sides[0], sides[1], python_ops[op]);
  return truth < 0 ? NULL : tp_fill_shape(call, truth, TP_BOOL, shape);
}

/* Turns `x ** 2` and `x ** 0.5` into the exact ops, as NumPy does. Fails on what NumPy refuses. */
static int simplify_power(TpOp *op, PyObject *exponent, TpDType dtype) {
  TpKinds kind = tp_scalar_kind(exponent);
  if (!(kind & (TP_KIND_SIGNED | TP_KIND_FLOAT))) return 0;
  double value = PyFloat_AsDouble(exponent);
  if (value == -1 && PyErr_Occurred()) return -1;
  if (value == 2) *op = TP_OP_square;
  if (value == 0.5) *op = TP_OP_sqrt;
  if (value >= 0 || !tp_dtype_is(dtype, TP_KINDS_INTEGER)) return 0;
  PyErr_SetString(PyExc_ValueError, "pow: integers to negative integer powers are not allowed");
  return -1;
}

/* The float in which an op that needs one takes integers. NumPy picks the narrowest that holds
 * each operand, except to divide. */
static TpDType float_for(const Call *call, TpOp op, TpDType promoted, const TpValue *values) {
  TpDType usual = call->flags.default_float;
  if (!call->flags.numpy_rules || op == TP_OP_divide) return usual;
  if (!values[0].node || !values[1].node) return tp_dtype_inexact(promoted, usual);
  return (TpDType)tp_max(tp_dtype_inexact(tp_value_dtype(&values[0]), usual),
                         tp_dtype_inexact(tp_value_dtype(&values[1]), usual));
}

static TpNode *map_objects(Call *call, TpOp op, PyObject *const *objects, TpDType dtype,
                           TpValue *values, TpView *shape) {
  TpDType promoted = dtype == TP_NO_DTYPE ? TP_BOOL : dtype;
  TpSignature signature;
  bool promotes = dtype == TP_NO_DTYPE && tp_ops[op].rule != TP_RULE_LOGICAL;
  if (tp_operands_load(call, objects, tp_ops[op].arity, values, promotes ? &promoted : NULL) < 0 ||
      tp_operands_shape(call->op, values, tp_ops[op].arity, shape) < 0)
    return NULL;
  if (tp_op_signature(op, promoted, float_for(call, op, promoted, values), call->flags.numpy_rules,
                      &signature) < 0)
    return tp_checked(NULL);
  if (op == TP_OP_pow && simplify_power(&op, objects[1], signature.operands) < 0) return NULL;
  int arity = tp_ops[op].arity;
  if (tp_operands_load_scalars(objects, arity, signature.operands, values) < 0) {
    bool out_of_range = is_comparison(op) && tp_dtype_is(promoted, TP_KINDS_INTEGER) &&
                        PyErr_ExceptionMatches(PyExc_OverflowError);
    return out_of_range ? compare_out_of_range(call, op, objects, values, shape) : NULL;
  }

  int constant = 0;
  if (tp_view_size(shape) == 0) return tp_node_empty(signature.result);
  if (tp_op_is_identity(op, signature.operands)) return tp_cast(call, values, signature.result);
  if (tp_op_is_constant(op, signature.operands, &constant))
    return tp_fill_shape(call, constant, signature.result, shape);
  return tp_apply(call, &(Application){TP_PRIMITIVE_MAP, values, arity, signature, shape, .op = op,
                                       .variant = tp_ops[op].numpy_name});
}

PyObject *tp_map(TpOp op, PyObject *const *objects, TpDType dtype) {
  Call call;
  TpValue values[2];
  TpView shape;
  PyObject *result = NULL;
  values[0].node = values[1].node = NULL;
  if (tp_call_begin_lazy(&call, tp_ops[op].name, objects, tp_ops[op].arity) == 0)
    result = tp_call_result(&call, map_objects(&call, op, objects, dtype, values, &shape), &shape);
  tp_operands_clear(values, 2);
  return tp_call_end(&call, result);
}

PyObject *tp_elementwise(TpOp op, PyObject *const *objects) {
  return is_comparison(op) ? tp_compare(op, objects) : tp_map(op, objects, TP_NO_DTYPE);
}

static bool has_arguments(const char *op, Py_ssize_t given, int needed) {
  if (given != needed)
    PyErr_Format(PyExc_TypeError, "%s() takes %d positional argument%s, not %zd", op, needed,
                 needed == 1 ? "" : "s", given);
  return given == needed;
}

static int check_fits(const char *op, const TensorObject *result, const TensorObject *target) {
  TpView spread = result->view;
  if (!tp_view_broadcast(&spread, &target->view))
    PyErr_Format(PyExc_ValueError, "%s: a result of shape %s cannot be stored in place in shape %s",
                 op, tp_view_text(&result->view).text, tp_view_text(&target->view).text);
  else if (!tp_dtype_fits_kind(result->dtype, target->dtype))
    PyErr_Format(PyExc_TypeError, "%s: a result of dtype %s cannot be stored in place in %s", op,
                 tp_dtype_name(result->dtype), tp_dtype_name(target->dtype));
  else
    return 0;
  return -1;
}

PyObject *tp_store_result(const char *op, PyObject *result, PyObject *out) {
  if (!result) return NULL;
  TensorObject *target = (TensorObject *)out;
  int status = -1;
  if (!tp_is_tensor(out))
    PyErr_Format(PyExc_TypeError, "%s: out must be a tensor, not %s", op, Py_TYPE(out)->tp_name);
  else if (check_fits(op, (TensorObject *)result, target) == 0)
    status = tp_tensor_assign(op, target, &target->view, result);
  Py_DECREF(result);
  return status < 0 ? NULL : Py_NewRef(out);
}

static PyObject *call_op(TpOp op, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  const char *name = tp_ops[op].name;
  if (!has_arguments(name, count, tp_ops[op].arity)) return NULL;
  PyObject *out = Py_None;
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
    if (PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, i), "out") != 0)
      return PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R", name,
                          PyTuple_GET_ITEM(keywords, i));
    out = args[count + i];
  }
  if (PyTuple_Check(out) && PyTuple_GET_SIZE(out) == 1) out = PyTuple_GET_ITEM(out, 0);
  PyObject *result = tp_elementwise(op, args);
  return out == Py_None ? result : tp_store_result(name, result, out);
}

#define TP_OP_FUNCTION(name, ...)                                                                  \
  static PyObject *call_##name(PyObject *module, PyObject *const *args, Py_ssize_t count,          \
                               PyObject *keywords) {                                               \
    return call_op(TP_OP_##name, args, count, keywords);                                           \
  }
TP_OPS(TP_OP_FUNCTION)

static TpNode *select_values(Call *call, PyObject *const *objects, TpValue values[3],
                             TpView *shape) {
  TpDType dtype = TP_BOOL;
  if (tp_value_from_object(call, objects[0], values) < 0 ||
      tp_operands_load(call, objects + 1, 2, values + 1, &dtype) < 0 ||
      tp_operands_load_scalars(objects + 1, 2, dtype, values + 1) < 0 ||
      tp_operands_shape(call->op, values, 3, shape) < 0)
    return NULL;
  if (tp_view_size(shape) == 0) return tp_node_empty(dtype);
  return tp_apply(
      call,
      &(Application){TP_PRIMITIVE_WHERE, values, 3, {dtype, dtype}, shape, .op = TP_OP_WHERE});
}

static PyObject *where(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  if (!has_arguments("where", count, 3)) return NULL;
  Call call;
  TpValue values[3] = {0};
  TpView shape;
  PyObject *result = NULL;
  if (tp_call_begin_lazy(&call, "where", args, 3) == 0)
    result = tp_call_result(&call, select_values(&call, args, values, &shape), &shape);
  tp_operands_clear(values, 3);
  return tp_call_end(&call, result);
}

static PyObject *result_type(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  Call call = {.flags = tp_flags_current()};
  for (Py_ssize_t i = 0; i < count; i++) tp_call_follow(&call, args[i]);
  TpDType default_float = call.flags.default_float;
  Promotion promotion = TP_PROMOTION_START;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *object = args[i];
    TpKinds kind = tp_weak_kind(&call.flags, object);
    TpDType dtype = tp_is_tensor(object) ? ((TensorObject *)object)->dtype : TP_NO_DTYPE;
    if (PyArray_Check(object)) object = (PyObject *)PyArray_DESCR((PyArrayObject *)object);
    if (!kind && PyArray_IsScalar(object, Generic)) object = (PyObject *)Py_TYPE(object);
    if (!kind && dtype == TP_NO_DTYPE &&
        tp_parse_dtype("result_type", object, default_float, &dtype) < 0)
      return NULL;
    tp_promotion_add_scalar(&promotion, kind);
    if (dtype != TP_NO_DTYPE && tp_promotion_add(&promotion, "result_type", &call.flags, dtype) < 0)
      return NULL;
  }
  if (promotion.arrays == TP_NO_DTYPE && !promotion.scalars)
    return PyErr_Format(PyExc_ValueError, "result_type: needs a tensor, a dtype or a scalar");
  return Py_NewRef(tp_dtype_descr(tp_promotion_result(&promotion, default_float)));
}

static PyObject *store_result(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *result = NULL, *out = NULL;
  if (!PyArg_ParseTuple(args, "sO!O:store_result", &op, tp_binding.tensor_type, &result, &out))
    return NULL;
  return tp_store_result(op, Py_NewRef(result), out);
}

#define TP_PARAMETERS_1 "(x, /, *, out=None)"
#define TP_PARAMETERS_2 "(x1, x2, /, *, out=None)"
#define TP_OP_ENTRY(name, numpy_name, arity, rule, kinds, summary)                                 \
  {#name, TP_METHOD(call_##name), METH_FASTCALL | METH_KEYWORDS,                                   \
   #name TP_PARAMETERS_##arity "\n--\n\n" summary},

static PyMethodDef table_functions[] = {TP_OPS(TP_OP_ENTRY){0}};

static PyMethodDef functions[] = {
    {"where", TP_METHOD(where), METH_FASTCALL,
     "where(condition, x1, x2, /)\n--\n\nTake x1 where the condition is true, and x2 elsewhere."},
    {"store_result", store_result, METH_VARARGS,
     "store_result(op, result, out, /)\n--\n\nWhat `out=` does: store the result there, and return "
     "it."},
    {"result_type", TP_METHOD(result_type), METH_FASTCALL,
     "result_type(*arrays_and_dtypes)\n--\n\nThe dtype that the arguments promote to."},
    {0},
};

int tp_elementwise_setup(PyObject *module) {
  if (PyModule_AddFunctions(module, table_functions) < 0) return -1;
  return PyModule_AddFunctions(module, functions);
}
