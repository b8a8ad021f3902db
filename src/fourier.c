/* Discrete Fourier transforms along one axis. */
#include "binding.h"

int tp_fourier_setup(PyObject *module) { return 0; }
