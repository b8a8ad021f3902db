/* Replacing the tensors in a function's arguments and results. */
#ifndef TP_BINDING_TYPES_REPLACE_H
#define TP_BINDING_TYPES_REPLACE_H

#include "binding/types/tensor.h"

typedef PyObject *TensorReplacer(TensorObject *tensor, void *context);

/* The object with its tensors replaced, through lists, tuples and dicts. Those that change are
 * copied. No Python code runs. */
PyObject *tp_replace_tensors(PyObject *object, TensorReplacer *replace, void *context);

#endif
