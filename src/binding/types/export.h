/* The Export type, which owns a GL object that dataToGPU() made. */
#ifndef TP_BINDING_TYPES_EXPORT_H
#define TP_BINDING_TYPES_EXPORT_H

#include "binding/types/device.h"
#include "gpu/api/sharing.h"

/* Takes over the object, even on failure. */
PyObject *tp_export_create(DeviceObject *device, TpShared object);
/* Deletes the GL object now. */
void tp_export_delete(PyObject *exported);

#endif
