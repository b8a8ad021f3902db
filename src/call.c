#include "call.h"

static int begin(Call *call, const char *op, DeviceObject *device) {
  *call = (Call){op, device, tp_flags_current()};
  if (!device) return -1;
  call->engine = (TpCall){&device->graph, tp_profile_current(), call->flags.uniform_upload_size};
  return tp_device_check(device);
}

int tp_call_begin_on(Call *call, const char *op, PyObject *device) {
  return begin(call, op, tp_device_resolve(op, device));
}

int tp_call_begin(Call *call, const char *op, PyObject *const *arguments, Py_ssize_t count) {
  DeviceObject *device = NULL;
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!tp_is_tensor(arguments[i])) continue;
    DeviceObject *other = ((TensorObject *)arguments[i])->device;
    if (device && other != device) {
      PyErr_Format(PyExc_ValueError,
                   "%s: the tensors are on different devices, %R and %R; move one with to_device()",
                   op, device, other);
      return begin(call, op, NULL);
    }
    device = other;
  }
  return tp_call_begin_on(call, op, (PyObject *)device);
}

PyObject *tp_call_end(Call *call, PyObject *result) {
  TpGpu *gpu = result && call->device ? call->device->graph.gpu : NULL;
  if (gpu && tp_gpu_is_backlogged(gpu) && tp_wait_and_release(gpu, tp_gpu_drain(gpu)) < 0)
    Py_CLEAR(result);
  Py_CLEAR(call->device);
  return result;
}

TpNode *tp_checked(TpNode *node) {
  if (!node) tp_raise();
  return node;
}

PyObject *tp_call_result(const Call *call, TpNode *node, const TpView *like) {
  if (!node) return NULL;
  TpView view = tp_view_dense(like);
  return tp_tensor_from_node(call->device, node, &view);
}
