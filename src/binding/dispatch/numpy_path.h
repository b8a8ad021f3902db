/* The NumPy path, the only CPU implementation: ops on small host values, ops that the device cannot
 * run, and everything on the cpu backend. */
#ifndef TP_BINDING_DISPATCH_NUMPY_PATH_H
#define TP_BINDING_DISPATCH_NUMPY_PATH_H

#include "binding/dispatch/convert.h"

typedef enum { TP_ROUTE_FAILED = -1, TP_ROUTE_DEVICE, TP_ROUTE_NUMPY } TpRoute;

/* Decides where an op runs, and counts and announces it if that is NumPy. `lacking` is the dtype
 * for which the device cannot run it, or TP_NO_DTYPE. */
TpRoute tp_route(Call *call, const TpValue *inputs, Py_ssize_t count, TpDType lacking);
/* The `lacking` of a cast, and of an op whose inputs are first cast to `dtype`. */
TpDType tp_lacking_for_cast(Call *call, TpDType from, TpDType to);
TpDType tp_lacking_for_op(Call *call, TpOp op, TpDType dtype, const TpValue *inputs,
                          Py_ssize_t count);

/* A read-only array of the value in this dtype, downloaded if need be. */
PyObject *tp_numpy_input(Call *call, const TpValue *value, TpDType dtype);
/* A tuple of such arrays. With TP_NO_DTYPE, each keeps its own. */
PyObject *tp_numpy_inputs(Call *call, const TpValue *values, Py_ssize_t count, TpDType dtype);
/* Calls `host_functions[function]`, or else `numpy.<function>`, with no floating-point warnings
 * since shaders give none, and makes a node of the result. Takes over `args` and `keywords`; NULL
 * `args` stand for an error. */
TpNode *tp_numpy_run(Call *call, const char *function, PyObject *args, PyObject *keywords,
                     TpDType dtype);
/* Assigns on the host to a view of a cell. The value has the shape of that view. */
int tp_numpy_write(Call *call, TpCell *cell, const TpView *target, const TpValue *value);
/* The same at int32 positions within the cell, in their order. */
int tp_numpy_scatter(Call *call, TpCell *cell, const TpValue *positions, const TpValue *values);

#endif
