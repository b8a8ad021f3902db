/* The ops of the table, and matmul, as operators call them. */
#ifndef TP_ELEMENTWISE_H
#define TP_ELEMENTWISE_H

#include "binding.h"

PyObject *tp_elementwise(TpOp op, PyObject *const *objects);
PyObject *tp_matmul(PyObject *a, PyObject *b);

#endif
