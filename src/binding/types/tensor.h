/* The Tensor type: a view of a cell on a device. */
#ifndef TP_BINDING_TYPES_TENSOR_H
#define TP_BINDING_TYPES_TENSOR_H

#include "binding/types/device.h"
#include "binding/types/snapshot.h"

typedef struct {
  PyObject ob_base;
  DeviceObject *device;
  TpCell *cell; /* NULL once disposed */
  TpDType dtype;
  bool read_only;
  PyObject *readback; /* of the values at `readback_version` of the cell, or NULL */
  uint64_t readback_version;
  PyObject *exported; /* an exported GL object that it keeps alive, or NULL */
  bool ends_exported; /* dispose() deletes `exported` */
  PyObject *weak_references;
  SnapshotPart snapshot;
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
/* Fails if the tensor is disposed or read-only. Every write calls this before it takes the tensor's
 * cell, which may change here from a snapshot's to the live one. */
int tp_tensor_check_writable(const char *op, const TensorObject *tensor);

/* Creates the type. `op_slots` lists the slots that ops provide, as arrays, and ends with NULL. */
int tp_tensor_setup(PyObject *module, const PyType_Slot *const *op_slots);
/* For ops to add their own to the type. Either may be NULL. */
int tp_tensor_add_members(PyMethodDef *new_methods, PyGetSetDef *new_properties);

#endif
