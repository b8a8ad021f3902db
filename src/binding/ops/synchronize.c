/* Waiting for devices, and their memory. */
#include "binding/dispatch/call.h"
#include "gpu/api/cuda.h"

/* Calls `action` on each device that is in use. */
static PyObject *on_each_device(int (*action)(DeviceObject *)) {
  PyObject *devices = tp_devices_in_use();
  int status = devices ? 0 : -1;
  for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(devices); i++)
    status = action((DeviceObject *)PyList_GET_ITEM(devices, i));
  Py_XDECREF(devices);
  return status < 0 ? NULL : Py_NewRef(Py_None);
}

static int drain_device(DeviceObject *device) {
  TpGpu *gpu = device->graph.gpu;
  return gpu && tp_gpu_check(gpu) == 0 ? tp_wait_and_release(tp_gpu_drain(gpu)) : 0;
}

static PyObject *drain(PyObject *module, PyObject *unused) { return on_each_device(drain_device); }

static int finish_device(DeviceObject *device) {
  Call call;
  TpGpu *gpu = device->graph.gpu;
  int status = tp_call_begin_on(&call, "synchronize", (PyObject *)device);
  while (status == 0 && tp_graph_for_each_lazy_tensor(&call.engine, tp_graph_evaluate) < 0) {
    tp_raise_recorded();
    if (!tp_device_recover_memory(device)) status = -1;
  }
  if (status == 0) status = tp_wait_and_release(tp_gpu_finish(gpu));
  if (status == 0) status = TP_BLOCKING(tp_gpu_report_index_error(gpu));
  return tp_call_end_status(&call, status);
}

static int start_node(Call *call, TpNode *node) {
  return tp_node_is_lazy(node) ? tp_call_evaluate(call, node) : 0;
}

static int finish_node(Call *call, TpNode *node) {
  TpGpu *gpu = call->device->graph.gpu;
  if (node->storage || tp_node_is_lazy(node)) return tp_call_finish_node(call, node);
  return gpu ? tp_wait_and_release(tp_gpu_finish(gpu)) : 0;
}

static int on_tensor(PyObject *object, int (*action)(Call *, TpNode *)) {
  if (!tp_is_tensor(object)) {
    PyErr_Format(PyExc_TypeError, "synchronize: takes tensors, not %s", Py_TYPE(object)->tp_name);
    return -1;
  }
  TensorObject *tensor = (TensorObject *)object;
  Call call;
  int status = -1;
  if (tp_call_begin(&call, "synchronize", &object, 1) == 0 &&
      tp_tensor_check(call.op, tensor) == 0) {
    TpNode *node = tp_node_retain(tensor->cell->node);
    status = action(&call, node);
    tp_node_release(node);
  }
  return tp_call_end_status(&call, status);
}

static PyObject *start(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; i++)
    if (on_tensor(args[i], start_node) < 0) return NULL;
  Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  if (count == 0) return on_each_device(finish_device);
  PyObject *result = start(module, args, count);
  for (Py_ssize_t i = 0; result && i < count; i++)
    if (on_tensor(args[i], finish_node) < 0) Py_CLEAR(result);
  return result;
}

static PyObject *memory(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {"device", NULL};
  PyObject *object = Py_None, *result = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:memory", names, &object)) return NULL;
  DeviceObject *device = tp_device_resolve("memory", object);
  if (device) tp_device_trim(device, false);
  if (device && drain_device(device) == 0) {
    TpMemory used = device->graph.gpu ? tp_gpu_memory(device->graph.gpu) : (TpMemory){0};
    result = PyObject_CallFunction((PyObject *)tp_binding.memory_type, "((nLLL))",
                                   device->tensor_count, (long long)used.live_bytes,
                                   (long long)used.pooled_bytes, (long long)used.peak_bytes);
  }
  Py_XDECREF(device);
  return result;
}

static int empty_device_pool(DeviceObject *device) {
  tp_device_trim(device, false);
  return TP_BLOCKING(tp_gpu_empty_pool(device->graph.gpu));
}

static PyObject *empty_cache(PyObject *module, PyObject *unused) {
  PyObject *result = on_each_device(empty_device_pool);
  tp_host_empty_pool();
  if (!tp_fork_happened()) tp_cuda_memory_empty_pool();
  return result;
}

static PyMethodDef functions[] = {
    {"synchronize", TP_METHOD(synchronize), METH_FASTCALL,
     "synchronize(*tensors)\n--\n\nCompute these tensors, or with none all that are pending, and "
     "wait for the device."},
    {"start", TP_METHOD(start), METH_FASTCALL,
     "start(*tensors)\n--\n\nQueue the kernels of these tensors, without waiting for them."},
    {"memory", TP_METHOD(memory), METH_VARARGS | METH_KEYWORDS,
     "memory(device=None)\n--\n\nReport the tensors and GPU memory of a device."},
    {"empty_cache", empty_cache, METH_NOARGS,
     "empty_cache()\n--\n\nGive the pooled GPU and host memory back to the system."},
    {"drain", drain, METH_NOARGS,
     "drain()\n--\n\nWait until every GL thread has taken the work that is queued."},
    {0},
};

static PyStructSequence_Field memory_fields[] = {
    {"num_tensors", "Tensors that are alive and not disposed, views included."},
    {"live_bytes", "GPU memory that holds their values."},
    {"pooled_bytes", "GPU memory that is kept for reuse."},
    {"peak_bytes", "The most that live_bytes has been."},
    {0},
};

int tp_synchronize_setup(PyObject *module) {
  static PyStructSequence_Desc description = {"tensorpy.MemoryInfo", "What a device holds.",
                                              memory_fields, TP_COUNT_OF(memory_fields) - 1};
  tp_binding.memory_type = PyStructSequence_NewType(&description);
  if (!tp_binding.memory_type || PyModule_AddType(module, tp_binding.memory_type) < 0) return -1;
  return PyModule_AddFunctions(module, functions);
}
