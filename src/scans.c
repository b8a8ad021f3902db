/* Running sums and products. */
#include "binding.h"

int tp_scans_setup(PyObject *module) { return 0; }
