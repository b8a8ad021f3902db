#include "binding/types/replace.h"

enum {
  /* Of one argument. Lists that repeat or contain themselves can hold billions. */
  MAX_ITEMS_SEARCHED = 1 << 20,
  /* NumPy's protocols put the caller's lists in a tuple or a dict. */
  MAX_DEPTH = TP_MAX_RANK + 1,
};

typedef struct {
  TensorReplacer *replace;
  void *context;
  int items_left;
} Search;

static PyObject *replaced(Search *search, PyObject *object, int depth);

/* A named tuple has its items and nothing else. */
static bool is_plain_tuple(PyObject *object) {
  return PyTuple_Check(object) && Py_TYPE(object)->tp_basicsize == PyTuple_Type.tp_basicsize &&
         Py_TYPE(object)->tp_dictoffset == 0;
}

static PyObject *tuple_like(PyObject *tuple, PyObject *items) {
  PyObject *result = Py_TYPE(tuple)->tp_alloc(Py_TYPE(tuple), PyList_GET_SIZE(items));
  for (Py_ssize_t i = 0; result && i < PyList_GET_SIZE(items); i++)
    PyTuple_SET_ITEM(result, i, Py_NewRef(PyList_GET_ITEM(items, i)));
  return result;
}

static PyObject *replaced_in_sequence(Search *search, PyObject *sequence, int depth) {
  PyObject *copy = NULL;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence) && search->items_left > 0; i++) {
    PyObject *item = PySequence_Fast_GET_ITEM(sequence, i);
    PyObject *other = replaced(search, item, depth);
    if (other == item) {
      Py_DECREF(other);
      continue;
    }
    if (other && !copy) copy = PySequence_List(sequence);
    if (!other || !copy) {
      Py_XDECREF(other);
      Py_XDECREF(copy);
      return NULL;
    }
    PyList_SetItem(copy, i, other);
  }
  if (!copy) return Py_NewRef(sequence);
  if (PyTuple_Check(sequence)) Py_SETREF(copy, tuple_like(sequence, copy));
  return copy;
}

static PyObject *replaced_in_dict(Search *search, PyObject *dict, int depth) {
  PyObject *result = Py_NewRef(dict), *key = NULL, *item = NULL;
  Py_ssize_t place = 0;
  while (result && search->items_left > 0 && PyDict_Next(dict, &place, &key, &item)) {
    /* Only keywords: any other key could run Python code when it is hashed. */
    if (!PyUnicode_CheckExact(key)) break;
    PyObject *other = replaced(search, item, depth);
    if (other && other != item && result == dict) Py_SETREF(result, PyDict_Copy(dict));
    if (!other || (result && other != item && PyDict_SetItem(result, key, other) < 0))
      Py_CLEAR(result);
    Py_XDECREF(other);
  }
  return result;
}

static PyObject *replaced(Search *search, PyObject *object, int depth) {
  search->items_left = depth > MAX_DEPTH ? 0 : search->items_left - 1;
  if (tp_is_tensor(object)) return search->replace((TensorObject *)object, search->context);
  if (PyList_CheckExact(object) || is_plain_tuple(object))
    return replaced_in_sequence(search, object, depth + 1);
  return PyDict_CheckExact(object) ? replaced_in_dict(search, object, depth + 1)
                                   : Py_NewRef(object);
}

PyObject *tp_replace_tensors(PyObject *object, TensorReplacer *replace, void *context) {
  /* A collection would run Python code, and with it other threads. */
  bool collects = PyGC_Disable();
  PyObject *result = replaced(&(Search){replace, context, MAX_ITEMS_SEARCHED}, object, 0);
  if (collects) PyGC_Enable();
  return result;
}
