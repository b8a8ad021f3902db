/* Discrete Fourier transforms along some axes, one after another. */
#include "graph/fourier.h"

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

static TpNode *transform(Call *call, const TpValue *value, PyObject *steps, TpFourier *fourier,
                         TpView *shape) {
  TpDType given = tp_value_dtype(value);
  TpDType inexact = tp_dtype_is(given, TP_KINDS_INEXACT) ? given : call->flags.default_float;
  fourier->dtype = tp_dtype_real(inexact) == TP_FLOAT64 ? TP_COMPLEX128 : TP_COMPLEX64;
  fourier->real_input = !tp_dtype_is(given, TP_KIND_COMPLEX);
  TpDType input = tp_fourier_dtype(fourier, fourier->real_input);
  TpDType result = tp_fourier_dtype(fourier, fourier->real_output);
  *shape = value->view;
  if (parse_axes(call->op, steps, shape, fourier) < 0) return NULL;
  if (tp_view_count(&value->view) == 0)
    return tp_fill_integer(call, 0, result, tp_view_count(shape));
  switch (tp_route(call, value, 1, tp_lacking_for_op(call, TP_OP_multiply, input, value, 1))) {
  case TP_ROUTE_DEVICE: return tp_checked(tp_graph_fourier(&call->engine, value, fourier));
  case TP_ROUTE_NUMPY:
    return tp_numpy_run(call, "fourier",
                        Py_BuildValue("NOii", tp_numpy_input(call, value, input), steps,
                                      fourier->inverse, fourier->real_output),
                        NULL, result);
  default: return NULL;
  }
}

static PyObject *fourier(PyObject *module, PyObject *args) {
  const char *op = NULL;
  PyObject *x = NULL, *steps = NULL;
  int inverse = 0, real_output = 0;
  if (!PyArg_ParseTuple(args, "sO!O!pp:fourier", &op, tp_binding.tensor_type, &x, &PyTuple_Type,
                        &steps, &inverse, &real_output))
    return NULL;
  TpFourier request = {.inverse = inverse, .real_output = real_output};
  Call call;
  TpValue value = {0};
  TpView shape;
  PyObject *result = NULL;
  if (tp_call_begin(&call, op, &x, 1) == 0 && tp_call_load(&call, (TensorObject *)x, &value) == 0)
    result = tp_call_result(&call, transform(&call, &value, steps, &request, &shape), &shape);
  tp_value_clear(&value);
  return tp_call_end(&call, result);
}

static PyMethodDef functions[] = {
    {"fourier", fourier, METH_VARARGS,
     "fourier(op, x, steps, inverse, real_output, /)\n--\n\nFor each (axis, length, kept, scale) "
     "in turn, the first `kept` frequencies of a transform of that length, scaled. With "
     "real_output, the last step is given half of a Hermitian sequence."},
    {0},
};

int tp_fourier_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
