/* The ops of the table, and matmul, as operators call them. */
#ifndef TP_BINDING_OPS_ELEMENTWISE_H
#define TP_BINDING_OPS_ELEMENTWISE_H

#include "binding/base/binding.h"

PyObject *tp_elementwise(TpOp op, PyObject *const *objects);
/* The op in this dtype, or with TP_NO_DTYPE in the one that the operands promote to. */
PyObject *tp_map(TpOp op, PyObject *const *objects, TpDType dtype);
PyObject *tp_compare(TpOp op, PyObject *const *objects);
/* Stores a result, which may be NULL and is taken over, in the tensor `out`, and returns that. */
PyObject *tp_store_result(const char *op, PyObject *result, PyObject *out);
PyObject *tp_matmul(PyObject *a, PyObject *b);

#endif
