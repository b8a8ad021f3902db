/* Reads and writes at positions that a tensor holds. The package composes indexing from these, and
 * has checked the positions, which are int32. */
#include "binding/dispatch/operands.h"
static TpNode *gather_values(Call *call, Application *application, TpView *shape) {
  *shape = application->operands[1].view;
  if (tp_view_count(shape) == 0 || tp_view_count(&application->operands[0].view) == 0)
    return tp_fill_integer(call, 0, application->signature.result, tp_view_count(shape));
  return tp_apply(call, application);
}

static PyObject *gather(PyObject *module, PyObject *args) {
  PyObject *objects[2];
  if (!PyArg_ParseTuple(args, "OO:gather", &objects[0], &objects[1])) return NULL;
  return tp_call_op("indexing", objects, (Application){TP_PRIMITIVE_GATHER, .operand_count = 2},
                    gather_values);
}

static TpNode *tally_values(Call *call, Application *application, TpView *shape) {
  bool has_positions = tp_view_count(shape) > 0;
  *shape = tp_view_flat(application->tally.length);
  application->signature.result = TP_INT32;
  if (!has_positions || application->tally.length == 0)
    return tp_fill_integer(call, 0, TP_INT32, application->tally.length);
  return tp_apply(call, application);
}

static PyObject *tally(PyObject *module, PyObject *args) {
  PyObject *positions = NULL, *length = NULL;
  int last = 0;
  TpView slots;
  if (!PyArg_ParseTuple(args, "OOp:tally", &positions, &length, &last) ||
      tp_parse_shape("tally", length, &slots) < 0)
    return NULL;
  Application application = {
      TP_PRIMITIVE_TALLY, .operand_count = 1,
      .tally = {last ? TP_TALLY_LAST : TP_TALLY_COUNT, tp_view_count(&slots)}};
  return tp_call_op("tally", &positions, application, tally_values);
}

/* Each write reads the old values and stores the new ones without giving up the GIL, so that
 * threads which write to different elements lose nothing. */
static PyObject *write_with(PrimitiveId primitive, PyObject *args) {
  PyObject *objects[3];
  if (!PyArg_ParseTuple(args, "O!OO", tp_binding.tensor_type, &objects[0], &objects[1],
                        &objects[2]))
    return NULL;
  TensorObject *target = (TensorObject *)objects[0];
  Call call;
  TpValue operands[2] = {0};
  int status = tp_call_begin(&call, "assignment", objects, 3);
  call.takes_lazy = primitive == TP_PRIMITIVE_WRITE_WHERE;
  for (int i = 0; i < 2 && status == 0; i++)
    if (tp_value_from_object(&call, objects[i + 1], &operands[i]) < 0 ||
        tp_call_raise_pending(&call, &operands[i]) < 0)
      status = -1;
  if (status == 0) status = tp_tensor_check_writable(call.op, target);
  if (status == 0 && tp_view_size(&operands[0].view) > 0)
    status = tp_apply_write(
        &call,
        &(Application){
            primitive, operands, 2, {target->dtype, target->dtype}, &target->view, target->cell});
  tp_operands_clear(operands, 2);
  return tp_call_end(&call, status == 0 ? Py_NewRef(Py_None) : NULL);
}

static PyObject *scatter(PyObject *module, PyObject *args) {
  return write_with(TP_PRIMITIVE_SCATTER, args);
}

static PyObject *write_where(PyObject *module, PyObject *args) {
  return write_with(TP_PRIMITIVE_WRITE_WHERE, args);
}

static PyObject *check_index(PyObject *module, PyObject *args) {
  PyObject *is_stray = NULL;
  Application application = {TP_PRIMITIVE_CHECK_INDEX, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "Os:check_index", &is_stray, &application.check_index.message))
    return NULL;
  return tp_call_op("indexing", &is_stray, application, NULL);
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
     "it, or the number from 1 of the last that does."},
    {"scatter", scatter, METH_VARARGS,
     "scatter(x, positions, values, /)\n--\n\nStore the values at ascending positions of the flat "
     "base of x. Of equal positions, the last wins. The cpu backend takes any order."},
    {"write_where", write_where, METH_VARARGS,
     "write_where(x, mask, values, /)\n--\n\nStore the values in x where the mask is true. All "
     "have one shape."},
    {"check_index", check_index, METH_VARARGS,
     "check_index(is_stray, message, /)\n--\n\nThe same 0-d bool. If it is true, reading whatever "
     "is made from either raises IndexError."},
    {"is_on_host", is_on_host, METH_VARARGS,
     "is_on_host(x, /)\n--\n\nWhether the values are in host memory alone."},
    {0},
};

int tp_gathering_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
