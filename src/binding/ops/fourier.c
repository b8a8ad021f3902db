/* Discrete Fourier transforms along some axes, one after another. */
#include "binding/dispatch/cast.h"

/* Reads an (axis, length, kept, scale), and gives `shape` the length that the axis then has. */
static int parse_axis(const char *op, PyObject *step, TpView *shape, TpFourierAxis *parsed) {
  long long number = 0, length = 0, kept = 0;
  double scale = 1;
  if (!PyArg_ParseTuple(step, "LLLd:fourier", &number, &length, &kept, &scale)) return -1;
  int axis = tp_check_axis(op, number, shape->rank);
  if (axis < 0) return -1;
  if (kept < 1 || kept > length || length > TP_MAX_ELEMENTS) {
    PyErr_Format(PyExc_ValueError, "%s: the length %lld is not from 1 to %d", op, length,
                 TP_MAX_ELEMENTS);
    return -1;
  }
  *parsed = (TpFourierAxis){1, 1, shape->shape[axis], (int32_t)length, (int32_t)kept, scale};
  shape->shape[axis] = parsed->kept;
  if (tp_view_pack(shape, op) < 0) return tp_raise_status();
  for (int other = 0; other < shape->rank && tp_view_count(shape) > 0; other++)
    if (other != axis) *(other < axis ? &parsed->outer : &parsed->inner) *= shape->shape[other];
  return 0;
}

static int parse_axes(const char *op, PyObject *steps, TpView *shape, TpFourier *fourier) {
  Py_ssize_t count = PyTuple_GET_SIZE(steps);
  if (count < 1 || count > TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s: takes from 1 to %d axes, not %zd", op, TP_MAX_RANK, count);
    return -1;
  }
  fourier->axis_count = (int)count;
  for (int i = 0; i < count; i++)
    if (parse_axis(op, PyTuple_GET_ITEM(steps, i), shape, &fourier->axes[i]) < 0) return -1;
  return 0;
}

static TpNode *transform(Call *call, Application *application, TpView *shape) {
  TpFourier *plan = application->fourier.plan;
  TpDType given = application->signature.operands;
  TpDType inexact = tp_dtype_is(given, TP_KINDS_INEXACT) ? given : call->flags.default_float;
  plan->dtype = tp_dtype_real(inexact) == TP_FLOAT64 ? TP_COMPLEX128 : TP_COMPLEX64;
  plan->real_input = !tp_dtype_is(given, TP_KIND_COMPLEX);
  application->signature = (TpSignature){tp_fourier_dtype(plan, plan->real_input),
                                         tp_fourier_dtype(plan, plan->real_output)};
  if (parse_axes(call->op, application->fourier.steps, shape, plan) < 0) return NULL;
  if (tp_view_count(&application->operands->view) == 0)
    return tp_fill_integer(call, 0, application->signature.result, tp_view_count(shape));
  return tp_apply(call, application);
}

static PyObject *fourier(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL, *steps = NULL;
  int inverse = 0, real_output = 0;
  if (!PyArg_ParseTuple(args, "sO!O!pp:fourier", &op, tp_binding.tensor_type, &x, &PyTuple_Type,
                        &steps, &inverse, &real_output))
    return NULL;
  TpFourier plan = {.inverse = inverse, .real_output = real_output};
  Application application = {TP_PRIMITIVE_FOURIER, .operand_count = 1, .op = TP_OP_multiply,
                             .fourier = {&plan, steps}};
  return tp_call_op(op, &x, application, transform);
}

static PyMethodDef functions[] = {
    {"fourier", fourier, METH_VARARGS,
     "fourier(op, x, steps, inverse, real_output, /)\n--\n\nFor each (axis, length, kept, scale) "
     "in turn, the first `kept` frequencies of a transform of that length, scaled. With "
     "real_output, the last step is given half of a Hermitian sequence."},
    {0},
};

int tp_fourier_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
