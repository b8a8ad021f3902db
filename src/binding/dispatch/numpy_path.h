/* Running a primitive on the host, which is the only CPU implementation. tp_apply() decides when.
 */
#ifndef TP_BINDING_DISPATCH_NUMPY_PATH_H
#define TP_BINDING_DISPATCH_NUMPY_PATH_H

#include "binding/dispatch/primitives.h"

/* Calls the NumPy equivalent, with no floating-point warnings since shaders give none. */
TpNode *tp_numpy_apply(Call *call, const Application *application);

int tp_numpy_write(Call *call, const Application *application);
int tp_numpy_write_where(Call *call, const Application *application);
/* The positions may come in any order. */
int tp_numpy_scatter(Call *call, const Application *application);

#endif
