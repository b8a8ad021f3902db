/* The sizes of array-likes, by which the package refuses too large a result before it converts. */
#include "binding/dispatch/convert.h"
#include "binding/dispatch/nesting.h"

/* That of the first tensor at any depth, or NULL. Borrowed. */
static int find_device(const char *op, PyObject *pieces, PyObject **device) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pieces) && !*device; i++) {
    Contents contents;
    if (tp_survey(op, PyTuple_GET_ITEM(pieces, i), &contents) < 0) return -1;
    *device = (PyObject *)contents.device;
  }
  return 0;
}

static PyObject *check_join(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *sequence = NULL, *dtype_object = Py_None, *device = NULL;
  if (!PyArg_ParseTuple(args, "sO|O:check_join", &op, &sequence, &dtype_object)) return NULL;
  PyObject *pieces = PySequence_Tuple(sequence);
  if (pieces && find_device(op, pieces, &device) < 0) Py_CLEAR(pieces);
  if (!pieces) return NULL;
  Call call;
  TpDType dtype = TP_NO_DTYPE;
  bool fits = tp_call_begin_on(&call, op, device) == 0 &&
              tp_parse_dtype(op, dtype_object, call.flags.default_float, &dtype) == 0 &&
              tp_check_join(&call, pieces, dtype) == 0;
  Py_DECREF(pieces);
  return tp_call_end(&call, fits ? Py_NewRef(Py_None) : NULL);
}

static PyObject *shape_of(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *object = NULL;
  Contents contents;
  if (!PyArg_ParseTuple(args, "sO:shape_of", &op, &object) || tp_survey(op, object, &contents) < 0)
    return NULL;
  npy_intp shape[TP_MAX_RANK];
  for (int axis = 0; axis < contents.rank; axis++) shape[axis] = contents.shape[axis];
  return PyArray_IntTupleFromIntp(contents.rank, shape);
}

static PyObject *host_array(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *object = NULL;
  Contents contents;
  if (!PyArg_ParseTuple(args, "sO:host_array", &op, &object)) return NULL;
  if (PyArray_Check(object)) return PyArray_EnsureArray(Py_NewRef(object));
  if (tp_survey(op, object, &contents) < 0) return NULL;
  PyObject *array = tp_nest_array(object, &contents, NULL);
  PyObject *tensor = !array && contents.has_foreign ? tp_retry_as_tensor(object) : NULL;
  if (tensor) array = PyArray_FROM_O(tensor);
  Py_XDECREF(tensor);
  return array ? PyArray_EnsureArray(array) : NULL;
}

static PyMethodDef functions[] = {
    {"check_join", check_join, METH_VARARGS,
     "check_join(op, pieces, dtype=None, /)\n--\n\nRefuse array-likes that are too large together, "
     "and convert none."},
    {"shape_of", shape_of, METH_VARARGS,
     "shape_of(op, x, /)\n--\n\nThe shape of an array-like, without converting it. The axes of an "
     "object that does not tell its own are left out."},
    {"host_array", host_array, METH_VARARGS,
     "host_array(op, x, /)\n--\n\nAs numpy.asarray, but sequences past the limits are refused at "
     "once, and Ctrl-C interrupts long ones."},
    {0},
};

int tp_sizes_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
