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

/* NumPy cannot run GLSL, so nothing falls back. */
static int check_device(Call *call, TpSignature signature) {
  const TpGpu *gpu = call->device->graph.gpu;
  if (gpu && tp_gpu_computes(gpu, signature.operands) && tp_gpu_computes(gpu, signature.result))
    return 0;
  PyErr_Format(PyExc_NotImplementedError, "elementwise: %R cannot run GLSL%s", call->device,
               gpu ? " with doubles" : "");
  return -1;
}

static int load_operands(Call *call, const TpCustomOp *custom, PyObject *const *objects,
                         TpValue *values, TpView *shape) {
  TpDType dtype = custom->signature.operands;
  if (check_device(call, custom->signature) < 0 ||
      tp_operands_load(call, objects, custom->arity, values, NULL) < 0 ||
      tp_operands_load_scalars(objects, custom->arity, dtype, values) < 0 ||
      tp_operands_shape(call->op, values, custom->arity, shape) < 0)
    return -1;
  for (int i = 0; i < custom->arity; i++) {
    TpDType given = tp_value_dtype(&values[i]);
    bool lacks_cast = tp_lacking_for_cast(call, given, dtype) != TP_NO_DTYPE;
    if (tp_warn_of_lost_imaginary(given, dtype) < 0 ||
        (lacks_cast && tp_value_convert(call, &values[i], dtype) < 0))
      return -1;
    tp_view_broadcast(&values[i].view, shape);
  }
  return 0;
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
  return sources <= tp_gpu_info(call->device->graph.gpu)->max_sources;
}

static TpNode *apply(Call *call, TpCustomOp *custom, const TpValue *values, int32_t count) {
  if (count == 0) return tp_node_empty(custom->signature.result);
  return tp_checked(tp_graph_custom(&call->engine, custom, values));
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
  if (tp_call_begin(&call, "elementwise", objects, custom->arity) == 0 &&
      load_operands(&call, custom, objects, values, &shape) == 0)
    result =
        fits_one_kernel(&call, values, custom->arity)
            ? tp_call_result(&call, apply(&call, custom, values, tp_view_count(&shape)), &shape)
            : Py_NewRef(Py_None);
  tp_operands_clear(values, custom->arity);
  return tp_call_end(&call, result);
}

int tp_custom_op_setup(PyObject *module) {
  static PyType_Slot slots[] = {
      {Py_tp_doc,
       "CustomOp(text, arity, dtype, result_dtype, loops, /)\n--\n\nA call gives the lazy "
       "result, or None if the inputs are more than one shader can read."},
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
