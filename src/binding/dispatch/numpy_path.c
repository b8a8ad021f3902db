#include "binding/dispatch/numpy_path.h"

/* NumPy keeps its floating-point error settings in a context variable. */
static PyObject *quiet_context;
static PyObject *announced_fallbacks;
/* By name, what the package composes from NumPy because NumPy has no one function for it. */
static PyObject *host_functions;

static PyObject *enter_quiet(void) {
  /* A context can be entered by one thread at a time. */
  PyObject *context = PyContext_Copy(quiet_context);
  if (context && PyContext_Enter(context) < 0) Py_CLEAR(context);
  return context;
}

static void leave_quiet(PyObject *context) {
  if (context) PyContext_Exit(context);
  Py_XDECREF(context);
}

static int announce_fallback(Call *call, TpDType lacking) {
  if (call->flags.host_fallback == TP_FALLBACK_ALLOW) return 0;
  PyObject *cause = lacking == TP_NO_DTYPE
                        ? PyUnicode_FromFormat("%s: %R cannot run this", call->op, call->device)
                        : PyUnicode_FromFormat("%s: %R cannot run this for %s", call->op,
                                               call->device, tp_dtype_name(lacking));
  if (!cause) return -1;
  int status = -1;
  if (call->flags.host_fallback == TP_FALLBACK_RAISE) {
    PyErr_Format(PyExc_NotImplementedError, "%U, and host_fallback is 'raise'", cause);
  } else {
    int announced = PySet_Contains(announced_fallbacks, cause);
    if (announced > 0)
      status = 0;
    else if (announced == 0 && PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                                                "%U, so it runs in NumPy on the host", cause) == 0)
      status = PySet_Add(announced_fallbacks, cause);
  }
  Py_DECREF(cause);
  return status;
}

static bool is_forwarded(const Call *call, const TpValue *input) {
  return tp_node_is_on_host(input->node) &&
         tp_view_count(&input->view) < call->flags.cpu_forward_threshold;
}

TpRoute tp_route(Call *call, const TpValue *inputs, Py_ssize_t count, TpDType lacking) {
  bool forwards = true;
  for (Py_ssize_t i = 0; i < count && call->device->graph.gpu; i++)
    forwards = forwards && is_forwarded(call, &inputs[i]);
  if (!forwards && lacking == TP_NO_DTYPE) return TP_ROUTE_DEVICE;
  if (!forwards && announce_fallback(call, lacking) < 0) return TP_ROUTE_FAILED;
  tp_profile_count(call->engine.profile, TP_COUNTER_HOST_OPS, 1);
  return TP_ROUTE_NUMPY;
}

TpDType tp_lacking_for_cast(Call *call, TpDType from, TpDType to) {
  const TpGpu *gpu = call->device->graph.gpu;
  if (!gpu || from == to) return TP_NO_DTYPE;
  return !tp_gpu_computes(gpu, from) ? from : !tp_gpu_computes(gpu, to) ? to : TP_NO_DTYPE;
}

TpDType tp_lacking_for_op(Call *call, TpOp op, TpDType dtype, const TpValue *inputs,
                          Py_ssize_t count) {
  const TpGpu *gpu = call->device->graph.gpu;
  TpDType lacking =
      gpu && op < TP_OP_COUNT && !tp_gpu_supports(gpu, op, dtype) ? dtype : TP_NO_DTYPE;
  for (Py_ssize_t i = 0; i < count && lacking == TP_NO_DTYPE; i++)
    lacking = tp_lacking_for_cast(call, tp_value_dtype(&inputs[i]), dtype);
  return lacking;
}

static PyObject *download(Call *call, const TpValue *value) {
  TpDType dtype = tp_value_dtype(value);
  TpNode *dense = tp_view_count(&value->view)
                      ? tp_checked(tp_graph_cast(&call->engine, value, dtype))
                      : tp_node_empty(dtype);
  if (!dense) return NULL;
  TpFuture *future = tp_graph_read(&call->engine, dense, false);
  tp_node_release(dense);
  if (!future) return tp_raise();
  TpView view = tp_view_dense(&value->view);
  PyObject *array = tp_wait(future, -1) == 0
                        ? tp_array_from_host(tp_future_values(future), dtype, &view, false)
                        : NULL;
  tp_future_release(future);
  return array;
}

PyObject *tp_numpy_input(Call *call, const TpValue *value, TpDType dtype) {
  TpDType own = tp_value_dtype(value);
  PyObject *array = value->node->values
                        ? tp_array_from_host(value->node->values, own, &value->view, false)
                        : download(call, value);
  if (!array || own == dtype) return array;
  /* The caller has already warned that the imaginary part is lost. */
  if (tp_dtype_is(own, TP_KIND_COMPLEX) && !tp_dtype_is(dtype, TP_KIND_COMPLEX | TP_KIND_BOOL))
    Py_SETREF(array, PyObject_GetAttrString(array, "real"));
  PyObject *context = array ? enter_quiet() : NULL;
  Py_XSETREF(array,
             context ? PyObject_CallMethod(array, "astype", "O", tp_dtype_descr(dtype)) : NULL);
  leave_quiet(context);
  return array;
}

PyObject *tp_numpy_inputs(Call *call, const TpValue *values, Py_ssize_t count, TpDType dtype) {
  PyObject *arrays = PyTuple_New(count);
  for (Py_ssize_t i = 0; arrays && i < count; i++) {
    TpDType wanted = dtype == TP_NO_DTYPE ? tp_value_dtype(&values[i]) : dtype;
    PyObject *array = tp_numpy_input(call, &values[i], wanted);
    if (array)
      PyTuple_SET_ITEM(arrays, i, array);
    else
      Py_CLEAR(arrays);
  }
  return arrays;
}

static PyObject *find_function(const char *name) {
  PyObject *own = PyDict_GetItemString(host_functions, name);
  return own ? Py_NewRef(own) : PyObject_GetAttrString(tp_binding.numpy, name);
}

TpNode *tp_numpy_run(Call *call, const char *function, PyObject *args, PyObject *keywords,
                     TpDType dtype) {
  PyObject *callable = args ? find_function(function) : NULL;
  PyObject *context = callable ? enter_quiet() : NULL;
  PyObject *result = context ? PyObject_Call(callable, args, keywords) : NULL;
  TpValue value = {0};
  if (result) tp_value_from_array_like(call, result, dtype, &value);
  leave_quiet(context);
  Py_XDECREF(result);
  Py_XDECREF(callable);
  Py_XDECREF(args);
  Py_XDECREF(keywords);
  return value.node;
}

/* NumPy's own copy would release the GIL, and let another thread see or copy half of a write. */
static void copy_axis(char *to, const TpView *target, const char *from, PyArrayObject *source,
                      int axis) {
  npy_intp size = PyArray_ITEMSIZE(source);
  if (axis == target->rank) {
    memcpy(to, from, (size_t)size);
  } else if (axis == target->rank - 1 && target->strides[axis] == 1 &&
             PyArray_STRIDE(source, axis) == size) {
    memcpy(to, from, (size_t)(size * target->shape[axis]));
  } else {
    for (npy_intp i = 0; i < target->shape[axis]; i++)
      copy_axis(to + i * size * target->strides[axis], target,
                from + i * PyArray_STRIDE(source, axis), source, axis + 1);
  }
}

/* Gives the cell host values that nothing else can see. */
static int unshare_on_host(Call *call, TpCell *cell) {
  TpNode *node = cell->node;
  if (tp_node_is_on_host(node) && node->refs == 1) tp_cell_touch(cell);
  if (tp_node_is_on_host(node) && node->refs == 1 && node->values->refs == 1) return 0;
  TpValue whole = {tp_node_retain(node), tp_view_flat(node->count)};
  PyObject *array = tp_numpy_input(call, &whole, node->dtype);
  TpNode *copy = NULL;
  if (array)
    copy = tp_checked(
        tp_node_from_host(node->dtype, node->count,
                          tp_host_copy(PyArray_DATA((PyArrayObject *)array), tp_node_bytes(node))));
  if (copy) tp_cell_set(cell, copy);
  Py_XDECREF(array);
  tp_value_clear(&whole);
  return copy ? 0 : -1;
}

int tp_numpy_write(Call *call, TpCell *cell, const TpView *target, const TpValue *value) {
  PyArrayObject *source = (PyArrayObject *)tp_numpy_input(call, value, cell->node->dtype);
  int status = source ? unshare_on_host(call, cell) : -1;
  if (status == 0)
    copy_axis(cell->node->values->data + target->offset * PyArray_ITEMSIZE(source), target,
              PyArray_BYTES(source), source, 0);
  Py_XDECREF(source);
  return status;
}

static PyArrayObject *contiguous_input(Call *call, const TpValue *value, TpDType dtype) {
  PyObject *array = tp_numpy_input(call, value, dtype);
  if (array) Py_SETREF(array, (PyObject *)PyArray_GETCONTIGUOUS((PyArrayObject *)array));
  return (PyArrayObject *)array;
}

int tp_numpy_scatter(Call *call, TpCell *cell, const TpValue *positions, const TpValue *values) {
  PyArrayObject *places = contiguous_input(call, positions, TP_INT32);
  PyArrayObject *source = places ? contiguous_input(call, values, cell->node->dtype) : NULL;
  int status = source ? unshare_on_host(call, cell) : -1;
  npy_intp size = tp_dtype_size(cell->node->dtype);
  npy_intp count = status == 0 ? tp_min(PyArray_SIZE(places), PyArray_SIZE(source)) : 0;
  for (npy_intp i = 0; i < count; i++) {
    int32_t position = ((const int32_t *)PyArray_DATA(places))[i];
    if (position >= 0 && position < cell->node->count)
      memcpy(cell->node->values->data + position * size, PyArray_BYTES(source) + i * size,
             (size_t)size);
  }
  Py_XDECREF(places);
  Py_XDECREF(source);
  return status;
}

static int route_to_host(Call *call, PyObject *const *tensors, Py_ssize_t count) {
  bool forwards = true;
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!tp_is_tensor(tensors[i])) continue;
    const TensorObject *tensor = (TensorObject *)tensors[i];
    if (tp_tensor_check(call->op, tensor) < 0) return -1;
    forwards = forwards && is_forwarded(call, &(TpValue){tensor->cell->node, tensor->view});
  }
  if (call->device->graph.gpu && !forwards && announce_fallback(call, TP_NO_DTYPE) < 0) return -1;
  tp_profile_count(call->engine.profile, TP_COUNTER_HOST_OPS, 1);
  return 0;
}

static PyObject *use_host(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  const char *op = count >= 1 ? PyUnicode_AsUTF8(args[0]) : NULL;
  if (!op) return PyErr_Format(PyExc_TypeError, "use_host: needs the name of an op");
  Call call;
  bool allowed = tp_call_begin(&call, op, args + 1, count - 1) == 0 &&
                 route_to_host(&call, args + 1, count - 1) == 0;
  return tp_call_end(&call, allowed ? Py_NewRef(Py_None) : NULL);
}

static PyMethodDef functions[] = {
    {"use_host", TP_METHOD(use_host), METH_FASTCALL,
     "use_host(op, /, *tensors)\n--\n\nCount an op that is about to run in NumPy, and "
     "announce it as host_fallback says, unless its inputs are small enough to be forwarded."},
    {0},
};

int tp_numpy_path_setup(PyObject *module) {
  announced_fallbacks = PySet_New(NULL);
  quiet_context = PyContext_New();
  host_functions = PyDict_New();
  if (PyModule_AddObjectRef(module, "host_functions", host_functions) < 0 ||
      PyModule_AddFunctions(module, functions) < 0)
    return -1;
  if (!announced_fallbacks || !quiet_context || PyContext_Enter(quiet_context) < 0) return -1;
  PyObject *previous = PyObject_CallMethod(tp_binding.numpy, "seterr", "s", "ignore");
  PyContext_Exit(quiet_context);
  Py_XDECREF(previous);
  return previous ? 0 : -1;
}
