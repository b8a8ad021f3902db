/* Reading dtypes, shapes and axes from Python. `op` names the caller in errors. */
#ifndef TP_BINDING_BASE_ARGUMENTS_H
#define TP_BINDING_BASE_ARGUMENTS_H

#include "binding/base/binding.h"

/* Stands for `dtype=None`. */
#define TP_NO_DTYPE TP_DTYPE_COUNT

/* A borrowed reference. */
PyArray_Descr *tp_dtype_descr(TpDType dtype);
/* TP_NO_DTYPE, with no error, if tensors cannot hold it. Byte order does not matter. */
TpDType tp_dtype_of_descr(const PyArray_Descr *descr);
/* Raises the error for a NumPy dtype that tensors cannot hold. */
void tp_refuse_descr(const char *op, PyArray_Descr *descr);
/* `object` may be NULL or None. Python's own types give their defaults. */
int tp_parse_dtype(const char *op, PyObject *object, TpDType default_float, TpDType *dtype);

/* The kind of a Python or NumPy scalar, or 0 for any other object. */
TpKinds tp_scalar_kind(PyObject *object);

/* An integer, or a sequence of up to TP_MAX_RANK. Returns their count. */
int tp_parse_integers(const char *op, const char *what, PyObject *object,
                      int64_t values[TP_MAX_RANK]);
/* Gives a C-ordered view. */
int tp_parse_shape(const char *op, PyObject *object, TpView *view);
/* The same for a new shape for `old`, in which one length may be -1. */
int tp_parse_reshape(const char *op, PyObject *object, const TpView *old, TpView *view);
PyObject *tp_shape_tuple(const TpView *view);

/* Returns the axis counted from the start. */
int tp_check_axis(const char *op, int64_t axis, int rank);
/* Distinct axes, in the order given. Returns their count. */
int tp_parse_axes(const char *op, PyObject *object, int rank, int order[TP_MAX_RANK], TpAxes *set);

#endif
