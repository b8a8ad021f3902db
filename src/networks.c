/* The kernels of neural networks. */
#include "binding.h"

int tp_networks_setup(PyObject *module) { return 0; }
