/* Matrix products, with NumPy's rules for vectors and batches. */
#include "binding/dispatch/operands.h"
#include "binding/ops/elementwise.h"

typedef struct {
  TpView a, b;   /* the operands' shapes as (batch..., m, k) and (batch..., k, n) */
  TpView result; /* without the axes that stand for vectors */
} Shapes;

static int fail_shapes(const TpValue *values, const char *problem) {
  PyErr_Format(PyExc_ValueError, "matmul: %s: %s @ %s", problem, tp_view_text(&values[0].view).text,
               tp_view_text(&values[1].view).text);
  return -1;
}

static TpView with_matrix(const TpView *batch, int32_t rows, int32_t columns) {
  TpView view = *batch;
  view.shape[view.rank++] = rows;
  view.shape[view.rank++] = columns;
  return view;
}

static int find_shapes(const TpValue *values, Shapes *shapes) {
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
  *shapes = (Shapes){with_matrix(&a, m, k), with_matrix(&a, k, n), with_matrix(&a, m, n)};
  tp_view_remove_axes(&shapes->result,
                      (TpAxes)a_is_vector << a.rank | (TpAxes)b_is_vector << (a.rank + 1));
  return tp_view_pack(&shapes->result, "matmul") < 0 ? tp_raise_status() : 0;
}

static TpNode *multiply_on_device(Call *call, TpValue *values, const Shapes *shapes,
                                  TpDType dtype) {
  /* Float16 runs out of digits after 2048 additions, so it accumulates in float32. */
  TpDType accumulator = dtype == TP_FLOAT16 ? TP_FLOAT32 : dtype;
  for (int i = 0; i < 2; i++)
    if (tp_value_convert(call, &values[i], accumulator) < 0) return NULL;
  if (values[1].view.rank == 1) tp_view_insert_axis(&values[1].view, 1);
  tp_view_broadcast(&values[0].view, &shapes->a);
  tp_view_broadcast(&values[1].view, &shapes->b);
  TpValue product = {tp_checked(tp_graph_matmul(&call->engine, &values[0], &values[1])),
                     tp_view_flat(tp_view_count(&shapes->result))};
  TpNode *result = product.node ? tp_cast(call, &product, dtype) : NULL;
  tp_value_clear(&product);
  return result;
}

static TpNode *multiply(Call *call, PyObject *const *objects, TpValue *values, Shapes *shapes) {
  TpDType dtype = TP_NO_DTYPE;
  if (tp_operands_load(call, objects, 2, values, &dtype) < 0 ||
      tp_operands_load_scalars(objects, 2, dtype, values) < 0 || find_shapes(values, shapes) < 0)
    return NULL;
  if (tp_view_count(&values[0].view) == 0 || tp_view_count(&values[1].view) == 0)
    return tp_fill_integer(call, 0, dtype, tp_view_count(&shapes->result));
  switch (tp_route(call, values, 2, tp_lacking_for_op(call, TP_OP_multiply, dtype, values, 2))) {
  case TP_ROUTE_DEVICE: return multiply_on_device(call, values, shapes, dtype);
  case TP_ROUTE_NUMPY:
    return tp_numpy_run(call, "matmul", tp_numpy_inputs(call, values, 2, dtype), NULL, dtype);
  default: return NULL;
  }
}

PyObject *tp_matmul(PyObject *a, PyObject *b) {
  PyObject *objects[] = {a, b};
  Call call;
  TpValue values[2] = {0};
  Shapes shapes;
  PyObject *result = NULL;
  if (tp_call_begin(&call, "matmul", objects, 2) == 0)
    result = tp_call_result(&call, multiply(&call, objects, values, &shapes), &shapes.result);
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
