#include "binding/base/arguments.h"
#include "binding/base/flags.h"

static PyArray_Descr *descrs[TP_DTYPE_COUNT];

int tp_dtypes_setup(PyObject *module) {
  for (TpDType dtype = 0; dtype < TP_DTYPE_COUNT; dtype++) {
    PyObject *descr = PyObject_CallMethod(tp_binding.numpy, "dtype", "s", tp_dtype_name(dtype));
    descrs[dtype] = (PyArray_Descr *)descr;
    if (PyModule_AddObjectRef(module, tp_dtype_name(dtype), descr) < 0) return -1;
  }
  return 0;
}

PyArray_Descr *tp_dtype_descr(TpDType dtype) { return descrs[dtype]; }

TpDType tp_dtype_of_descr(const PyArray_Descr *descr) {
  if (!PyTypeNum_ISNUMBER(descr->type_num)) return TP_NO_DTYPE;
  TpKinds kind = descr->kind == 'b'   ? TP_KIND_BOOL
                 : descr->kind == 'i' ? TP_KIND_SIGNED
                 : descr->kind == 'u' ? TP_KIND_UNSIGNED
                 : descr->kind == 'f' ? TP_KIND_FLOAT
                                      : TP_KIND_COMPLEX;
  return tp_dtype_find(kind, (int)PyDataType_ELSIZE(descr));
}

static const char *describe_kind(const PyArray_Descr *descr) {
  if (PyTypeNum_ISUSERDEF(descr->type_num)) return descr->typeobj->tp_name;
  switch (descr->kind) {
  case 'O': return "object";
  case 'S':
  case 'U':
  case 'T': return "string";
  case 'V': return PyDataType_HASFIELDS(descr) ? "structured" : "raw";
  case 'M': return "datetime";
  case 'm': return "timedelta";
  default: return "extended";
  }
}

void tp_refuse_descr(const char *op, PyArray_Descr *descr) {
  PyErr_Format(
      PyExc_TypeError,
      "%s: %s values (dtype %S) are not supported; a tensor holds bool, integers of up "
      "to 64 bits, float16/32/64 or complex64/128, so convert these or keep them in a NumPy array",
      op, describe_kind(descr), descr);
}

int tp_parse_dtype(const char *op, PyObject *object, TpDType default_float, TpDType *dtype) {
  *dtype = TP_NO_DTYPE;
  if (!object || object == Py_None) return 0;
  if (object == (PyObject *)&PyFloat_Type || object == (PyObject *)&PyComplex_Type) {
    bool real = object == (PyObject *)&PyFloat_Type;
    *dtype = tp_dtype_default(real ? TP_KIND_FLOAT : TP_KIND_COMPLEX, default_float);
    return 0;
  }
  PyArray_Descr *descr = NULL;
  if (!PyArray_DescrConverter(object, &descr)) return -1;
  *dtype = tp_dtype_of_descr(descr);
  if (*dtype == TP_NO_DTYPE) {
    tp_refuse_descr(op, descr);
  } else if (tp_inside_numpy_function && !PyArray_ISNBO(descr->byteorder)) {
    PyErr_Format(PyExc_TypeError,
                 "%s: the byte order of dtype %S is not supported; a GPU holds the machine's own, "
                 "so ask for %s",
                 op, descr, tp_dtype_name(*dtype));
    *dtype = TP_NO_DTYPE;
  }
  Py_DECREF(descr);
  return *dtype == TP_NO_DTYPE ? -1 : 0;
}

TpKinds tp_scalar_kind(PyObject *object) {
  if (PyFloat_Check(object)) return TP_KIND_FLOAT;
  if (PyLong_Check(object)) return PyBool_Check(object) ? TP_KIND_BOOL : TP_KIND_SIGNED;
  if (PyComplex_Check(object)) return TP_KIND_COMPLEX;
  if (!PyArray_IsScalar(object, Generic) || PyArray_IsScalar(object, Timedelta)) return 0;
  if (PyArray_IsScalar(object, Bool)) return TP_KIND_BOOL;
  if (PyArray_IsScalar(object, Integer)) return TP_KIND_SIGNED;
  if (PyArray_IsScalar(object, Floating)) return TP_KIND_FLOAT;
  return PyArray_IsScalar(object, ComplexFloating) ? TP_KIND_COMPLEX : 0;
}

static int parse_integer(const char *op, const char *what, PyObject *object, int64_t *value) {
  /* Clipped, so that an enormous value exceeds the caller's own limit. */
  *value = PyNumber_AsSsize_t(object, NULL);
  if (*value != -1 || !PyErr_Occurred()) return 0;
  if (PyErr_ExceptionMatches(PyExc_TypeError))
    tp_raise_over(PyExc_TypeError, "%s: %s must be given as integers", op, what);
  return -1;
}

int tp_parse_integers(const char *op, const char *what, PyObject *object,
                      int64_t values[TP_MAX_RANK]) {
  Py_ssize_t count = PySequence_Check(object) ? PySequence_Size(object) : -1;
  if (count < 0) {
    /* A 0-d array is a sequence with no length. */
    PyErr_Clear();
    return parse_integer(op, what, object, values) < 0 ? -1 : 1;
  }
  if (count > TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s: %zd axes are more than the limit of %d", op, count,
                 TP_MAX_RANK);
    return -1;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = PySequence_GetItem(object, i);
    int status = item ? parse_integer(op, what, item, &values[i]) : -1;
    Py_XDECREF(item);
    if (status < 0) return -1;
  }
  return (int)count;
}

int tp_parse_shape(const char *op, PyObject *object, TpView *view) {
  int64_t shape[TP_MAX_RANK];
  int rank = tp_parse_integers(op, "a shape", object, shape);
  if (rank < 0) return -1;
  return tp_view_init(view, op, rank, shape) < 0 ? tp_raise_status() : 0;
}

int tp_parse_reshape(const char *op, PyObject *object, const TpView *old, TpView *view) {
  int64_t shape[TP_MAX_RANK];
  int rank = tp_parse_integers(op, "a shape", object, shape);
  if (rank < 0) return -1;
  int unknown = 0;
  while (unknown < rank && shape[unknown] != -1) unknown++;
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] >= 0 || axis == unknown) continue;
    PyErr_Format(PyExc_ValueError, "%s: shape %S may have one -1, and no other negative length", op,
                 object);
    return -1;
  }
  if (unknown < rank) shape[unknown] = 1;
  int64_t count = tp_view_size(old);
  int (*init)(TpView *, const char *, int, const int64_t *) =
      count > TP_MAX_ELEMENTS ? tp_view_init_lazy : tp_view_init;
  if (init(view, op, rank, shape) < 0) return tp_raise_status();
  int64_t known = tp_view_size(view);
  if (unknown == rank && known == count) return 0;
  if (unknown < rank && known > 0 && count % known == 0) {
    shape[unknown] = count / known;
    return init(view, op, rank, shape) < 0 ? tp_raise_status() : 0;
  }
  PyErr_Format(PyExc_ValueError, "%s: the %lld elements of shape %s do not fit shape %S", op,
               (long long)count, tp_view_text(old).text, object);
  return -1;
}

PyObject *tp_shape_tuple(const TpView *view) {
  npy_intp shape[TP_MAX_RANK];
  for (int axis = 0; axis < view->rank; axis++) shape[axis] = view->shape[axis];
  return PyArray_IntTupleFromIntp(view->rank, shape);
}

int tp_check_axis(const char *op, int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  PyObject *exceptions = PyObject_GetAttrString(tp_binding.numpy, "exceptions");
  PyObject *error =
      exceptions ? PyObject_CallMethod(exceptions, "AxisError", "Lis", (long long)axis, rank, op)
                 : NULL;
  if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(exceptions);
  return -1;
}

int tp_parse_axes(const char *op, PyObject *object, int rank, int order[TP_MAX_RANK], TpAxes *set) {
  int64_t axes[TP_MAX_RANK];
  int count = tp_parse_integers(op, "axes", object, axes);
  *set = 0;
  for (int i = 0; i < count; i++) {
    order[i] = tp_check_axis(op, axes[i], rank);
    if (order[i] < 0) return -1;
    if (tp_axes_have(*set, order[i])) {
      PyErr_Format(PyExc_ValueError, "%s: axis %d is repeated in %S", op, order[i], object);
      return -1;
    }
    *set |= (TpAxes)1 << order[i];
  }
  return count;
}
