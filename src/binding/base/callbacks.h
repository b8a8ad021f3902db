/* The functions that the package registers at import, for the parts of Tensor's behaviour that it
 * composes in Python. The binding reaches the package through these alone. */
#ifndef TP_BINDING_BASE_CALLBACKS_H
#define TP_BINDING_BASE_CALLBACKS_H

#include "binding/base/binding.h"

typedef struct {
  PyObject *read_indexed;        /* (tensor, key), for a key with arrays or masks */
  PyObject *write_indexed;       /* (tensor, key, value) */
  PyObject *item_at;             /* (tensor, index) */
  PyObject *compare_by_integers; /* (op, a, b), where the device has no dtype that holds both */
  PyObject *import_gpu_data;     /* (data, shape, dtype, device) */
  PyObject *import_foreign;      /* (values, device): a tensor if they are on a GPU, or else None */
  PyObject *find_tuning;         /* (renderer, driver, level, backend): the choices, or else None */
  PyObject *gpu_data_type;
  PyObject *numpy_equivalents; /* a dict of the functions in primitives.c that NumPy lacks */
} Callbacks;

extern Callbacks tp_callbacks;

#endif
