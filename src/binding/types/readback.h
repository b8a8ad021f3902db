/* The Readback type. It is both the result of `data()` and a tensor's cache, and `dataSync()` is
 * the same read waited for, so every read ends in tp_readback_array(). */
#ifndef TP_BINDING_TYPES_READBACK_H
#define TP_BINDING_TYPES_READBACK_H

#include "binding/types/device.h"

typedef struct {
  PyObject ob_base;
  DeviceObject *device; /* kept open until the values have arrived */
  TpFuture *future;
  PyArrayObject *array; /* or NULL */
  TpDType dtype;
  TpView view;
} ReadbackObject;

/* Waits, converts and caches. A negative timeout means none. */
PyObject *tp_readback_array(ReadbackObject *self, double timeout_seconds);
/* `__array__(dtype, copy)` for an array that belongs to a cache. Takes it over; accepts NULL. */
PyObject *tp_cached_array_protocol(PyObject *array, PyObject *args, PyObject *keywords);

#endif
