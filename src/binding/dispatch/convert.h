/* Between Python objects and the graph's values. Every TpValue here owns its node. */
#ifndef TP_BINDING_DISPATCH_CONVERT_H
#define TP_BINDING_DISPATCH_CONVERT_H

#include "binding/dispatch/call.h"

/* A tensor's values, or a snapshot of an array-like on the call's device. */
int tp_value_from_object(Call *call, PyObject *object, TpValue *value);
/* A snapshot of an array-like that is not a tensor. Tensors inside it are joined on the device.
 * `dtype` may be TP_NO_DTYPE. */
int tp_value_from_array_like(Call *call, PyObject *object, TpDType dtype, TpValue *value);
/* In a program that imports tensorpy.numpy, an object's `__array__` gives a tensor, which NumPy
 * refuses. This gives that tensor and clears NumPy's error, or else leaves the error. */
PyObject *tp_retry_as_tensor(PyObject *object);
/* A tensor's values on the call's device, by way of the host if that is another one. */
int tp_value_from_tensor(Call *call, TensorObject *tensor, TpDType dtype, TpValue *value);
/* A 0-d value on the host. An integer that the dtype cannot hold raises OverflowError. */
int tp_value_from_scalar(PyObject *scalar, TpDType dtype, TpValue *value);

/* Refuses a tuple of array-likes that are too large together, and converts none. `dtype` is the
 * result's, or TP_NO_DTYPE. */
int tp_check_join(Call *call, PyObject *pieces, TpDType dtype);

/* Whether a new node of this many elements is kept on the host. */
bool tp_stays_on_host(Call *call, int32_t count);
TpNode *tp_node_empty(TpDType dtype);

#endif
