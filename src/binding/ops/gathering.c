/* Reads and writes at positions that a tensor holds. The package composes indexing from these, and
 * has checked the positions, which are int32. */
#include "binding/dispatch/operands.h"
#include "graph/gather.h"

static TpNode *gather_values(Call *call, const TpValue *table, const TpValue *positions) {
  TpDType dtype = tp_value_dtype(table);
  int32_t count = tp_view_count(&positions->view);
  if (count == 0 || tp_view_count(&table->view) == 0) return tp_fill_integer(call, 0, dtype, count);
  if (tp_route(call, (TpValue[]){*table, *positions}, 2, TP_NO_DTYPE) == TP_ROUTE_DEVICE)
    return tp_checked(tp_graph_gather(&call->engine, table, positions));
  PyObject *array = tp_numpy_input(call, table, dtype);
  PyObject *args = array ? Py_BuildValue("NNOOs", array, tp_numpy_input(call, positions, TP_INT32),
                                         Py_None, Py_None, "clip")
                         : NULL;
  return tp_numpy_run(call, "take", args, NULL, dtype);
}

static PyObject *gather(PyObject *module, PyObject *args) {
  PyObject *objects[2], *result = NULL;
  if (!PyArg_ParseTuple(args, "OO:gather", &objects[0], &objects[1])) return NULL;
  Call call;
  TpValue values[2] = {0};
  if (tp_call_begin(&call, "indexing", objects, 2) == 0 &&
      tp_value_from_object(&call, objects[0], &values[0]) == 0 &&
      tp_value_from_object(&call, objects[1], &values[1]) == 0)
    result = tp_call_result(&call, gather_values(&call, &values[0], &values[1]), &values[1].view);
  tp_operands_clear(values, 2);
  return tp_call_end(&call, result);
}

static TpNode *tally_values(Call *call, TpTally kind, const TpValue *positions, int32_t count) {
  if (count == 0 || tp_view_count(&positions->view) == 0)
    return tp_fill_integer(call, 0, TP_INT32, count);
  if (tp_route(call, positions, 1, TP_NO_DTYPE) == TP_ROUTE_DEVICE)
    return tp_checked(tp_graph_tally(&call->engine, kind, positions, count));
  PyObject *args =
      Py_BuildValue("Nii", tp_numpy_input(call, positions, TP_INT32), count, kind == TP_TALLY_LAST);
  return tp_numpy_run(call, "tally", args, NULL, TP_INT32);
}

static PyObject *tally(PyObject *module, PyObject *args) {
  PyObject *object = NULL, *length = NULL, *result = NULL;
  int last = 0;
  TpView slots;
  if (!PyArg_ParseTuple(args, "OOp:tally", &object, &length, &last) ||
      tp_parse_shape("tally", length, &slots) < 0)
    return NULL;
  Call call;
  TpValue positions = {0};
  TpTally kind = last ? TP_TALLY_LAST : TP_TALLY_COUNT;
  if (tp_call_begin(&call, "tally", &object, 1) == 0 &&
      tp_value_from_object(&call, object, &positions) == 0)
    result =
        tp_call_result(&call, tally_values(&call, kind, &positions, tp_view_count(&slots)), &slots);
  tp_value_clear(&positions);
  return tp_call_end(&call, result);
}

static int scatter_values(Call *call, TensorObject *target, TpValue *operands) {
  TpCell *cell = tp_cell_retain(target->cell);
  TpValue inputs[] = {operands[0], operands[1], {cell->node, tp_view_flat(cell->node->count)}};
  int status = 0;
  if (tp_route(call, inputs, 3, TP_NO_DTYPE) == TP_ROUTE_NUMPY)
    status = tp_numpy_scatter(call, cell, &operands[0], &operands[1]);
  else if (tp_graph_scatter(&call->engine, cell, &operands[0], &operands[1]) < 0)
    status = tp_raise_status();
  tp_cell_release(cell);
  return status;
}

/* NumPy may give up the GIL, so the choice is made again if another write came meanwhile. */
static int select_in_numpy(Call *call, TpCell *cell, const TpView *view, const TpValue *operands) {
  for (;;) {
    uint64_t version = cell->version;
    TpValue inputs[] = {operands[0], operands[1], {tp_node_retain(cell->node), *view}};
    TpValue chosen = {tp_numpy_run(call, "where", tp_numpy_inputs(call, inputs, 3, TP_NO_DTYPE),
                                   NULL, cell->node->dtype),
                      tp_view_dense(view)};
    tp_value_clear(&inputs[2]);
    if (!chosen.node) return -1;
    bool is_current = cell->version == version;
    int status = is_current ? tp_numpy_write(call, cell, view, &chosen) : 0;
    tp_value_clear(&chosen);
    if (is_current) return status;
  }
}

static int select_on_device(Call *call, TpCell *cell, const TpView *view, const TpValue *operands) {
  TpDType dtype = cell->node->dtype;
  TpValue inputs[] = {operands[0], operands[1], {cell->node, *view}};
  TpValue chosen = {
      tp_graph_map(&call->engine, TP_OP_WHERE, (TpSignature){dtype, dtype}, inputs, 3),
      tp_view_dense(view)};
  bool written = chosen.node && tp_graph_write(&call->engine, cell, view, &chosen) == 0;
  tp_value_clear(&chosen);
  return written ? 0 : tp_raise_status();
}

static int select_values(Call *call, TensorObject *target, TpValue *operands) {
  TpCell *cell = tp_cell_retain(target->cell);
  TpValue inputs[] = {operands[0], operands[1], {cell->node, tp_view_flat(cell->node->count)}};
  bool on_host = tp_route(call, inputs, 3, TP_NO_DTYPE) == TP_ROUTE_NUMPY;
  int status = (on_host ? select_in_numpy : select_on_device)(call, cell, &target->view, operands);
  tp_cell_release(cell);
  return status;
}

/* Each write reads the old values and stores the new ones without giving up the GIL, so that
 * threads which write to different elements lose nothing. */
static PyObject *write_with(PyObject *args, int (*write)(Call *, TensorObject *, TpValue *)) {
  PyObject *objects[3];
  if (!PyArg_ParseTuple(args, "O!OO", tp_binding.tensor_type, &objects[0], &objects[1],
                        &objects[2]))
    return NULL;
  TensorObject *target = (TensorObject *)objects[0];
  Call call;
  TpValue operands[2] = {0};
  int status = tp_call_begin(&call, "assignment", objects, 3);
  for (int i = 0; i < 2 && status == 0; i++)
    if (tp_value_from_object(&call, objects[i + 1], &operands[i]) < 0 ||
        tp_call_raise_pending(&call, &operands[i]) < 0)
      status = -1;
  if (status == 0) status = tp_tensor_check_writable(call.op, target);
  if (status == 0 && tp_view_count(&operands[0].view) > 0) status = write(&call, target, operands);
  tp_operands_clear(operands, 2);
  return tp_call_end(&call, status == 0 ? Py_NewRef(Py_None) : NULL);
}

static PyObject *scatter(PyObject *module, PyObject *args) {
  return write_with(args, scatter_values);
}

static PyObject *write_where(PyObject *module, PyObject *args) {
  return write_with(args, select_values);
}

static PyObject *guard(PyObject *module, PyObject *args) {
  PyObject *object = NULL, *result = NULL;
  const char *message = NULL;
  if (!PyArg_ParseTuple(args, "Os:guard", &object, &message)) return NULL;
  Call call;
  TpValue flag = {0};
  if (tp_call_begin(&call, "indexing", &object, 1) == 0 &&
      tp_value_from_object(&call, object, &flag) == 0)
    result = tp_call_result(&call, tp_checked(tp_graph_check_index(&call.engine, &flag, message)),
                            &flag.view);
  tp_value_clear(&flag);
  return tp_call_end(&call, result);
}

static PyObject *is_on_host(PyObject *module, PyObject *args) {
  TensorObject *tensor = NULL;
  if (!PyArg_ParseTuple(args, "O!:is_on_host", tp_binding.tensor_type, &tensor) ||
      tp_tensor_check("indexing", tensor) < 0)
    return NULL;
  return PyBool_FromLong(tp_node_is_on_host(tensor->cell->node));
}

static PyMethodDef functions[] = {
    {"gather", gather, METH_VARARGS,
     "gather(x, positions, /)\n--\n\nThe elements of x, counted in C order, at these positions. "
     "One that is out of range gives any value."},
    {"tally", tally, METH_VARARGS,
     "tally(positions, length, last, /)\n--\n\nFor each of `length` slots, how many positions name "
     "it, or the number from 1 of the last that does. Not at level es30."},
    {"scatter", scatter, METH_VARARGS,
     "scatter(x, positions, values, /)\n--\n\nStore the values at ascending positions of the flat "
     "base of x. Of equal positions, the last wins. The cpu backend takes any order."},
    {"write_where", write_where, METH_VARARGS,
     "write_where(x, mask, values, /)\n--\n\nStore the values in x where the mask is true. All "
     "have one shape."},
    {"guard", guard, METH_VARARGS,
     "guard(is_stray, message, /)\n--\n\nA copy of a 0-d bool on a GL device. If it is true, "
     "reading whatever is made from the copy raises IndexError."},
    {"is_on_host", is_on_host, METH_VARARGS,
     "is_on_host(x, /)\n--\n\nWhether the values are in host memory alone."},
    {0},
};

int tp_gathering_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
