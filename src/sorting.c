/* Sorting, and searching what is sorted. */
#include "binding.h"

int tp_sorting_setup(PyObject *module) { return 0; }
