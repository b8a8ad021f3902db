/* Reads and writes at positions that a tensor holds. */
#include "binding.h"

int tp_gathering_setup(PyObject *module) { return 0; }
