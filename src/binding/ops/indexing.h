/* Assignment, for the ops that store their result in place. */
#ifndef TP_BINDING_OPS_INDEXING_H
#define TP_BINDING_OPS_INDEXING_H

#include "binding/types/tensor.h"

/* Writes `object` to a view of the tensor's cell. */
int tp_tensor_assign(const char *op, TensorObject *self, const TpView *target, PyObject *object);

#endif
