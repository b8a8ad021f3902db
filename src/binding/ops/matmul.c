/* Matrix products, with NumPy's rules for vectors and batches. */
#include "binding/dispatch/operands.h"
#include "binding/ops/elementwise.h"

static int fail_shapes(const TpValue *values, const char *problem) {
  PyErr_Format(PyExc_ValueError, "matmul: %s: %s @ %s", problem, tp_view_text(&values[0].view).text,
               tp_view_text(&values[1].view).text);
  return -1;
}

static int find_shape(const TpValue *values, TpView *shape) {
  TpView a = values[0].view, b = values[1].view;
  if (a.rank == 0 || b.rank == 0) return fail_shapes(values, "a scalar is no matrix");
  bool a_is_vector = a.rank == 1, b_is_vector = b.rank == 1;
  int32_t m = a_is_vector ? 1 : a.shape[a.rank - 2];
  int32_t n = b_is_vector ? 1 : b.shape[b.rank - 1];
  int32_t k = a.shape[a.rank - 1];
  if (k != b.shape[b_is_vector ? 0 : b.rank - 2]) return fail_shapes(values, "inner sizes differ");
  a.rank = (int)tp_max(a.rank - 2, 0);
  b.rank = (int)tp_max(b.rank - 2, 0);
  if (tp_view_broadcast_shapes(&a, &b, "matmul") < 0)
    return fail_shapes(values, "the batch shapes do not broadcast");
  *shape = a;
  if (!a_is_vector) shape->shape[shape->rank++] = m;
  if (!b_is_vector) shape->shape[shape->rank++] = n;
  return tp_view_pack(shape, "matmul") < 0 ? tp_raise_status() : 0;
}

static TpNode *multiply(Call *call, PyObject *const *objects, TpValue *values, TpView *shape) {
  TpDType dtype = TP_NO_DTYPE;
  if (tp_operands_load(call, objects, 2, values, &dtype) < 0 ||
      tp_operands_load_scalars(objects, 2, dtype, values) < 0 || find_shape(values, shape) < 0)
    return NULL;
  if (tp_view_count(&values[0].view) == 0 || tp_view_count(&values[1].view) == 0)
    return tp_fill_integer(call, 0, dtype, tp_view_count(shape));
  return tp_apply_sum(
      call,
      (Application){TP_PRIMITIVE_MATMUL, values, 2, {dtype, dtype}, shape, .op = TP_OP_multiply});
}

PyObject *tp_matmul(PyObject *a, PyObject *b) {
  PyObject *objects[] = {a, b};
  Call call;
  TpValue values[2] = {0};
  TpView shape;
  PyObject *result = NULL;
  if (tp_call_begin(&call, "matmul", objects, 2) == 0)
    result = tp_call_result(&call, multiply(&call, objects, values, &shape), &shape);
  tp_operands_clear(values, 2);
  return tp_call_end(&call, result);
}

static PyObject *matmul(PyObject *module, PyObject *args) {
  PyObject *a = NULL, *b = NULL;
  return PyArg_ParseTuple(args, "OO:matmul", &a, &b) ? tp_matmul(a, b) : NULL;
}

static PyMethodDef functions[] = {
    {"matmul", matmul, METH_VARARGS,
     "matmul(x1, x2, /)\n--\n\nThe matrix product over the last two axes; the others broadcast."},
    {0},
};

int tp_matmul_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
