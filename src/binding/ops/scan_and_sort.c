/* Running sums and products, sorting, selecting and searching. The package checks what users give.
 */
#include "binding/dispatch/cast.h"

static TpNode *refuse(const Call *call, const char *needed) {
  PyErr_Format(PyExc_ValueError, "%s: needs %s", call->op, needed);
  return NULL;
}

static TpNode *scan_value(Call *call, Application *application, TpView *shape) {
  int axis = application->scan.axis;
  if (axis < 0 || axis >= shape->rank || tp_dtype_size(application->signature.operands) < 4)
    return refuse(call, "one of the axes, and a dtype of four bytes or more");
  if (tp_view_count(shape) == 0 || shape->shape[axis] == 1)
    return tp_cast(call, application->operands, application->signature.result);
  return tp_apply(call, application);
}

static PyObject *scan(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL;
  int multiplies = 0;
  Application application = {TP_PRIMITIVE_SCAN, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "sOip:scan", &op, &x, &application.scan.axis, &multiplies))
    return NULL;
  application.op = multiplies ? TP_OP_multiply : TP_OP_add;
  application.variant = multiplies ? "cumprod" : "cumsum";
  return tp_call_op(op, &x, application, scan_value);
}

static PyObject *scan_extremes(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL;
  int largest = 0;
  Application application = {TP_PRIMITIVE_SCAN, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "sOip:scan_extremes", &op, &x, &application.scan.axis, &largest))
    return NULL;
  application.op = largest ? TP_OP_maximum : TP_OP_minimum;
  application.variant = largest ? "running_maximum" : "running_minimum";
  return tp_call_op(op, &x, application, scan_value);
}

static TpNode *sort_value(Call *call, Application *application, TpView *shape) {
  if (shape->rank == 0 || shape->shape[shape->rank - 1] < 2 || tp_view_count(shape) == 0)
    return refuse(call, "rows of two elements or more");
  if (application->sort.gives_positions) application->signature.result = TP_INT32;
  return tp_apply(call, application);
}

static PyObject *sort(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL;
  Application application = {TP_PRIMITIVE_SORT, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "sOpp:sort", &op, &x, &application.sort.descending,
                        &application.sort.gives_positions))
    return NULL;
  return tp_call_op(op, &x, application, sort_value);
}

static TpNode *select_values(Call *call, Application *application, TpView *shape) {
  const TpView *ranks = &application->operands[1].view;
  int kept = application->select.kept;
  if (shape->rank != 2 || ranks->rank != 2 || ranks->shape[1] != shape->shape[0] ||
      tp_view_count(ranks) == 0 || kept < 0 || kept > shape->shape[1] ||
      (kept && ranks->shape[0] > 1))
    return refuse(call, "a matrix, and a column of ranks for each of its rows");
  TpDType dtype = application->signature.operands;
  dtype = dtype == TP_BOOL ? TP_UINT32 : tp_dtypes[dtype].arithmetic;
  application->signature = (TpSignature){dtype, kept ? TP_INT32 : dtype};
  shape->shape[1] = kept;
  *shape = tp_view_dense(kept ? shape : ranks);
  return tp_apply(call, application);
}

static PyObject *select_ranks(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *objects[2] = {NULL};
  Application application = {TP_PRIMITIVE_SELECT, .operand_count = 2};
  if (!PyArg_ParseTuple(args, "sOOpi:select_ranks", &op, &objects[0], &objects[1],
                        &application.select.descending, &application.select.kept))
    return NULL;
  return tp_call_op(op, objects, application, select_values);
}

static TpNode *search_values(Call *call, Application *application, TpView *shape) {
  const TpValue *sorted = &application->operands[0], *values = &application->operands[1];
  if (sorted->view.rank != 1 || tp_value_dtype(values) != tp_value_dtype(sorted))
    return refuse(call, "a vector, and values of its dtype");
  *shape = values->view;
  application->signature.result = TP_INT32;
  if (tp_view_count(&sorted->view) == 0 || tp_view_count(shape) == 0)
    return tp_fill_integer(call, 0, TP_INT32, tp_view_count(shape));
  return tp_apply(call, application);
}

static PyObject *search(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *objects[2] = {NULL};
  Application application = {TP_PRIMITIVE_SEARCH, .operand_count = 2};
  if (!PyArg_ParseTuple(args, "sOOp:search", &op, &objects[0], &objects[1],
                        &application.search.after_equals))
    return NULL;
  return tp_call_op(op, objects, application, search_values);
}

static TpNode *compact_counts(Call *call, Application *application, TpView *shape) {
  int total = application->compact.total;
  if (application->signature.operands != TP_INT32 || total < 0 || total > tp_view_count(shape))
    return refuse(call, "int32 counts that reach the total");
  *shape = tp_view_flat(total);
  return total == 0 ? tp_node_empty(TP_INT32) : tp_apply(call, application);
}

static PyObject *compact(PyObject *module, PyObject *args) {
  PyObject *counts = NULL;
  Application application = {TP_PRIMITIVE_COMPACT, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "Oi:compact", &counts, &application.compact.total)) return NULL;
  return tp_call_op("nonzero", &counts, application, compact_counts);
}

static PyMethodDef functions[] = {
    {"scan", scan, METH_VARARGS,
     "scan(op, x, axis, multiplies, /)\n--\n\nRunning sums or products in the dtype of x, which "
     "has four bytes or more."},
    {"scan_extremes", scan_extremes, METH_VARARGS,
     "scan_extremes(op, x, axis, largest, /)\n--\n\nAs scan, for running maxima or minima."},
    {"sort", sort, METH_VARARGS,
     "sort(op, x, descending, gives_positions, /)\n--\n\nThe last axis, stably sorted; or the "
     "int32 positions of those elements in x, counted in C order."},
    {"select_ranks", select_ranks, METH_VARARGS,
     "select_ranks(op, rows, ranks, descending, kept, /)\n--\n\nWith kept=0, the element that a "
     "sort "
     "of row j puts at ranks[i, j], widened to four bytes. Otherwise the first int32 positions of "
     "each row, stably split into those before that element, its equals and the rest."},
    {"search", search, METH_VARARGS,
     "search(op, sorted, values, after_equals, /)\n--\n\nThe int32 place of each value in a sorted "
     "vector of the same dtype."},
    {"compact", compact, METH_VARARGS,
     "compact(counts, total, /)\n--\n\nThe int32 positions of the flags that are set, from their "
     "running count and its last value."},
    {0},
};

int tp_scan_and_sort_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
