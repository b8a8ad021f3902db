/* Promotion among tensors, arrays and scalars. */
#ifndef TP_BINDING_DISPATCH_OPERANDS_H
#define TP_BINDING_DISPATCH_OPERANDS_H

#include "binding/dispatch/cast.h"

/* Gathers dtypes, then gives the one that they promote to. Starts as TP_PROMOTION_START. */
typedef struct {
  TpDType arrays;  /* or TP_NO_DTYPE */
  TpKinds scalars; /* the highest kind, or 0 */
  TpDType inexact; /* under NumPy's rules, what the arrays promote to if a float is needed */
} Promotion;

#define TP_PROMOTION_START ((Promotion){TP_NO_DTYPE, 0, TP_FLOAT16})

int tp_promotion_add(Promotion *promotion, const char *op, const TpFlags *flags, TpDType dtype);
void tp_promotion_add_scalar(Promotion *promotion, TpKinds kind);
TpDType tp_promotion_result(const Promotion *promotion, TpDType default_float);

/* The kind of a scalar that takes the dtype of the arrays that it meets, or else 0. */
TpKinds tp_weak_kind(const TpFlags *flags, PyObject *object);

/* Beside an array of doubles, the floats in a list are loaded as doubles. The result has doubles
 * anyway, and rounding them to the default float on the way would change its values. */
void tp_operands_keep_digits(Call *call, PyObject *const *objects, Py_ssize_t count);
/* Loads the objects that are not scalars, leaving the nodes of the others NULL until their dtype is
 * known. The values start cleared, and the caller clears them. `promoted` may be NULL. */
int tp_operands_load(Call *call, PyObject *const *objects, int count, TpValue *values,
                     TpDType *promoted);
int tp_operands_load_scalars(PyObject *const *objects, int count, TpDType dtype, TpValue *values);
/* The shape that the values broadcast to. */
int tp_operands_shape(const char *op, const TpValue *values, int count, TpView *shape);
void tp_operands_clear(TpValue *values, Py_ssize_t count);

#endif
