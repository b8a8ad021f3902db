/* The Tensor type: a view of a cell on a device. */
#ifndef TP_BINDING_TYPES_TENSOR_H
#define TP_BINDING_TYPES_TENSOR_H

#include "binding/types/device.h"

typedef struct {
  PyObject ob_base;
  DeviceObject *device;
  TpCell *cell; /* NULL once disposed */
  TpDType dtype;
  bool read_only;
  PyObject *readback; /* of the values at `readback_version` of the cell, or NULL */
  uint64_t readback_version;
  PyObject *exported; /* an exported GL object that it keeps alive, or NULL */
  bool ends_exported; /* dispose() deletes that */
  PyObject *weak_references;
  TpView view;
} TensorObject;

static inline bool tp_is_tensor(PyObject *object) {
  return Py_IS_TYPE(object, tp_binding.tensor_type);
}

/* Takes over the node. */
PyObject *tp_tensor_from_node(DeviceObject *device, TpNode *node, const TpView *view);
/* Another view of the same cell, through which writes show. */
PyObject *tp_tensor_view(const char *op, TensorObject *base, const TpView *view);
/* Fails if the tensor is disposed. */
int tp_tensor_check(const char *op, const TensorObject *tensor);
/* The same, or read-only. */
int tp_tensor_check_writable(const char *op, const TensorObject *tensor);

/* The slots and methods that other files provide. */

PyObject *tp_tensor_subscript(TensorObject *self, PyObject *key);
PyObject *tp_tensor_item(TensorObject *self, Py_ssize_t index);
int tp_tensor_assign_subscript(TensorObject *self, PyObject *key, PyObject *value);
/* Writes `object` to a view of the tensor's cell. */
int tp_tensor_assign(const char *op, TensorObject *self, const TpView *target, PyObject *object);

/* Starts a read of the tensor's values, or joins the one that is cached. */
PyObject *tp_tensor_data(TensorObject *self, PyObject *unused);
PyObject *tp_tensor_data_sync(TensorObject *self, PyObject *unused);
/* `__array__(dtype, copy)` for an array that belongs to a cache. Takes it over; accepts NULL. */
PyObject *tp_cached_array_protocol(PyObject *array, PyObject *args, PyObject *keywords);

PyObject *tp_tensor_transpose(TensorObject *self, void *unused);
PyObject *tp_tensor_matrix_transpose(TensorObject *self, void *unused);

/* Deletes the GL object of an Export now. */
void tp_export_delete(PyObject *exported);

extern const PyType_Slot tp_operator_slots[];

#endif
