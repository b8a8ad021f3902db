/* Python's operators on tensors. */
#include "binding/dispatch/cast.h"
#include "binding/ops/elementwise.h"
#include "binding/ops/slots.h"

/* Any other object gets the chance to handle the operator. */
static bool is_operand(PyObject *object) {
  return tp_is_tensor(object) || tp_scalar_kind(object) || PyArray_Check(object) ||
         PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
}

/* `[0] * n` repeats the list, as it does with NumPy's scalars. */
static bool is_repetition(PyObject *sequence, PyObject *count) {
  return (PyList_Check(sequence) || PyTuple_Check(sequence)) &&
         tp_kind_of(count) == TP_NUMPY_SCALAR;
}

static PyObject *binary(TpOp op, PyObject *a, PyObject *b) {
  if (!is_operand(a) || !is_operand(b)) Py_RETURN_NOTIMPLEMENTED;
  return tp_elementwise(op, (PyObject *[]){a, b});
}

/* Takes over `result`. */
static PyObject *store_in_place(const char *op, PyObject *self, PyObject *result) {
  bool rebinds = result == Py_NotImplemented || tp_kind_of(self) == TP_NUMPY_SCALAR;
  return rebinds ? result : tp_store_result(op, result, self);
}

/* Python's name for the slot, and the op. */
#define BINARY_OPERATORS(X)                                                                        \
  X(add, add)                                                                                      \
  X(subtract, subtract)                                                                            \
  X(true_divide, divide)                                                                           \
  X(floor_divide, floor_divide)                                                                    \
  X(remainder, remainder)                                                                          \
  X(and, bitwise_and)                                                                              \
  X(or, bitwise_or)                                                                                \
  X(xor, bitwise_xor)                                                                              \
  X(lshift, bitwise_left_shift)                                                                    \
  X(rshift, bitwise_right_shift)

#define UNARY_OPERATORS(X)                                                                         \
  X(negative, negative)                                                                            \
  X(positive, positive)                                                                            \
  X(absolute, abs)                                                                                 \
  X(invert, bitwise_invert)

#define DEFINE_BINARY(slot, op)                                                                    \
  static PyObject *operator_##slot(PyObject *a, PyObject *b) { return binary(TP_OP_##op, a, b); }  \
  static PyObject *in_place_##slot(PyObject *a, PyObject *b) {                                     \
    return store_in_place(#op, a, operator_##slot(a, b));                                          \
  }
#define DEFINE_UNARY(slot, op)                                                                     \
  static PyObject *operator_##slot(PyObject *a) { return tp_elementwise(TP_OP_##op, &a); }

BINARY_OPERATORS(DEFINE_BINARY)
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *multiply(PyObject *a, PyObject *b) {
  if (is_repetition(a, b) || is_repetition(b, a)) Py_RETURN_NOTIMPLEMENTED;
  return binary(TP_OP_multiply, a, b);
}

static int is_matrix(PyObject *object) {
  if (tp_is_tensor(object) || !PyArray_Check(object) || PyArray_CheckExact(object)) return 0;
  PyObject *type = PyObject_GetAttrString(tp_binding.numpy, "matrix");
  int result = type ? PyObject_IsInstance(object, type) : -1;
  Py_XDECREF(type);
  return result;
}

/* Beside NumPy's matrix, `*` is the matrix product, and a vector is a row. */
static PyObject *operator_multiply(PyObject *a, PyObject *b) {
  bool tensor_is_first = tp_is_tensor(a);
  PyObject *tensor = tensor_is_first ? a : b;
  int meets_matrix = is_matrix(tensor_is_first ? b : a);
  if (meets_matrix < 0) return NULL;
  int rank = ((TensorObject *)tensor)->view.rank;
  if (!meets_matrix || rank == 0) return multiply(a, b);
  PyObject *rows = rank == 1 ? PyObject_GetItem(tensor, Py_None) : Py_NewRef(tensor);
  if (rows) Py_SETREF(rows, tensor_is_first ? tp_matmul(rows, b) : tp_matmul(a, rows));
  return rows;
}

static PyObject *in_place_multiply(PyObject *a, PyObject *b) {
  return store_in_place("multiply", a, multiply(a, b));
}

static PyObject *operator_power(PyObject *a, PyObject *b, PyObject *modulus) {
  return modulus == Py_None ? binary(TP_OP_pow, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_power(PyObject *a, PyObject *b, PyObject *modulus) {
  return store_in_place("pow", a, operator_power(a, b, modulus));
}

static PyObject *operator_matmul(PyObject *a, PyObject *b) {
  return is_operand(a) && is_operand(b) ? tp_matmul(a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_matmul(PyObject *a, PyObject *b) {
  PyObject *result = operator_matmul(a, b);
  if (!result || result == Py_NotImplemented) return result;
  const TpView *product = &((TensorObject *)result)->view, *target = &((TensorObject *)a)->view;
  if (tp_view_same_shape(product, target)) return tp_store_result("matmul", result, a);
  PyErr_Format(PyExc_ValueError,
               "matmul: a result of shape %s cannot be stored in place in shape %s",
               tp_view_text(product).text, tp_view_text(target).text);
  Py_DECREF(result);
  return NULL;
}

static PyObject *operator_divmod(PyObject *a, PyObject *b) {
  PyObject *quotient = operator_floor_divide(a, b);
  if (!quotient || quotient == Py_NotImplemented) return quotient;
  return Py_BuildValue("NN", quotient, operator_remainder(a, b));
}

static PyObject *fill_like(const char *op, PyObject *object, bool truth) {
  const TensorObject *tensor = (TensorObject *)object;
  Call call;
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, &object, 1) == 0 && tp_tensor_check(op, tensor) == 0)
    result =
        tp_call_result(&call, tp_fill_shape(&call, truth, TP_BOOL, &tensor->view), &tensor->view);
  return tp_call_end(&call, result);
}

/* As in NumPy, no element of an ndarray equals None or a string. */
static PyObject *operator_compare(PyObject *a, PyObject *b, int comparison) {
  static const TpOp ops[] = {[Py_LT] = TP_OP_less,    [Py_LE] = TP_OP_less_equal,
                             [Py_EQ] = TP_OP_equal,   [Py_NE] = TP_OP_not_equal,
                             [Py_GT] = TP_OP_greater, [Py_GE] = TP_OP_greater_equal};
  bool is_no_number = b == Py_None || PyUnicode_Check(b) || PyBytes_Check(b);
  if (is_no_number && tp_kind_of(a) == TP_NUMPY_ARRAY &&
      (comparison == Py_EQ || comparison == Py_NE))
    return fill_like(tp_ops[ops[comparison]].name, a, comparison == Py_NE);
  return binary(ops[comparison], a, b);
}

#define BINARY_SLOTS(slot, op)                                                                     \
  {Py_nb_##slot, operator_##slot}, {Py_nb_inplace_##slot, in_place_##slot},
#define UNARY_SLOT(slot, op) {Py_nb_##slot, operator_##slot},

// clang-format off
const PyType_Slot tp_operator_slots[] = {
    BINARY_OPERATORS(BINARY_SLOTS)
    UNARY_OPERATORS(UNARY_SLOT)
    BINARY_SLOTS(multiply, multiply)
    {Py_nb_power, operator_power},
    {Py_nb_inplace_power, in_place_power},
    {Py_nb_matrix_multiply, operator_matmul},
    {Py_nb_inplace_matrix_multiply, in_place_matmul},
    {Py_nb_divmod, operator_divmod},
    {Py_tp_richcompare, operator_compare},
    {0},
};
// clang-format on
