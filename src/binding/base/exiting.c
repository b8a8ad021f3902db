#include "binding/base/exiting.h"

/* By name. The package fills it from an atexit hook. */
static PyObject *kept_modules;

int tp_restore_numpy_modules(void) {
  PyObject *modules = PyDict_GET_SIZE(kept_modules) ? PySys_GetObject("modules") : NULL;
  return modules && PyDict_Check(modules) ? PyDict_Update(modules, kept_modules) : 0;
}

int tp_exiting_setup(PyObject *module) {
  kept_modules = PyDict_New();
  return PyModule_AddObjectRef(module, "modules_kept_at_exit", kept_modules);
}
