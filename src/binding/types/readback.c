/* Reading. A Readback is both the result of `data()` and a tensor's cache, and `dataSync()` is the
 * same read waited for, so every route ends in readback_array(). */
#include "binding/dispatch/cast.h"

typedef struct {
  PyObject ob_base;
  DeviceObject *device; /* kept open until the values have arrived */
  TpFuture *future;
  PyArrayObject *array; /* or NULL */
  TpDType dtype;
  TpView view;
} ReadbackObject;

typedef struct {
  PyObject ob_base;
  TpSignal *signal;
} SignalObject;

/* NumPy lets the holder of a read-only array set its shape, strides and dtype. */
static bool is_intact(const ReadbackObject *self) {
  PyArrayObject *array = self->array;
  bool intact = PyArray_DESCR(array) == tp_dtype_descr(self->dtype) &&
                PyArray_NDIM(array) == self->view.rank && PyArray_IS_C_CONTIGUOUS(array);
  for (int axis = 0; intact && axis < self->view.rank; axis++)
    intact = PyArray_DIM(array, axis) == self->view.shape[axis];
  return intact;
}

/* Waits, converts and caches. */
static PyObject *readback_array(ReadbackObject *self, double timeout_seconds) {
  if (tp_wait(self->future, timeout_seconds) < 0) return NULL;
  Py_CLEAR(self->device);
  if (!self->array || !is_intact(self))
    Py_XSETREF(self->array, (PyArrayObject *)tp_array_from_host(tp_future_values(self->future),
                                                                self->dtype, &self->view, false));
  return Py_XNewRef(self->array);
}

/* The node's values if they are on the host, or NULL. Borrowed. */
static TpHost *values_at_hand(const TpNode *node) {
  const TpFuture *read = node->download;
  bool arrived = read && tp_future_is_done(read) && !tp_future_has_failed(read);
  return node->values ? node->values : arrived ? tp_future_values(read) : NULL;
}

static TpFuture *decode_on_host(TpHost *values, TpDType dtype, const TpView *view) {
  TpView dense = tp_view_dense(view);
  PyObject *from = tp_array_from_host(values, dtype, view, false);
  TpHost *copy = tp_host_create((int64_t)tp_view_count(view) * tp_dtype_size(dtype));
  TpFuture *future = from && copy ? tp_future_create(copy) : NULL;
  if (from && !future) tp_raise();
  PyObject *to = future ? tp_array_from_host(copy, dtype, &dense, true) : NULL;
  if (to && PyArray_CopyInto((PyArrayObject *)to, (PyArrayObject *)from) == 0) {
    tp_future_finish(future, 0);
  } else {
    tp_future_release(future);
    future = NULL;
  }
  Py_XDECREF(to);
  Py_XDECREF(from);
  tp_host_release(copy);
  return future;
}

/* Values that are on the host already are readable even if the device is not usable. NULL, with no
 * exception, if the device is needed. */
static TpFuture *read_without_device(const TensorObject *tensor) {
  TpNode *node = tensor->cell->node;
  if (tp_view_is_whole(&tensor->view, node->count)) {
    if (node->values) return tp_graph_read(NULL, node, false);
    if (node->download && !tp_future_has_failed(node->download))
      return tp_future_retain(node->download);
  }
  TpGpu *gpu = tensor->device->graph.gpu;
  TpHost *values = values_at_hand(node);
  bool usable = gpu ? tp_gpu_check(gpu) == 0 : !tensor->device->closed;
  return values && !usable ? decode_on_host(values, tensor->dtype, &tensor->view) : NULL;
}

static TpFuture *start_read(const char *op, TensorObject *tensor, bool in_background) {
  TpFuture *future = read_without_device(tensor);
  if (future || PyErr_Occurred()) return future;
  Call call;
  TpValue value = {0};
  if (tp_call_begin_on(&call, op, (PyObject *)tensor->device) == 0 &&
      tp_call_load(&call, tensor, &value) == 0) {
    /* This is the decode: a view is made dense on the device. */
    TpNode *dense = tp_cast(&call, &value, tensor->dtype);
    if (dense) future = tp_graph_read(&call.engine, dense, in_background);
    if (dense && !future) tp_raise();
    tp_node_release(dense);
  }
  tp_value_clear(&value);
  if (tp_call_end_status(&call, future ? 0 : -1) == 0) return future;
  tp_future_release(future);
  return NULL;
}

static ReadbackObject *tensor_readback(const char *op, TensorObject *tensor, bool in_background) {
  if (tp_tensor_check(op, tensor) < 0) return NULL;
  uint64_t version = tensor->cell->version;
  ReadbackObject *cached = (ReadbackObject *)tensor->readback;
  if (cached && tensor->readback_version == version && !tp_future_has_failed(cached->future))
    return (ReadbackObject *)Py_NewRef(cached);
  /* Stale values go first, so that the new ones can have their pages. */
  Py_CLEAR(tensor->readback);
  if (tp_tensor_check(op, tensor) < 0) return NULL;
  bool caches = !tensor->cell->node->borrowed_buffer;
  TpFuture *future = start_read(op, tensor, in_background);
  ReadbackObject *self =
      future ? (ReadbackObject *)PyType_GenericAlloc(tp_binding.readback_type, 0) : NULL;
  if (!self) {
    tp_future_release(future);
    return NULL;
  }
  self->device = (DeviceObject *)Py_NewRef(tensor->device);
  self->future = future;
  self->dtype = tensor->dtype;
  self->view = tp_view_dense(&tensor->view);
  tensor->readback_version = version;
  if (caches && tensor->cell) Py_XSETREF(tensor->readback, Py_NewRef(self));
  return self;
}

PyObject *tp_tensor_data(TensorObject *self, PyObject *unused) {
  return (PyObject *)tensor_readback("data", self, true);
}

PyObject *tp_tensor_data_sync(TensorObject *self, PyObject *unused) {
  ReadbackObject *readback = tensor_readback("dataSync", self, false);
  PyObject *array = readback ? readback_array(readback, -1) : NULL;
  Py_XDECREF(readback);
  return array;
}

PyObject *tp_cached_array_protocol(PyObject *array, PyObject *args, PyObject *keywords) {
  static char *names[] = {"dtype", "copy", NULL};
  PyObject *dtype = Py_None, *copy = Py_None;
  PyObject *result = NULL;
  if (array && PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy)) {
    PyObject *convert = PyObject_GetAttrString(tp_binding.numpy, "array");
    PyObject *positional = convert ? PyTuple_Pack(2, array, dtype) : NULL;
    PyObject *named = positional ? Py_BuildValue("{sO}", "copy", copy) : NULL;
    if (named) result = PyObject_Call(convert, positional, named);
    Py_XDECREF(named);
    Py_XDECREF(positional);
    Py_XDECREF(convert);
  }
  Py_XDECREF(array);
  return result;
}

static void readback_dealloc(ReadbackObject *self) {
  Py_XDECREF(self->array);
  tp_future_release(self->future);
  Py_XDECREF(self->device);
  tp_free_instance((PyObject *)self);
}

static PyObject *readback_result(ReadbackObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"timeout", NULL};
  PyObject *timeout = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:result", names, &timeout)) return NULL;
  if (timeout == Py_None) return readback_array(self, -1);
  double seconds = PyFloat_AsDouble(timeout);
  if (seconds == -1 && PyErr_Occurred()) return NULL;
  return readback_array(self, seconds > 0 ? seconds : 0);
}

static PyObject *readback_done(ReadbackObject *self, PyObject *unused) {
  /* In a forked child the read can only fail, which is as done as it will get. */
  return PyBool_FromLong(tp_future_is_done(self->future) || tp_fork_happened());
}

static PyObject *readback_array_protocol(ReadbackObject *self, PyObject *args, PyObject *keywords) {
  return tp_cached_array_protocol(readback_array(self, -1), args, keywords);
}

static PyObject *readback_repr(ReadbackObject *self) {
  return PyUnicode_FromFormat("<Readback of %s %s: %s>", tp_dtype_name(self->dtype),
                              tp_view_text(&self->view).text,
                              tp_future_is_done(self->future) ? "done" : "pending");
}

static PyMethodDef readback_methods[] = {
    {"result", TP_METHOD(readback_result), METH_VARARGS | METH_KEYWORDS,
     "result($self, /, timeout=None)\n--\n\nWait for the values and return them as a read-only "
     "array. Raises TimeoutError after `timeout` seconds."},
    {"done", TP_METHOD(readback_done), METH_NOARGS,
     "done($self, /)\n--\n\nWhether result() would return, or raise, without waiting."},
    {"__array__", TP_METHOD(readback_array_protocol), METH_VARARGS | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\nThe array of result(), for NumPy."},
    {0},
};

static PyType_Slot readback_slots[] = {
    {Py_tp_doc, "A read in progress. Await it, or call result()."},
    {Py_tp_dealloc, readback_dealloc},
    {Py_tp_repr, readback_repr},
    {Py_tp_methods, readback_methods},
    {0},
};

static PyType_Spec readback_spec = {"tensorpy.Readback", sizeof(ReadbackObject),
                                    .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                    .slots = readback_slots};

static PyObject *signal_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  SignalObject *self = (SignalObject *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  self->signal = tp_signal_create();
  if (!self->signal) Py_SETREF(self, (SignalObject *)tp_raise());
  return (PyObject *)self;
}

static void signal_dealloc(SignalObject *self) {
  tp_signal_release(self->signal);
  tp_free_instance((PyObject *)self);
}

static PyObject *signal_fileno(SignalObject *self, PyObject *unused) {
  return PyLong_FromLong(self->signal->fd);
}

static PyObject *signal_watch(SignalObject *self, PyObject *args) {
  ReadbackObject *readback = NULL;
  if (!PyArg_ParseTuple(args, "O!:watch", tp_binding.readback_type, &readback)) return NULL;
  return tp_future_watch(readback->future, self->signal) < 0 ? tp_raise() : Py_NewRef(Py_None);
}

static PyMethodDef signal_methods[] = {
    {"fileno", TP_METHOD(signal_fileno), METH_NOARGS, "fileno($self, /)\n--\n\nThe eventfd."},
    {"watch", TP_METHOD(signal_watch), METH_VARARGS,
     "watch($self, readback, /)\n--\n\nAdd one to the eventfd when the read is done."},
    {0},
};

static PyType_Slot signal_slots[] = {
    {Py_tp_doc, "An eventfd that stays open for as long as a read may write to it."},
    {Py_tp_new, signal_new},
    {Py_tp_dealloc, signal_dealloc},
    {Py_tp_methods, signal_methods},
    {0},
};

static PyType_Spec signal_spec = {"tensorpy._core.Signal", sizeof(SignalObject),
                                  .slots = signal_slots};

int tp_readback_setup(PyObject *module) {
  tp_binding.readback_type = tp_add_type(module, &readback_spec);
  tp_binding.signal_type = tp_binding.readback_type ? tp_add_type(module, &signal_spec) : NULL;
  return tp_binding.signal_type ? 0 : -1;
}
