/* One call of an op: its device, flags and operands, and the making of its result. */
#ifndef TP_CALL_H
#define TP_CALL_H

#include "arguments.h"
#include "flags.h"
#include "tensor.h"

typedef struct {
  const char *op;
  DeviceObject *device; /* owned */
  TpFlags flags;
  TpCall engine;
} Call;

/* Begins a call on the one device of those arguments that are tensors, or on the default device if
 * none is. Whether or not it fails, the call must be ended. */
int tp_call_begin(Call *call, const char *op, PyObject *const *arguments, Py_ssize_t count);
/* The same on the device that a `device=` argument names. */
int tp_call_begin_on(Call *call, const char *op, PyObject *device);
/* Keeps the device's queue bounded, and passes on `result`, which may be NULL. */
PyObject *tp_call_end(Call *call, PyObject *result);

/* Here a TpValue owns its node, so that no other thread's write or dispose can free it. */
static inline void tp_value_clear(TpValue *value) {
  tp_node_release(value->node);
  value->node = NULL;
}

static inline TpDType tp_value_dtype(const TpValue *value) { return value->node->dtype; }

/* Passes on a node from the graph, raising the engine's error if it is NULL. */
TpNode *tp_checked(TpNode *node);
/* A C-ordered tensor with the shape of `like`. Takes over the node, and accepts NULL. */
PyObject *tp_call_result(const Call *call, TpNode *node, const TpView *like);

#endif
