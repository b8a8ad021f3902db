/* NumPy arrays over the engine's host memory. */
#ifndef TP_BINDING_BASE_HOST_ARRAY_H
#define TP_BINDING_BASE_HOST_ARRAY_H

#include "binding/base/arguments.h"

/* A view of host values, which keeps them alive. Its base is not an array, so that a read-only one
 * cannot be made writable. */
PyObject *tp_array_from_host(TpHost *values, TpDType dtype, const TpView *view, bool writable);

#endif
