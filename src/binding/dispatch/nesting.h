/* Nested lists and tuples: what they hold, and joining those that hold tensors. */
#ifndef TP_BINDING_DISPATCH_NESTING_H
#define TP_BINDING_DISPATCH_NESTING_H

#include "binding/dispatch/call.h"

/* What an array-like is made of, at any depth. */
typedef struct {
  DeviceObject *device; /* of the first tensor, or NULL; borrowed */
  TpKinds kinds;        /* of the scalars */
  bool has_arrays;      /* anything but scalars and ranges */
  bool has_widths;      /* anything but Python's own numbers */
  bool has_doubles;     /* double precision that is not just NumPy's reading of a Python float */
  bool has_foreign;     /* objects whose dtype is not known until NumPy has converted them */
  uint32_t dtypes;      /* a bit for each dtype that NumPy reads among the rest */
  int nest_rank;        /* how many of the axes are lists, tuples and ranges */
  int rank;
  int64_t shape[TP_MAX_RANK];
} Contents;

static inline bool tp_is_nest(PyObject *object) {
  return PyList_Check(object) || PyTuple_Check(object);
}

/* Refuses arrays that are masked or not numbers, and nesting that is ragged or past the limits, as
 * soon as it meets them. NumPy would follow a list that holds itself twice down 2^64 paths.
 */
int tp_survey(const char *op, PyObject *object, Contents *contents);
int tp_refuse_masked(const char *op, PyObject *object);

/* The elements that it will have. Foreign objects may bring more. */
int64_t tp_contents_count(const Contents *contents);
/* The promotion of `dtypes` by NumPy's rules. A new reference. */
PyArray_Descr *tp_contents_descr(const Contents *contents);

/* A surveyed object as an array, in `descr` unless that is NULL. A long nest is converted in parts,
 * with signal handlers run in between. */
PyObject *tp_nest_array(PyObject *object, const Contents *contents, PyArray_Descr *descr);

/* The dtype that NumPy would give a surveyed nest if its tensors were arrays. A new reference. */
PyArray_Descr *tp_nest_descr(PyObject *nest);
/* Joins a surveyed nest on the call's device. */
int tp_value_from_nest(Call *call, PyObject *nest, TpDType dtype, TpValue *value);

#endif
