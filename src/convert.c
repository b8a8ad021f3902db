#include "convert.h"

/* Up to this size one more copy is quicker than the staging ring. */
#define MAX_DIRECT_UPLOAD_BYTES (256 * TP_KIB)

bool tp_stays_on_host(Call *call, int32_t count) {
  return !call->device->graph.gpu || count < call->flags.cpu_forward_threshold ||
         count <= call->flags.uniform_upload_size;
}

TpNode *tp_node_empty(TpDType dtype) {
  return tp_checked(tp_node_from_host(dtype, 0, tp_host_create(0)));
}

static int upload(Call *call, TpStorage *storage, const void *data, int64_t bytes) {
  if (bytes > MAX_DIRECT_UPLOAD_BYTES)
    return TP_BLOCKING(tp_gpu_upload_staged(storage, data, call->engine.profile));
  TpHost *values = tp_host_copy(data, bytes);
  int status =
      values && tp_gpu_upload(storage, values, call->engine.profile) == 0 ? 0 : tp_raise_status();
  tp_host_release(values);
  return status;
}

static TpNode *node_from_bytes(Call *call, TpDType dtype, int32_t count, const void *data) {
  int64_t bytes = (int64_t)count * tp_dtype_size(dtype);
  if (tp_stays_on_host(call, count))
    return tp_checked(tp_node_from_host(dtype, count, tp_host_copy(data, bytes)));
  TpStorage *storage = tp_storage_create(call->device->graph.gpu, bytes);
  TpNode *node = tp_checked(tp_node_from_storage(dtype, count, storage));
  if (!node || upload(call, storage, data, bytes) == 0) return node;
  tp_node_release(node);
  return NULL;
}

static bool is_sequence(PyObject *object) { return PyList_Check(object) || PyTuple_Check(object); }

/* Whether the object is made of Python's own numbers alone, which have no width. NumPy has already
 * accepted its nesting, so the recursion is shallow. */
static bool is_plain_python(PyObject *object) {
  if (PyRange_Check(object)) return true;
  if (!is_sequence(object)) return tp_scalar_kind(object) && !PyArray_IsScalar(object, Generic);
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); i++)
    if (!is_plain_python(PySequence_Fast_GET_ITEM(object, i))) return false;
  return true;
}

/* Whether double precision came with the values, and not just from NumPy's reading of a list. */
static bool has_doubles(PyObject *object) {
  if (tp_is_tensor(object)) return tp_dtype_real(((TensorObject *)object)->dtype) == TP_FLOAT64;
  if (PyArray_Check(object))
    return tp_dtype_real(tp_dtype_of_descr(PyArray_DESCR((PyArrayObject *)object))) == TP_FLOAT64;
  if (PyArray_IsScalar(object, Generic))
    return PyArray_IsScalar(object, Double) || PyArray_IsScalar(object, CDouble);
  if (!is_sequence(object)) return !is_plain_python(object);
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); i++)
    if (has_doubles(PySequence_Fast_GET_ITEM(object, i))) return true;
  return false;
}

static int refuse_masked(const char *op, PyObject *object) {
  if (!PyArray_Check(object) || PyArray_CheckExact(object)) return 0;
  PyObject *masked = PyObject_GetAttrString(tp_binding.numpy, "ma");
  if (masked) Py_SETREF(masked, PyObject_GetAttrString(masked, "MaskedArray"));
  int is_masked = masked ? PyObject_IsInstance(object, masked) : -1;
  Py_XDECREF(masked);
  if (is_masked > 0)
    PyErr_Format(PyExc_TypeError, "%s: a masked array would lose its mask; pass its filled()", op);
  return is_masked ? -1 : 0;
}

/* The object as an array of numbers, in whatever dtype and order it has. */
static PyArrayObject *discover(const char *op, PyObject *object) {
  if (refuse_masked(op, object) < 0) return NULL;
  PyArrayObject *array = (PyArrayObject *)PyArray_FROM_O(object);
  if (!array && is_sequence(object) && PyErr_ExceptionMatches(PyExc_ValueError))
    tp_raise_over(PyExc_ValueError, "%s: the nested sequences are ragged or not numbers", op);
  if (array && !PyArray_ISNUMBER(array)) {
    tp_refuse_descr(op, PyArray_DESCR(array));
    Py_CLEAR(array);
  }
  return array;
}

static int choose_dtype(Call *call, PyObject *object, PyArrayObject *array, TpDType *dtype) {
  if (*dtype != TP_NO_DTYPE) return 0;
  *dtype = tp_dtype_of_descr(PyArray_DESCR(array));
  if (*dtype >= TP_NO_DTYPE) {
    tp_refuse_descr(call->op, PyArray_DESCR(array));
    return -1;
  }
  if (tp_dtype_real(*dtype) == TP_FLOAT64 && !has_doubles(object))
    *dtype = tp_dtype_default(tp_dtypes[*dtype].kind, call->flags.default_float);
  return 0;
}

/* Refuses what is too large before anything is copied. */
static int describe_array(Call *call, PyArrayObject *array, TpDType dtype, TpView *view) {
  int64_t shape[NPY_MAXDIMS];
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) shape[axis] = PyArray_DIM(array, axis);
  const TpGpu *gpu = call->device->graph.gpu;
  if (tp_view_init(view, call->op, PyArray_NDIM(array), shape) < 0 ||
      (gpu && tp_gpu_check_bytes(gpu, (int64_t)tp_view_count(view) * tp_dtype_size(dtype)) < 0))
    return tp_raise_status();
  return 0;
}

int tp_value_from_array_like(Call *call, PyObject *object, TpDType dtype, TpValue *value) {
  value->node = NULL;
  PyArrayObject *array = discover(call->op, object);
  if (array && choose_dtype(call, object, array, &dtype) == 0 &&
      describe_array(call, array, dtype, &value->view) == 0) {
    /* Python integers convert one by one, so that none is rounded or wraps unnoticed. */
    bool exact = tp_dtype_is(dtype, TP_KINDS_INTEGER) &&
                 tp_dtype_of_descr(PyArray_DESCR(array)) != dtype && is_plain_python(object);
    Py_SETREF(array, (PyArrayObject *)PyArray_FromAny(
                         exact ? object : (PyObject *)array,
                         (PyArray_Descr *)Py_NewRef(tp_dtype_descr(dtype)), 0, 0,
                         NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_FORCECAST, NULL));
    if (array && describe_array(call, array, dtype, &value->view) == 0)
      value->node = node_from_bytes(call, dtype, tp_view_count(&value->view), PyArray_DATA(array));
  }
  Py_XDECREF(array);
  return value->node ? 0 : -1;
}

int tp_value_from_object(Call *call, PyObject *object, TpValue *value) {
  value->node = NULL;
  if (tp_is_tensor(object)) return tp_call_load(call, (TensorObject *)object, value);
  return tp_value_from_array_like(call, object, TP_NO_DTYPE, value);
}

int tp_value_from_scalar(PyObject *scalar, TpDType dtype, TpValue *value) {
  value->node = NULL;
  value->view.rank = value->view.offset = 0;
  /* A NumPy integer would wrap where a Python one raises. */
  PyObject *number = PyArray_IsScalar(scalar, Integer) ? PyNumber_Index(scalar) : Py_NewRef(scalar);
  _Alignas(TP_MAX_ITEM_BYTES) char bytes[TP_MAX_ITEM_BYTES];
  if (number && PyArray_Pack(tp_dtype_descr(dtype), bytes, number) == 0)
    value->node =
        tp_checked(tp_node_from_host(dtype, 1, tp_host_copy(bytes, tp_dtype_size(dtype))));
  Py_XDECREF(number);
  return value->node ? 0 : -1;
}

static const char HOST_CAPSULE[] = "tensorpy.host_values";

static void release_capsule(PyObject *capsule) {
  tp_host_release(PyCapsule_GetPointer(capsule, HOST_CAPSULE));
}

PyObject *tp_array_from_host(TpHost *values, TpDType dtype, const TpView *view, bool writable) {
  npy_intp size = tp_dtype_size(dtype);
  npy_intp shape[TP_MAX_RANK], strides[TP_MAX_RANK];
  for (int axis = 0; axis < view->rank; axis++) {
    shape[axis] = view->shape[axis];
    strides[axis] = view->strides[axis] * size;
  }
  PyObject *owner = PyCapsule_New(values, HOST_CAPSULE, release_capsule);
  if (!owner) return NULL;
  tp_host_retain(values);
  char *data = values->data + (tp_view_count(view) ? view->offset * size : 0);
  PyObject *array = PyArray_NewFromDescr(
      &PyArray_Type, (PyArray_Descr *)Py_NewRef(tp_dtype_descr(dtype)), view->rank, shape, strides,
      data, writable ? NPY_ARRAY_WRITEABLE : 0, NULL);
  if (!array)
    Py_DECREF(owner);
  else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
    Py_CLEAR(array);
  return array;
}
