#include "binding/dispatch/operands.h"

int tp_promotion_add(Promotion *promotion, const char *op, const TpFlags *flags, TpDType dtype) {
  if (promotion->arrays == TP_NO_DTYPE) promotion->arrays = dtype;
  bool is_promoted = tp_dtype_promote(op, promotion->arrays, dtype, &promotion->arrays) == 0;
  if (!flags->numpy_rules) return is_promoted ? 0 : tp_raise_status();
  tp_dtype_promote(op, promotion->inexact, tp_dtype_inexact(dtype, flags->default_float),
                   &promotion->inexact);
  if (!is_promoted || tp_dtype_is(promotion->arrays, TP_KINDS_INEXACT))
    promotion->arrays = promotion->inexact;
  return 0;
}

TpKinds tp_weak_kind(const TpFlags *flags, PyObject *object) {
  if (tp_is_tensor(object)) return 0;
  return flags->numpy_rules && PyArray_IsScalar(object, Generic) ? 0 : tp_scalar_kind(object);
}

void tp_promotion_add_scalar(Promotion *promotion, TpKinds kind) {
  if (kind > promotion->scalars) promotion->scalars = kind;
}

TpDType tp_promotion_result(const Promotion *promotion, TpDType default_float) {
  if (promotion->arrays == TP_NO_DTYPE) return tp_dtype_default(promotion->scalars, default_float);
  return tp_dtype_promote_scalar(promotion->arrays, promotion->scalars, default_float);
}

static bool holds_doubles(PyObject *object) {
  if (tp_is_tensor(object)) return tp_dtype_real(((TensorObject *)object)->dtype) == TP_FLOAT64;
  int type = PyArray_Check(object) ? PyArray_TYPE((PyArrayObject *)object) : NPY_NOTYPE;
  return type == NPY_DOUBLE || type == NPY_CDOUBLE;
}

void tp_operands_keep_digits(Call *call, PyObject *const *objects, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; i++)
    if (holds_doubles(objects[i])) call->flags.default_float = TP_FLOAT64;
}

int tp_operands_load(Call *call, PyObject *const *objects, int count, TpValue *values,
                     TpDType *promoted) {
  tp_operands_keep_digits(call, objects, count);
  bool any_array = false;
  for (int i = 0; i < count; i++)
    any_array = any_array || tp_is_tensor(objects[i]) || !tp_scalar_kind(objects[i]);
  Promotion promotion = TP_PROMOTION_START;
  for (int i = 0; i < count; i++) {
    TpKinds kind = tp_weak_kind(&call->flags, objects[i]);
    /* With no array to defer to, a NumPy scalar keeps its dtype. */
    if (kind && (any_array || !PyArray_IsScalar(objects[i], Generic)))
      tp_promotion_add_scalar(&promotion, kind);
    else if (tp_value_from_object(call, objects[i], &values[i]) < 0 ||
             (promoted &&
              tp_promotion_add(&promotion, call->op, &call->flags, tp_value_dtype(&values[i])) < 0))
      return -1;
  }
  if (promoted) *promoted = tp_promotion_result(&promotion, call->flags.default_float);
  return 0;
}

int tp_operands_load_scalars(PyObject *const *objects, int count, TpDType dtype, TpValue *values) {
  for (int i = 0; i < count; i++)
    if (!values[i].node && tp_value_from_scalar(objects[i], dtype, &values[i]) < 0) return -1;
  return 0;
}

int tp_operands_shape(const char *op, const TpValue *values, int count, TpView *shape) {
  shape->offset = shape->rank = 0;
  for (int i = 0; i < count; i++)
    if (values[i].node && tp_view_broadcast_shapes(shape, &values[i].view, op) < 0)
      return tp_raise_status();
  return 0;
}

void tp_operands_clear(TpValue *values, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; i++) tp_value_clear(&values[i]);
}
