#include "binding/base/callbacks.h"

Callbacks tp_callbacks;

static PyObject *set_callbacks(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {
      "read_indexed",   "write_indexed", "item_at",       "compare_by_integers", "import_gpu_data",
      "import_foreign", "find_tuning",   "gpu_data_type", "numpy_equivalents",   NULL};
  Callbacks given;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOOOOO!O!:set_callbacks", names,
                                   &given.read_indexed, &given.write_indexed, &given.item_at,
                                   &given.compare_by_integers, &given.import_gpu_data,
                                   &given.import_foreign, &given.find_tuning, &PyType_Type,
                                   &given.gpu_data_type, &PyDict_Type, &given.numpy_equivalents))
    return NULL;
  /* These hold the functions for the life of the process. */
  Py_INCREF(args);
  Py_XINCREF(keywords);
  tp_callbacks = given;
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"set_callbacks", TP_METHOD(set_callbacks), METH_VARARGS | METH_KEYWORDS,
     "set_callbacks(read_indexed, write_indexed, item_at, compare_by_integers, import_gpu_data, "
     "import_foreign, "
     "find_tuning, gpu_data_type, numpy_equivalents)\n--\n\nGive the engine the parts that are "
     "written in "
     "Python."},
    {0},
};

int tp_callbacks_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
