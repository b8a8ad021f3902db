/* Running sums and products. The package checks the arguments and chooses the dtype. */
#include "binding/dispatch/cast.h"
#include "graph/scan_and_sort.h"

static TpNode *scan_value(Call *call, TpOp combine, const TpValue *value, int axis) {
  TpDType dtype = tp_value_dtype(value);
  if (axis < 0 || axis >= value->view.rank || tp_dtype_size(dtype) < 4) {
    PyErr_Format(PyExc_ValueError, "%s: cannot scan axis %d of %s", call->op, axis,
                 tp_dtype_name(dtype));
    return NULL;
  }
  if (tp_view_count(&value->view) == 0 || value->view.shape[axis] == 1)
    return tp_cast(call, value, dtype);
  switch (tp_route(call, value, 1, tp_lacking_for_op(call, combine, dtype, value, 1))) {
  case TP_ROUTE_DEVICE: return tp_checked(tp_graph_scan(&call->engine, combine, value, axis));
  case TP_ROUTE_NUMPY: {
    PyObject *args =
        Py_BuildValue("NiO", tp_numpy_input(call, value, dtype), axis, tp_dtype_descr(dtype));
    return tp_numpy_run(call, combine == TP_OP_add ? "cumsum" : "cumprod", args, NULL, dtype);
  }
  default: return NULL;
  }
}

static PyObject *scan(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL;
  int axis = 0, multiplies = 0;
  if (!PyArg_ParseTuple(args, "sOip:scan", &op, &x, &axis, &multiplies)) return NULL;
  Call call;
  TpValue value = {0};
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, &x, 1) == 0 && tp_value_from_object(&call, x, &value) == 0) {
    TpNode *node = scan_value(&call, multiplies ? TP_OP_multiply : TP_OP_add, &value, axis);
    result = tp_call_result(&call, node, &value.view);
  }
  tp_value_clear(&value);
  return tp_call_end(&call, result);
}

static PyMethodDef functions[] = {
    {"scan", scan, METH_VARARGS,
     "scan(op, x, axis, multiplies, /)\n--\n\nRunning sums or products in the dtype of x, which "
     "has four bytes or more."},
    {0},
};

int tp_scans_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
