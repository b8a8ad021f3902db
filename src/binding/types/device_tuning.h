/* A device's tuning, between the engine and the package, which keeps it in a file. */
#ifndef TP_BINDING_TYPES_DEVICE_TUNING_H
#define TP_BINDING_TYPES_DEVICE_TUNING_H

#include "binding/base/binding.h"

/* For a device that has just been opened. Runs Python code, and lets other threads run. */
int tp_apply_stored_tuning(TpGpu *gpu);
/* A new pair of tuples: what the tuning is stored under, and the choices in effect. */
PyObject *tp_describe_tuning(const TpGpu *gpu);

#endif
