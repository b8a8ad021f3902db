/* Factorisations of small matrices and panels, from which tensorpy.linalg composes the rest. */
#include "binding/dispatch/apply.h"

static bool are_matrices(const TpValue *value, TpDType dtype) {
  return value->view.rank == 3 && tp_view_size(&value->view) > 0 && tp_value_dtype(value) == dtype;
}

static bool suits_method(const Application *application) {
  TpMethod method = application->factorise.method;
  TpDType dtype = application->signature.operands;
  bool has_b = application->operand_count > 1;
  const TpValue *a = application->operands, *b = a + has_b;
  if (!tp_dtype_is(dtype, TP_KINDS_INEXACT) || dtype == TP_FLOAT16 || !are_matrices(a, dtype) ||
      !are_matrices(b, dtype) || a->view.shape[0] != b->view.shape[0] ||
      a->view.shape[1] != b->view.shape[1])
    return false;
  int32_t rows = a->view.shape[1], columns = a->view.shape[2];
  if (method == TP_METHOD_QR) return true;
  if (method == TP_METHOD_LU && !has_b) return rows >= columns;
  return rows == columns && !(has_b && method >= TP_METHOD_EIGH);
}

static TpNode *apply_method(Call *call, Application *application, TpView *shape) {
  if (!suits_method(application)) {
    PyErr_Format(PyExc_ValueError, "%s: the matrices do not suit the method", call->op);
    return NULL;
  }
  int64_t lanes = TP_MAX_ITEM_BYTES / tp_dtype_size(application->signature.operands);
  TpMethod method = application->factorise.method;
  int64_t b_columns = application->operand_count > 1 ? application->operands[1].view.shape[2] : 0;
  int64_t columns = tp_round_up(b_columns + tp_method_gives_pivots(method, b_columns), lanes);
  if (tp_method_gives_a(method, b_columns))
    columns += tp_round_up((int64_t)shape->shape[2] + tp_method_makes_notes(method), lanes);
  shape->shape[2] = (int32_t)tp_min(columns, TP_MAX_ELEMENTS);
  return tp_view_pack(shape, call->op) < 0 ? tp_checked(NULL) : tp_apply(call, application);
}

static PyObject *factorise(PyObject *module, PyObject *args) {
  const char *name = NULL;
  PyObject *operands[2] = {0};
  if (!PyArg_ParseTuple(args, "sO!|O!:factorise", &name, tp_binding.tensor_type, &operands[0],
                        tp_binding.tensor_type, &operands[1]))
    return NULL;
  TpMethod method = 0;
  while (method < TP_METHOD_COUNT && strcmp(tp_method_names[method], name) != 0) method++;
  if (method == TP_METHOD_COUNT)
    return PyErr_Format(PyExc_ValueError, "factorise: there is no method %s", name);
  Application application = {TP_PRIMITIVE_FACTORISE, .operand_count = operands[1] ? 2 : 1,
                             .factorise = {method}};
  return tp_call_op(tp_method_names[method], operands, application, apply_method);
}

static PyObject *panel_rows(PyObject *module, PyObject *args) {
  TensorObject *x = NULL;
  if (!PyArg_ParseTuple(args, "O!:panel_rows", tp_binding.tensor_type, &x)) return NULL;
  const TpGpu *gpu = x->device->graph.gpu;
  return PyLong_FromLong(gpu ? tp_gpu_panel_rows(gpu, x->dtype) : 0);
}

static PyMethodDef functions[] = {
    {"panel_rows", panel_rows, METH_VARARGS,
     "panel_rows(x, /)\n--\n\nUp to how many rows a dense panel of this dtype and 32 columns is "
     "quick to factorise whole, or 0."},
    {"factorise", factorise, METH_VARARGS,
     "factorise(method, a, b=..., /)\n--\n\nWhat the method makes of two stacks of matrices. "
     "TpMethod and tp_gpu_factorise in gpu/api/kernels.h describe it."},
    {0},
};

int tp_factorise_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
