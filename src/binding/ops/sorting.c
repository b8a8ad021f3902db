/* Sorting and searching, which compare bits and so run on every device. The package checks the
 * arguments, and supplies the NumPy path. */
#include "binding/dispatch/operands.h"
#include "graph/scan_and_sort.h"

static TpNode *sort_value(Call *call, const TpValue *value, bool descending, bool gives_positions) {
  const TpView *view = &value->view;
  TpDType dtype = tp_value_dtype(value);
  if (view->rank == 0 || view->shape[view->rank - 1] < 2 || tp_view_count(view) == 0) {
    PyErr_Format(PyExc_ValueError, "%s: shape %s has no rows to sort", call->op,
                 tp_view_text(view).text);
    return NULL;
  }
  switch (tp_route(call, value, 1, TP_NO_DTYPE)) {
  case TP_ROUTE_DEVICE:
    return tp_checked(tp_graph_sort(&call->engine, value, descending, gives_positions));
  case TP_ROUTE_NUMPY: {
    PyObject *args =
        Py_BuildValue("Nii", tp_numpy_input(call, value, dtype), descending, gives_positions);
    return tp_numpy_run(call, "sort_rows", args, NULL, gives_positions ? TP_INT32 : dtype);
  }
  default: return NULL;
  }
}

static PyObject *sort(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL;
  int descending = 0, gives_positions = 0;
  if (!PyArg_ParseTuple(args, "sOpp:sort", &op, &x, &descending, &gives_positions)) return NULL;
  Call call;
  TpValue value = {0};
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, &x, 1) == 0 && tp_value_from_object(&call, x, &value) == 0)
    result =
        tp_call_result(&call, sort_value(&call, &value, descending, gives_positions), &value.view);
  tp_value_clear(&value);
  return tp_call_end(&call, result);
}

static TpNode *search_values(Call *call, const TpValue operands[2], bool after_equals) {
  const TpValue *sorted = &operands[0], *values = &operands[1];
  TpDType dtype = tp_value_dtype(sorted);
  if (sorted->view.rank != 1 || tp_value_dtype(values) != dtype) {
    PyErr_Format(PyExc_ValueError, "%s: needs a vector, and values of its dtype", call->op);
    return NULL;
  }
  if (tp_view_count(&sorted->view) == 0 || tp_view_count(&values->view) == 0)
    return tp_fill_integer(call, 0, TP_INT32, tp_view_count(&values->view));
  switch (tp_route(call, operands, 2, TP_NO_DTYPE)) {
  case TP_ROUTE_DEVICE:
    return tp_checked(tp_graph_search(&call->engine, sorted, values, after_equals));
  case TP_ROUTE_NUMPY: {
    PyObject *arrays = tp_numpy_inputs(call, operands, 2, dtype);
    PyObject *side = arrays ? Py_BuildValue("{ss}", "side", after_equals ? "right" : "left") : NULL;
    if (!side) Py_CLEAR(arrays);
    return tp_numpy_run(call, "searchsorted", arrays, side, TP_INT32);
  }
  default: return NULL;
  }
}

static PyObject *search(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *objects[2] = {NULL};
  int after_equals = 0;
  if (!PyArg_ParseTuple(args, "sOOp:search", &op, &objects[0], &objects[1], &after_equals))
    return NULL;
  Call call;
  TpValue operands[2] = {{0}};
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, objects, 2) == 0 &&
      tp_value_from_object(&call, objects[0], &operands[0]) == 0 &&
      tp_value_from_object(&call, objects[1], &operands[1]) == 0)
    result = tp_call_result(&call, search_values(&call, operands, after_equals), &operands[1].view);
  tp_operands_clear(operands, 2);
  return tp_call_end(&call, result);
}

static TpNode *compact_counts(Call *call, const TpValue *counts, int total) {
  if (tp_value_dtype(counts) != TP_INT32 || total < 0 || total > tp_view_count(&counts->view)) {
    PyErr_Format(PyExc_ValueError, "%s: needs int32 counts that reach the total", call->op);
    return NULL;
  }
  if (total == 0) return tp_node_empty(TP_INT32);
  switch (tp_route(call, counts, 1, TP_NO_DTYPE)) {
  case TP_ROUTE_DEVICE: return tp_checked(tp_graph_compact(&call->engine, counts, total));
  case TP_ROUTE_NUMPY:
    return tp_numpy_run(call, "compact",
                        Py_BuildValue("Ni", tp_numpy_input(call, counts, TP_INT32), total), NULL,
                        TP_INT32);
  default: return NULL;
  }
}

static PyObject *compact(PyObject *module, PyObject *args) {
  PyObject *counts = NULL;
  int total = 0;
  if (!PyArg_ParseTuple(args, "Oi:compact", &counts, &total)) return NULL;
  Call call;
  TpValue value = {0};
  TpView shape = tp_view_flat(total);
  PyObject *result = NULL;
  if (tp_call_begin(&call, "nonzero", &counts, 1) == 0 &&
      tp_value_from_object(&call, counts, &value) == 0)
    result = tp_call_result(&call, compact_counts(&call, &value, total), &shape);
  tp_value_clear(&value);
  return tp_call_end(&call, result);
}

static PyMethodDef functions[] = {
    {"sort", sort, METH_VARARGS,
     "sort(op, x, descending, gives_positions, /)\n--\n\nThe last axis, stably sorted; or the "
     "int32 positions of those elements in x, counted in C order."},
    {"search", search, METH_VARARGS,
     "search(op, sorted, values, after_equals, /)\n--\n\nThe int32 place of each value in a sorted "
     "vector of the same dtype."},
    {"compact", compact, METH_VARARGS,
     "compact(counts, total, /)\n--\n\nThe int32 positions of the flags that are set, from their "
     "running count and its last value."},
    {0},
};

int tp_sorting_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
