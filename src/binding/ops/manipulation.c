/* Views that rearrange a tensor, and concat. */
#include "binding/dispatch/operands.h"

/* A new reference to the object as a tensor. */
static TensorObject *as_tensor(const char *op, PyObject *object) {
  if (tp_is_tensor(object)) return (TensorObject *)Py_NewRef(object);
  Call call;
  TpValue value;
  PyObject *result = NULL;
  if (tp_call_begin_on(&call, op, NULL) == 0 && tp_value_from_object(&call, object, &value) == 0)
    result = tp_call_result(&call, value.node, &value.view);
  return (TensorObject *)tp_call_end(&call, result);
}

static PyObject *reshape_tensor(TensorObject *tensor, PyObject *shape, PyObject *copy) {
  TpView target, view = tensor->view;
  int must_copy = PyObject_IsTrue(copy);
  if (must_copy < 0 || tp_parse_reshape("reshape", shape, &view, &target) < 0) return NULL;
  if (!must_copy && tp_view_reshape(&view, &target))
    return tp_tensor_view("reshape", tensor, &view);
  if (must_copy || copy == Py_None) return tp_tensor_copy("reshape", tensor, &view, &target);
  return PyErr_Format(PyExc_ValueError, "reshape: this view of shape %s needs a copy to become %s",
                      tp_view_text(&view).text, tp_view_text(&target).text);
}

static PyObject *reshape(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {"", "shape", "copy", NULL};
  PyObject *object = NULL, *shape = NULL, *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|$O:reshape", names, &object, &shape, &copy))
    return NULL;
  TensorObject *tensor = as_tensor("reshape", object);
  PyObject *result = tensor ? reshape_tensor(tensor, shape, copy) : NULL;
  Py_XDECREF(tensor);
  return result;
}

static PyObject *permuted(const char *op, TensorObject *tensor, const int *order) {
  TpView view = tensor->view;
  tp_view_permute(&view, order);
  return tp_tensor_view(op, tensor, &view);
}

static PyObject *transpose(TensorObject *self, void *unused) {
  int order[TP_MAX_RANK];
  for (int axis = 0; axis < self->view.rank; axis++) order[axis] = self->view.rank - 1 - axis;
  return permuted("T", self, order);
}

static PyObject *matrix_transpose(TensorObject *self, void *unused) {
  int rank = self->view.rank;
  if (rank < 2)
    return PyErr_Format(PyExc_ValueError, "mT: needs at least two axes, not shape %s",
                        tp_view_text(&self->view).text);
  int order[TP_MAX_RANK];
  for (int axis = 0; axis < rank - 2; axis++) order[axis] = axis;
  order[rank - 2] = rank - 1;
  order[rank - 1] = rank - 2;
  return permuted("mT", self, order);
}

static PyObject *permute_dims(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {"", "axes", NULL};
  PyObject *object = NULL, *axes = Py_None, *result = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:permute_dims", names, &object, &axes))
    return NULL;
  TensorObject *tensor = as_tensor("permute_dims", object);
  if (!tensor) return NULL;
  if (axes == Py_None) {
    result = transpose(tensor, NULL);
    Py_DECREF(tensor);
    return result;
  }
  int order[TP_MAX_RANK];
  TpAxes set = 0;
  int count = tp_parse_axes("permute_dims", axes, tensor->view.rank, order, &set);
  if (count == tensor->view.rank)
    result = permuted("permute_dims", tensor, order);
  else if (count >= 0)
    PyErr_Format(PyExc_ValueError, "permute_dims: axes %S do not name every axis of shape %s", axes,
                 tp_view_text(&tensor->view).text);
  Py_DECREF(tensor);
  return result;
}

static PyObject *broadcast_to(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {"", "shape", NULL};
  PyObject *object = NULL, *shape = NULL, *result = NULL;
  TpView target;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO:broadcast_to", names, &object, &shape) ||
      tp_parse_shape("broadcast_to", shape, &target) < 0)
    return NULL;
  TensorObject *tensor = as_tensor("broadcast_to", object);
  if (!tensor) return NULL;
  TpView view = tensor->view;
  if (tp_view_broadcast(&view, &target))
    result = tp_tensor_view("broadcast_to", tensor, &view);
  else
    PyErr_Format(PyExc_ValueError, "broadcast_to: shape %s does not broadcast to %s",
                 tp_view_text(&view).text, tp_view_text(&target).text);
  if (result) ((TensorObject *)result)->read_only = true;
  Py_DECREF(tensor);
  return result;
}

static int load_pieces(Call *call, PyObject *pieces, bool flatten, TpValue *values,
                       TpDType *dtype) {
  Promotion promotion = TP_PROMOTION_START;
  tp_operands_keep_digits(call, PySequence_Fast_ITEMS(pieces), PyTuple_GET_SIZE(pieces));
  if (tp_check_join(call, pieces, TP_NO_DTYPE) < 0) return -1;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pieces); i++) {
    if (tp_value_from_object(call, PyTuple_GET_ITEM(pieces, i), &values[i]) < 0 ||
        tp_promotion_add(&promotion, call->op, &call->flags, tp_value_dtype(&values[i])) < 0)
      return -1;
    TpView flat = tp_view_flat(tp_view_count(&values[i].view));
    if (flatten && tp_value_reshape(call, &values[i], &flat) < 0) return -1;
  }
  *dtype = promotion.arrays;
  return 0;
}

static int joined_shape(const TpValue *values, Py_ssize_t count, int axis, TpView *joined) {
  const TpView *first = &values[0].view;
  int64_t shape[TP_MAX_RANK];
  for (int i = 0; i < first->rank; i++) shape[i] = first->shape[i];
  for (Py_ssize_t i = 1; i < count; i++) {
    TpView other = values[i].view;
    other.shape[axis] = first->shape[axis];
    if (!tp_view_same_shape(&other, first)) {
      PyErr_Format(PyExc_ValueError, "concat: shapes %s and %s (input %zd) differ beyond axis %d",
                   tp_view_text(first).text, tp_view_text(&values[i].view).text, i, axis);
      return -1;
    }
    shape[axis] += values[i].view.shape[axis];
  }
  return tp_view_init(joined, "concat", first->rank, shape) < 0 ? tp_raise_status() : 0;
}

static PyObject *concat_pieces(PyObject *pieces, PyObject *axis_object) {
  Py_ssize_t count = PyTuple_GET_SIZE(pieces);
  if (count == 0 || count > INT32_MAX)
    return PyErr_Format(PyExc_ValueError, "concat: needs at least one tensor");
  bool flatten = axis_object == Py_None;
  Py_ssize_t given_axis = axis_object && !flatten ? PyNumber_AsSsize_t(axis_object, NULL) : 0;
  if (given_axis == -1 && PyErr_Occurred()) return NULL;
  TpValue *values = PyMem_Calloc((size_t)count, sizeof *values);
  if (!values) return PyErr_NoMemory();
  Call call;
  TpView shape;
  TpDType dtype = TP_BOOL;
  PyObject *result = NULL;
  if (tp_call_begin(&call, "concat", PySequence_Fast_ITEMS(pieces), count) == 0 &&
      load_pieces(&call, pieces, flatten, values, &dtype) == 0) {
    int axis = tp_check_axis("concat", given_axis, values[0].view.rank);
    if (axis >= 0 && joined_shape(values, count, axis, &shape) == 0)
      result =
          tp_call_result(&call, tp_join(&call, values, (int)count, axis, dtype, &shape), &shape);
  }
  tp_operands_clear(values, count);
  PyMem_Free(values);
  return tp_call_end(&call, result);
}

static PyObject *concat(PyObject *module, PyObject *args, PyObject *keywords) {
  static char *names[] = {"", "axis", NULL};
  PyObject *sequence = NULL, *axis = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:concat", names, &sequence, &axis))
    return NULL;
  PyObject *pieces = PySequence_Tuple(sequence);
  PyObject *result = pieces ? concat_pieces(pieces, axis) : NULL;
  Py_XDECREF(pieces);
  return result;
}

static TpNode *bitcast_value(Call *call, Application *application, TpView *shape) {
  TpDType dtype = application->signature.result = application->bitcast.dtype;
  if (dtype != TP_NO_DTYPE && dtype != TP_BOOL &&
      tp_dtype_size(dtype) == tp_dtype_size(application->signature.operands))
    return tp_view_count(shape) == 0 ? tp_node_empty(dtype) : tp_apply(call, application);
  PyErr_SetString(PyExc_TypeError, "bitcast: needs a dtype of numbers of the same size");
  return NULL;
}

static PyObject *bitcast(PyObject *module, PyObject *args) {
  PyObject *x = NULL, *dtype = NULL;
  Application application = {TP_PRIMITIVE_BITCAST, .operand_count = 1};
  if (!PyArg_ParseTuple(args, "OO:bitcast", &x, &dtype) ||
      tp_parse_dtype("bitcast", dtype, TP_FLOAT32, &application.bitcast.dtype) < 0)
    return NULL;
  return tp_call_op("bitcast", &x, application, bitcast_value);
}

static PyMethodDef functions[] = {
    {"bitcast", bitcast, METH_VARARGS,
     "bitcast(x, dtype, /)\n--\n\nA copy of the bytes of x, as another dtype of the same size."},
    {"reshape", TP_METHOD(reshape), METH_VARARGS | METH_KEYWORDS,
     "reshape(x, /, shape, *, copy=None)\n--\n\nThe same elements in another shape: a view if "
     "strides can give it, or else a copy."},
    {"permute_dims", TP_METHOD(permute_dims), METH_VARARGS | METH_KEYWORDS,
     "permute_dims(x, /, axes=None)\n--\n\nA view with the axes in this order, or reversed."},
    {"broadcast_to", TP_METHOD(broadcast_to), METH_VARARGS | METH_KEYWORDS,
     "broadcast_to(x, /, shape)\n--\n\nA read-only view that repeats x to fill the shape."},
    {"concat", TP_METHOD(concat), METH_VARARGS | METH_KEYWORDS,
     "concat(arrays, /, axis=0)\n--\n\nJoin any number of tensors along an axis. With axis=None "
     "they are flattened first."},
    {0},
};

static PyGetSetDef properties[] = {
    {"T", (getter)transpose, NULL, "A view with the axes reversed."},
    {"mT", (getter)matrix_transpose, NULL, "A view with the last two axes swapped."},
    {0},
};

int tp_manipulation_setup(PyObject *module) {
  if (tp_tensor_add_members(NULL, properties) < 0) return -1;
  return PyModule_AddFunctions(module, functions);
}
