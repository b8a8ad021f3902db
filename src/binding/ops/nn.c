/* The kernels of neural networks. tensorpy/nn/ has checked the arguments of these. */
#include "binding/dispatch/cast.h"

static TpNode *convolve_values(Call *call, Application *application, TpView *shape) {
  TpValue operands[] = {application->operands[0], application->operands[1]};
  TpView *images = &operands[0].view, *filter = &operands[1].view;
  TpWindows *windows = &application->convolve.windows;
  TpDType dtype = TP_NO_DTYPE;
  bool is_single = images->rank == 3;
  if (is_single) tp_view_insert_axis(images, 0);
  memcpy(windows->window, filter->shape, sizeof windows->window);
  int64_t lengths[] = {images->shape[0], windows->output[0], windows->output[1], filter->shape[3]};
  if (tp_dtype_promote(call->op, tp_value_dtype(&operands[0]), tp_value_dtype(&operands[1]),
                       &dtype) < 0 ||
      tp_view_init(shape, call->op, 4 - is_single, lengths + is_single) < 0)
    return tp_checked(NULL);
  if (tp_view_count(images) == 0 || tp_view_count(filter) == 0)
    return tp_fill_integer(call, 0, dtype, tp_view_count(shape));
  Application batched = *application;
  batched.operands = operands;
  batched.signature = (TpSignature){dtype, dtype};
  return tp_apply_sum(call, batched);
}

static PyObject *convolve(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *objects[2] = {0};
  Application application = {TP_PRIMITIVE_CONVOLVE, .operand_count = 2, .op = TP_OP_multiply};
  TpWindows *windows = &application.convolve.windows;
  if (!PyArg_ParseTuple(args, "sO!O!i(ii)(ii)(ii)(ii):convolve", &op, tp_binding.tensor_type,
                        &objects[0], tp_binding.tensor_type, &objects[1],
                        &application.convolve.groups, &windows->stride[0], &windows->stride[1],
                        &windows->dilation[0], &windows->dilation[1], &windows->before[0],
                        &windows->before[1], &windows->output[0], &windows->output[1]))
    return NULL;
  return tp_call_op(op, objects, application, convolve_values);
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
  Application application = {TP_PRIMITIVE_NORMALISE, .operand_count = objects[2] ? 3 : 1,
                             .normalise = {op, epsilon}};
  return tp_call_op(name, objects, application, NULL);
}

static TpNode *attend_values(Call *call, Application *application, TpView *shape) {
  int last = shape->rank - 1;
  int32_t heads = shape->shape[last - 2];
  shape->shape[last - 2] = shape->shape[last - 1];
  shape->shape[last - 1] = heads;
  shape->shape[last] = application->operands[2].view.shape[last];
  return tp_view_pack(shape, call->op) < 0 ? tp_checked(NULL) : tp_apply(call, application);
}

static PyObject *attend(PyObject *module, PyObject *args) {
  PyObject *objects[4] = {0};
  PyTypeObject *tensor = tp_binding.tensor_type;
  Application application = {TP_PRIMITIVE_ATTEND};
  if (!PyArg_ParseTuple(args, "fiO!O!O!|O!:attend", &application.attend.scale,
                        &application.attend.last_seen, tensor, &objects[0], tensor, &objects[1],
                        tensor, &objects[2], tensor, &objects[3]))
    return NULL;
  application.operand_count = objects[3] ? 4 : 3;
  return tp_call_op("attention", objects, application, attend_values);
}

static PyMethodDef functions[] = {
    {"convolve", convolve, METH_VARARGS,
     "convolve(op, x, filter, groups, stride, dilation, before, output, /)\n--\n\nThe convolution "
     "of HWC or NHWC images with an HWIO filter. The last four are (rows, columns)."},
    {"normalise", normalise, METH_VARARGS,
     "normalise(op, x, epsilon=0.0, scale=None, bias=None, /)\n--\n\nA softmax or layer norm of "
     "the last axis in one kernel. x is not empty."},
    {"attend", attend, METH_VARARGS,
     "attend(scale, last_seen, query, key, value, mask=None, /)\n--\n\nAttention in one kernel, "
     "as (..., queries, heads, features). All have the leading axes (..., heads)."},
    {0},
};

int tp_nn_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
