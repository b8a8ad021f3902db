/* The CustomOp type: a user's GLSL function, for one signature. The package writes its text. */
#include "binding/dispatch/operands.h"

typedef struct {
  PyObject ob_base;
  TpCustomOp *custom;
} CustomOpObject;

static PyObject *custom_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  const char *text = NULL;
  PyObject *operands = NULL, *result = NULL;
  int arity = 0, loops = 0;
  TpSignature signature;
  if (!PyArg_ParseTuple(args, "siOOp:CustomOp", &text, &arity, &operands, &result, &loops) ||
      tp_parse_dtype("elementwise", operands, TP_FLOAT32, &signature.operands) < 0 ||
      tp_parse_dtype("elementwise", result, TP_FLOAT32, &signature.result) < 0)
    return NULL;
  if (arity < 1 || arity > TP_MAX_CUSTOM_ARITY)
    return PyErr_Format(PyExc_ValueError, "elementwise: takes 1 to %d inputs, not %d",
                        TP_MAX_CUSTOM_ARITY, arity);
  CustomOpObject *self = PyObject_New(CustomOpObject, type);
  if (!self) return NULL;
  self->custom = tp_custom_create(text, arity, signature, loops);
  if (self->custom) return (PyObject *)self;
  Py_DECREF(self);
  return tp_raise();
}

static void custom_dealloc(CustomOpObject *self) {
  tp_custom_release(self->custom);
  tp_free_instance((PyObject *)self);
}

static bool fits_one_kernel(const Call *call, const TpValue *values, int count) {
  int sources = 0;
  for (int i = 0; i < count; i++) {
    const TpNode *node = values[i].node;
    int first = 0;
    while (values[first].node != node) first++;
    bool is_uniform = tp_node_is_on_host(node) && node->count == 1 && call->engine.uniform_size > 0;
    sources += first == i && !is_uniform;
  }
  const TpGpu *gpu = call->device->graph.gpu;
  return !gpu || sources <= tp_gpu_info(gpu)->max_sources;
}

/* Makes the values views of one node, which a shader can always read. */
static int join_operands(Call *call, TpValue *values, int count, TpDType dtype) {
  TpView views[TP_MAX_CUSTOM_ARITY], all;
  int64_t total = 0;
  for (int i = 0; i < count; i++) {
    if (tp_view_check_size(&values[i].view, call->op) < 0) return tp_raise_status();
    TpView flat = tp_view_flat(tp_view_count(&values[i].view));
    views[i] = tp_view_dense(&values[i].view);
    views[i].offset = total;
    total += flat.shape[0];
    if (tp_value_reshape(call, &values[i], &flat) < 0) return -1;
  }
  if (tp_view_init(&all, call->op, 1, &total) < 0) return tp_raise_status();
  TpNode *joined = tp_join(call, values, count, 0, dtype, &all);
  if (!joined) return -1;
  tp_operands_clear(values, count);
  for (int i = 0; i < count; i++) values[i] = (TpValue){tp_node_retain(joined), views[i]};
  tp_node_release(joined);
  return 0;
}

static TpNode *map_objects(Call *call, TpCustomOp *custom, PyObject *const *objects,
                           TpValue *values, TpView *shape) {
  TpDType dtype = custom->signature.operands;
  int count = custom->arity;
  if (tp_operands_load(call, objects, count, values, NULL) < 0 ||
      tp_operands_load_scalars(objects, count, dtype, values) < 0 ||
      tp_operands_shape(call->op, values, count, shape) < 0)
    return NULL;
  for (int i = 0; i < count; i++) {
    TpDType given = tp_value_dtype(&values[i]);
    /* NumPy cannot run GLSL, but it can do a cast that the device lacks. */
    if (tp_warn_of_lost_imaginary(given, dtype) < 0 ||
        (!tp_can_cast(call, given, dtype) && tp_value_convert(call, &values[i], dtype) < 0))
      return NULL;
  }
  if (tp_view_size(shape) == 0) return tp_node_empty(custom->signature.result);
  if (!fits_one_kernel(call, values, count) && join_operands(call, values, count, dtype) < 0)
    return NULL;
  return tp_apply(call, &(Application){TP_PRIMITIVE_CUSTOM, values, count, custom->signature, shape,
                                       .custom = custom});
}

static PyObject *custom_call(CustomOpObject *self, PyObject *args, PyObject *keywords) {
  TpCustomOp *custom = self->custom;
  if (PyTuple_GET_SIZE(args) != custom->arity)
    return PyErr_Format(PyExc_TypeError, "elementwise: the op takes %d inputs, not %zd",
                        custom->arity, PyTuple_GET_SIZE(args));
  PyObject *const *objects = PySequence_Fast_ITEMS(args);
  Call call;
  TpValue values[TP_MAX_CUSTOM_ARITY] = {0};
  TpView shape;
  PyObject *result = NULL;
  if (tp_call_begin_lazy(&call, "elementwise", objects, custom->arity) == 0)
    result = tp_call_result(&call, map_objects(&call, custom, objects, values, &shape), &shape);
  tp_operands_clear(values, custom->arity);
  return tp_call_end(&call, result);
}

int tp_custom_op_setup(PyObject *module) {
  static PyType_Slot slots[] = {
      {Py_tp_doc,
       "CustomOp(text, arity, dtype, result_dtype, loops, /)\n--\n\nA call gives the lazy "
       "result."},
      {Py_tp_new, custom_new},
      {Py_tp_dealloc, custom_dealloc},
      {Py_tp_call, custom_call},
      {0},
  };
  PyType_Spec spec = {"tensorpy._core.CustomOp", sizeof(CustomOpObject), .slots = slots};
  PyTypeObject *type = tp_add_type(module, &spec);
  Py_XDECREF(type);
  return type ? 0 : -1;
}
