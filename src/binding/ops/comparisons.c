/* Comparisons give NumPy's result under either set of rules: an integer meets a float as if both
 * were float64, and not in the narrower float that they might promote to. */
#include "binding/base/callbacks.h"
#include "binding/dispatch/operands.h"
#include "binding/ops/elementwise.h"

#include <math.h>

static TpDType dtype_of(PyObject *tensor) { return ((TensorObject *)tensor)->dtype; }

/* Or 0 for an array-like that is not loaded. */
static TpKinds kind_of(PyObject *object) {
  return tp_is_tensor(object) ? tp_dtypes[dtype_of(object)].kind : tp_scalar_kind(object);
}

static bool is_inexact(PyObject *object) { return (kind_of(object) & TP_KINDS_INEXACT) != 0; }

static bool mixes_signs(PyObject *a, PyObject *b) {
  return tp_is_tensor(a) && tp_is_tensor(b) && dtype_of(a) == TP_UINT64 &&
         tp_dtype_is(dtype_of(b), TP_KIND_SIGNED);
}

/* Whether promotion alone gives NumPy's result. As in NumPy, a Python integer takes the dtype of a
 * float that it meets. */
static bool promotes_rightly(PyObject *a, PyObject *b) {
  if (!kind_of(a) || !kind_of(b)) return false;
  if (is_inexact(a)) return is_inexact(b) || PyLong_Check(b);
  if (is_inexact(b)) return PyLong_Check(a);
  return !PyArray_IsScalar(a, Integer) && !PyArray_IsScalar(b, Integer) && !mixes_signs(a, b) &&
         !mixes_signs(b, a);
}

static int load(Call *call, PyObject **side) {
  TpValue value = {0};
  if (tp_value_from_object(call, *side, &value) < 0) return -1;
  TpNode *node = tp_cast(call, &value, tp_value_dtype(&value));
  tp_value_clear(&value);
  PyObject *tensor = tp_call_result(call, node, &value.view);
  if (tensor) Py_SETREF(*side, tensor);
  return tensor ? 0 : -1;
}

/* Makes tensors of arrays and sequences. A sequence's floats stay doubles unless they are known to
 * meet floats, and then `is_widened` is set. */
static int load_array_likes(Call *call, PyObject **sides, bool *is_widened) {
  tp_operands_keep_digits(call, sides, 2);
  for (int i = 0; i < 2; i++)
    if (PyArray_Check(sides[i]) && load(call, &sides[i]) < 0) return -1;
  if (kind_of(sides[0]) && kind_of(sides[1])) return 0;
  bool widens =
      !is_inexact(sides[0]) && !is_inexact(sides[1]) && call->flags.default_float != TP_FLOAT64;
  if (widens) call->flags.default_float = TP_FLOAT64;
  for (int i = 0; i < 2; i++)
    if (!kind_of(sides[i]) && load(call, &sides[i]) < 0) return -1;
  *is_widened = widens && (is_inexact(sides[0]) || is_inexact(sides[1]));
  return 0;
}

/* Replaces a NumPy integer with Python's, if that compares alike with the tensor. */
static int weaken_integer(PyObject **scalar, TpDType other) {
  PyObject *number = PyNumber_Index(*scalar);
  if (!number) return -1;
  double held_exactly = other == TP_FLOAT16 ? 0x1p11 : 0x1p24;
  if (tp_dtype_is(other, TP_KINDS_INTEGRAL) || fabs(PyLong_AsDouble(number)) <= held_exactly)
    Py_SETREF(*scalar, Py_NewRef(number));
  Py_DECREF(number);
  return 0;
}

/* Replaces a float with a Python integer that compares alike with integers of this dtype, so that
 * the comparison needs no doubles. `place` is that of the float among the operands. */
static int round_bound(TpOp op, int place, PyObject **scalar, TpDType other) {
  Py_complex number = PyComplex_AsCComplex(*scalar);
  if (number.real == -1 && PyErr_Occurred()) return -1;
  bool tests_equality = op == TP_OP_equal || op == TP_OP_not_equal;
  if (kind_of(*scalar) == TP_KIND_COMPLEX && !tests_equality) return 0;
  /* Every integer lies strictly between -beyond and beyond, even as a float64. */
  const double beyond = 0x1p65;
  double bound = number.imag == 0 ? number.real : NAN;
  if (tp_dtype_size(other) == 8 && fabs(bound) >= 0x1p53 && fabs(bound) < beyond) return 0;
  bool is_less = op == TP_OP_less || op == TP_OP_less_equal;
  bool is_upper = is_less == (place == 1), is_strict = op == TP_OP_less || op == TP_OP_greater;
  if (tests_equality)
    bound = bound == floor(bound) ? bound : beyond;
  else if (isnan(bound))
    bound = is_upper ? -beyond : beyond;
  else
    bound = is_upper == is_strict ? ceil(bound) : floor(bound);
  PyObject *integer = PyLong_FromDouble(fmax(-beyond, fmin(bound, beyond)));
  if (integer) Py_SETREF(*scalar, integer);
  return integer ? 0 : -1;
}

/* Leaves a scalar only where it promotes rightly. */
static int settle_scalar(Call *call, TpOp op, PyObject **sides, int place) {
  PyObject **scalar = &sides[place];
  TpDType other = dtype_of(sides[1 - place]);
  if (PyArray_IsScalar(*scalar, Integer) && weaken_integer(scalar, other) < 0) return -1;
  if (is_inexact(*scalar) && tp_dtype_is(other, TP_KINDS_INTEGRAL) &&
      round_bound(op, place, scalar, other) < 0)
    return -1;
  if (promotes_rightly(sides[0], sides[1])) return 0;
  call->flags.default_float = TP_FLOAT64;
  return load(call, scalar);
}

static PyObject *compare_by_integers(TpOp op, PyObject *const *sides) {
  return PyObject_CallFunction(tp_callbacks.compare_by_integers, "sOO", tp_ops[op].name, sides[0],
                               sides[1]);
}

/* In the narrowest float or complex dtype that holds both sides. */
static PyObject *compare_as_floats(Call *call, TpOp op, PyObject *const *sides) {
  TpDType wide = TP_FLOAT16;
  for (int i = 0; i < 2; i++)
    if (tp_is_tensor(sides[i]))
      tp_dtype_promote(call->op, wide, tp_dtype_inexact(dtype_of(sides[i]), TP_FLOAT64), &wide);
  Obstacle obstacle;
  Application application = {TP_PRIMITIVE_MAP, .signature = {wide, TP_BOOL}, .op = op};
  if (tp_find_obstacle(call, &application, &obstacle) < 0) return NULL;
  TpSignature unused;
  if (tp_op_signature(op, wide, wide, call->flags.numpy_rules, &unused) < 0) return tp_raise();
  bool lacks_doubles = call->device->graph.gpu && obstacle.kind != NO_OBSTACLE;
  return lacks_doubles ? compare_by_integers(op, sides) : tp_map(op, sides, wide);
}

static PyObject *compare(Call *call, TpOp op, PyObject **sides) {
  bool is_widened = false;
  if (load_array_likes(call, sides, &is_widened) < 0) return NULL;
  if (!tp_is_tensor(sides[0]) && !tp_is_tensor(sides[1]) &&
      load(call, &sides[is_inexact(sides[0]) || PyLong_Check(sides[0])]) < 0)
    return NULL;
  for (int i = 0; i < 2; i++)
    if (!tp_is_tensor(sides[i]) && settle_scalar(call, op, sides, i) < 0) return NULL;
  if (!is_widened && promotes_rightly(sides[0], sides[1])) return tp_map(op, sides, TP_NO_DTYPE);
  if (is_inexact(sides[0]) || is_inexact(sides[1])) return compare_as_floats(call, op, sides);
  /* No dtype holds uint64 and a signed integer, which tensorpy's own rules refuse. */
  return call->flags.numpy_rules ? compare_by_integers(op, sides) : tp_map(op, sides, TP_NO_DTYPE);
}

PyObject *tp_compare(TpOp op, PyObject *const *objects) {
  if (promotes_rightly(objects[0], objects[1])) return tp_map(op, objects, TP_NO_DTYPE);
  Call call;
  PyObject *sides[] = {Py_NewRef(objects[0]), Py_NewRef(objects[1])};
  PyObject *result =
      tp_call_begin(&call, tp_ops[op].name, objects, 2) == 0 ? compare(&call, op, sides) : NULL;
  Py_DECREF(sides[0]);
  Py_DECREF(sides[1]);
  return tp_call_end(&call, result);
}
