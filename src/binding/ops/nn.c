/* The kernels of neural networks. tensorpy/nn/ has checked the arguments of these. */
#include "binding/dispatch/operands.h"

typedef struct {
  int groups;
  TpWindows windows;
} Convolution;

static TpNode *convolve_on_device(Call *call, TpValue values[2], const Convolution *convolution) {
  const int32_t *filter = values[1].view.shape, *images = values[0].view.shape;
  int32_t groups = convolution->groups;
  TpView a = {5, .shape = {images[0], images[1], images[2], groups, filter[2]}};
  TpView b = {3, .shape = {filter[0] * filter[1] * filter[2], groups, filter[3] / groups}};
  if (tp_value_reshape(call, &values[0], &a) < 0 || tp_value_reshape(call, &values[1], &b) < 0)
    return NULL;
  tp_view_permute(&values[0].view, (int[]){3, 0, 1, 2, 4});
  tp_view_permute(&values[1].view, (int[]){1, 0, 2});
  return tp_checked(
      tp_graph_convolve(&call->engine, &values[0], &values[1], &convolution->windows));
}

static TpNode *convolve_in_numpy(Call *call, const TpValue values[2],
                                 const Convolution *convolution, TpDType dtype) {
  const TpWindows *windows = &convolution->windows;
  PyObject *keywords = Py_BuildValue(
      "{si s(ii) s(ii) s(ii) s(ii)}", "groups", convolution->groups, "stride", windows->stride[0],
      windows->stride[1], "dilation", windows->dilation[0], windows->dilation[1], "before",
      windows->before[0], windows->before[1], "output", windows->output[0], windows->output[1]);
  if (!keywords) return NULL;
  return tp_numpy_run(call, "convolve2d", tp_numpy_inputs(call, values, 2, dtype), keywords, dtype);
}

static TpNode *sum_windows(Call *call, TpValue values[2], const Convolution *convolution,
                           TpDType dtype) {
  switch (tp_route(call, values, 2, tp_lacking_for_op(call, TP_OP_multiply, dtype, values, 2))) {
  case TP_ROUTE_DEVICE:
    for (int i = 0; i < 2; i++)
      if (tp_value_convert(call, &values[i], dtype) < 0) return NULL;
    return convolve_on_device(call, values, convolution);
  case TP_ROUTE_NUMPY: return convolve_in_numpy(call, values, convolution, dtype);
  default: return NULL;
  }
}

static TpNode *convolve_to_node(Call *call, PyObject *const *objects, TpValue values[2],
                                Convolution *convolution, TpView *result) {
  TpDType dtype = TP_NO_DTYPE;
  if (tp_operands_load(call, objects, 2, values, &dtype) < 0) return NULL;
  TpView *images = &values[0].view, *filter = &values[1].view;
  TpWindows *windows = &convolution->windows;
  bool is_single = images->rank == 3;
  if (is_single) tp_view_insert_axis(images, 0);
  memcpy(windows->window, filter->shape, sizeof windows->window);
  int64_t shape[] = {images->shape[0], windows->output[0], windows->output[1], filter->shape[3]};
  if (tp_view_init(result, call->op, 4 - is_single, shape + is_single) < 0) return tp_checked(NULL);
  if (tp_view_count(images) == 0 || tp_view_count(filter) == 0)
    return tp_fill_integer(call, 0, dtype, tp_view_count(result));
  /* Float16 runs out of digits after 2048 additions, so it accumulates in float32. */
  if (dtype != TP_FLOAT16) return sum_windows(call, values, convolution, dtype);
  TpValue sums = {sum_windows(call, values, convolution, TP_FLOAT32), *result};
  TpNode *narrow = sums.node ? tp_cast(call, &sums, dtype) : NULL;
  tp_value_clear(&sums);
  return narrow;
}

static PyObject *convolve(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *objects[2] = {0};
  Convolution convolution = {0};
  TpWindows *windows = &convolution.windows;
  if (!PyArg_ParseTuple(args, "sO!O!i(ii)(ii)(ii)(ii):convolve", &op, tp_binding.tensor_type,
                        &objects[0], tp_binding.tensor_type, &objects[1], &convolution.groups,
                        &windows->stride[0], &windows->stride[1], &windows->dilation[0],
                        &windows->dilation[1], &windows->before[0], &windows->before[1],
                        &windows->output[0], &windows->output[1]))
    return NULL;
  Call call;
  TpValue values[2] = {0};
  TpView shape;
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, objects, 2) == 0)
    result = tp_call_result(&call, convolve_to_node(&call, objects, values, &convolution, &shape),
                            &shape);
  tp_operands_clear(values, 2);
  return tp_call_end(&call, result);
}

static bool has_row_kernel(const Call *call, const TpValue *x) {
  const TpGpu *gpu = call->device->graph.gpu;
  bool is_forwarded =
      tp_node_is_on_host(x->node) && tp_view_count(&x->view) < call->flags.cpu_forward_threshold;
  return gpu && !is_forwarded && tp_value_dtype(x) == TP_FLOAT32 &&
         tp_gpu_normalises(gpu, x->view.shape[x->view.rank - 1]);
}

static PyObject *normalise_values(Call *call, TpRowOp op, float epsilon, TpValue *values,
                                  int count) {
  if (!has_row_kernel(call, &values[0])) Py_RETURN_NONE;
  TpNode *node =
      tp_graph_normalise(&call->engine, op, &values[0], epsilon, count > 1 ? &values[1] : NULL);
  return tp_call_result(call, tp_checked(node), &values[0].view);
}

static PyObject *normalise(PyObject *module, PyObject *args) {
  const char *name = NULL;
  PyObject *objects[3] = {0};
  PyTypeObject *tensor = tp_binding.tensor_type;
  float epsilon = 0;
  if (!PyArg_ParseTuple(args, "sO!|fO!O!:normalise", &name, tensor, &objects[0], &epsilon, tensor,
                        &objects[1], tensor, &objects[2]))
    return NULL;
  TpRowOp op = 0;
  while (op < TP_ROW_OP_COUNT && strcmp(tp_row_op_names[op], name) != 0) op++;
  if (op == TP_ROW_OP_COUNT) return PyErr_Format(PyExc_ValueError, "normalise: no op %s", name);
  int count = objects[2] ? 3 : 1;
  Call call;
  TpValue values[3] = {0};
  PyObject *result = NULL;
  if (tp_call_begin(&call, name, objects, count) == 0 &&
      tp_operands_load(&call, objects, count, values, NULL) == 0)
    result = normalise_values(&call, op, epsilon, values, count);
  tp_operands_clear(values, count);
  return tp_call_end(&call, result);
}

static PyMethodDef functions[] = {
    {"convolve", convolve, METH_VARARGS,
     "convolve(op, x, filter, groups, stride, dilation, before, output, /)\n--\n\nThe convolution "
     "of HWC or NHWC images with an HWIO filter. The last four are (rows, columns)."},
    {"normalise", normalise, METH_VARARGS,
     "normalise(op, x, epsilon=0.0, scale=None, bias=None, /)\n--\n\nA softmax or layer norm of "
     "the last axis in one kernel, or None if the device has none for x, which is not empty."},
    {0},
};

int tp_nn_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
