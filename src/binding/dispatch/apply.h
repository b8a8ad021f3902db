/* The single dispatch point of every op: choosing where a primitive runs, and running it there. */
#ifndef TP_BINDING_DISPATCH_APPLY_H
#define TP_BINDING_DISPATCH_APPLY_H

#include "binding/dispatch/abilities.h"

/* Gives a new reference to the result, or for a write to the target's node.
 *
 * It runs in NumPy on the cpu backend, and for small host operands. If the device cannot run it,
 * host_fallback decides; with no NumPy equivalent, that is NotImplementedError. */
TpNode *tp_apply(Call *call, const Application *application);
/* tp_apply() for a write. */
int tp_apply_write(Call *call, const Application *application);
/* tp_apply() for a long sum. Float16 runs out of digits after 2048 additions, so it adds in
 * float32. */
TpNode *tp_apply_sum(Call *call, Application application);

/* Checks the operands, which are loaded, fills in the rest of the application, and applies it.
 * The signature and `shape`, at which the application points, start as the first operand's. */
typedef TpNode *OpBody(Call *call, Application *application, TpView *shape);
/* A whole call of an op on up to three array-likes, from their loading to its tensor. `body` is
 * NULL if the application is complete as it starts. */
PyObject *tp_call_op(const char *name, PyObject *const *objects, Application application,
                     OpBody *body);

#endif
