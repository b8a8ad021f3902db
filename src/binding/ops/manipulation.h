/* Joining values, for concat and for lists that hold tensors. */
#ifndef TP_BINDING_OPS_MANIPULATION_H
#define TP_BINDING_OPS_MANIPULATION_H

#include "binding/dispatch/call.h"

/* The values along an axis, in this dtype. They have been checked to make up `shape`. */
TpNode *tp_join(Call *call, const TpValue *values, int count, int axis, TpDType dtype,
                const TpView *shape);

#endif
