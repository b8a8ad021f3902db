/* The inner loop of tensorpy/_jit/guards.py, which runs before the first kernel of each replay. */
#include "binding/types/tensor.h"

enum { MAX_HASHED_KEYS = 4096 };

/* A step is (parent, get, key, check, expected). What it finds must be: */
typedef enum {
  ANYTHING,
  JOINED,     /* what step number `expected` found */
  REFERENCED, /* what `expected()` gives, and not None */
  SAME,       /* `expected`, or a value that `is_same` takes for it */
} Check;

static int passes(PyObject *value, PyObject *step, PyObject *found, PyObject *is_same) {
  PyObject *expected = PyTuple_GET_ITEM(step, 4), *other = NULL;
  switch ((Check)PyLong_AsSsize_t(PyTuple_GET_ITEM(step, 3))) {
  case JOINED:
    other = PyList_GetItem(found, PyLong_AsSsize_t(expected));
    return other ? other == value : -1;
  case REFERENCED: other = PyObject_CallNoArgs(expected); break;
  case SAME:
    if (value == expected) return 1;
    if (PyLong_CheckExact(value) && PyLong_CheckExact(expected))
      return PyObject_RichCompareBool(value, expected, Py_EQ);
    other = PyObject_CallFunctionObjArgs(is_same, value, expected, NULL);
    value = Py_True;
    break;
  default: return 1;
  }
  int status = other ? other == value && other != Py_None : -1;
  Py_XDECREF(other);
  return status;
}

/* Appends what the step finds, and returns whether that passes. */
static int take_step(PyObject *step, PyObject *found, PyObject *is_same) {
  if (!PyTuple_Check(step) || PyTuple_GET_SIZE(step) != 5) return PyErr_BadArgument() - 1;
  PyObject *arguments[] = {PyList_GetItem(found, PyLong_AsSsize_t(PyTuple_GET_ITEM(step, 0))),
                           PyTuple_GET_ITEM(step, 2)};
  PyObject *value =
      arguments[0] ? PyObject_Vectorcall(PyTuple_GET_ITEM(step, 1), arguments, 2, NULL) : NULL;
  int status = value && PyList_Append(found, value) == 0 ? passes(value, step, found, is_same) : -1;
  Py_XDECREF(value);
  return status;
}

static bool path_has_ended(void) {
  return PyErr_ExceptionMatches(PyExc_AttributeError) ||
         PyErr_ExceptionMatches(PyExc_LookupError) || PyErr_ExceptionMatches(PyExc_TypeError) ||
         PyErr_ExceptionMatches(PyExc_ValueError);
}

static PyObject *first_change(PyObject *module, PyObject *args) {
  PyObject *steps = NULL, *roots = NULL, *is_same = NULL;
  if (!PyArg_ParseTuple(args, "O!OO:first_change", &PyTuple_Type, &steps, &roots, &is_same))
    return NULL;
  PyObject *found = Py_BuildValue("[O]", roots);
  int status = found ? 1 : -1;
  Py_ssize_t taken = 0;
  while (status > 0 && taken < PyTuple_GET_SIZE(steps))
    status = take_step(PyTuple_GET_ITEM(steps, taken++), found, is_same);
  Py_XDECREF(found);
  if (status < 0 && !path_has_ended()) return NULL;
  PyErr_Clear();
  return PyLong_FromSsize_t(status > 0 ? 0 : taken);
}

/* What is hashed of a holder: a tensor's shape and dtype, or the keys. */
static PyObject *keys_of(PyObject *holder) {
  if (!tp_is_tensor(holder)) return PySequence_Tuple(holder);
  return Py_BuildValue("(Ni)", PyObject_GetAttrString(holder, "shape"),
                       (int)((TensorObject *)holder)->dtype);
}

static PyObject *outline_of(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  if (count != 2) return PyErr_Format(PyExc_TypeError, "outline_of: needs two arguments");
  PyObject *holder = args[1] == Py_None ? Py_NewRef(args[0]) : PyObject_GetAttr(args[0], args[1]);
  if (!holder) return NULL;
  Py_ssize_t number = tp_is_tensor(holder) ? 0 : PyObject_Length(holder);
  bool has_keys = tp_is_tensor(holder) || PyDict_Check(holder) || PyAnySet_Check(holder);
  if (has_keys && number >= 0 && number <= MAX_HASHED_KEYS) {
    PyObject *keys = keys_of(holder);
    number = keys ? PyObject_Hash(keys) : -1;
    Py_XDECREF(keys);
  }
  Py_DECREF(holder);
  return number == -1 ? NULL : PyLong_FromSsize_t(number);
}

static PyMethodDef functions[] = {
    {"first_change", first_change, METH_VARARGS,
     "first_change(steps, roots, is_same, /)\n--\n\nThe number, from 1, of the first step that "
     "does not find what it should; or 0."},
    {"outline_of", TP_METHOD(outline_of), METH_FASTCALL,
     "outline_of(holder, attribute, /)\n--\n\nA number that changes when the holder, or else that "
     "attribute of it, gains or loses an item or changes its shape."},
    {0},
};

int tp_guards_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
