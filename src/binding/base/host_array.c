#include "binding/base/host_array.h"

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
