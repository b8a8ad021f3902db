/* The slots of the Tensor type that ops provide. Each array ends with a zero slot. */
#ifndef TP_BINDING_OPS_SLOTS_H
#define TP_BINDING_OPS_SLOTS_H

#include "binding/base/binding.h"

extern const PyType_Slot tp_operator_slots[], tp_indexing_slots[], tp_conversion_slots[];
int tp_tensor_get_buffer(PyObject *self, Py_buffer *buffer, int flags);

#endif
