/* Which device to open, and how, from arguments and the environment. */
#ifndef TP_BINDING_TYPES_DEVICE_CHOICE_H
#define TP_BINDING_TYPES_DEVICE_CHOICE_H

#include "binding/base/binding.h"

/* The engine's backends, and NumPy. */
enum { TP_BACKEND_CPU = TP_BACKEND_BUFFER + 1 };

extern const char *const tp_backend_names[3];

/* Either name may be NULL. Returns the backend, and leaves `options->adapter` to the caller. */
int tp_parse_device_options(const char *backend_name, const char *level_name,
                            TpGpuOptions *options);
/* `which` is None, an index or part of a name. Sets -1 for the automatic choice. */
int tp_parse_adapter(PyObject *which, int *adapter);

#endif
