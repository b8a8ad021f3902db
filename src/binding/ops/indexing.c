/* Basic indexing: integers, slices, None and the ellipsis, to read and to write. Any other key goes
 * to the package. */
#include "binding/ops/indexing.h"
#include "binding/base/callbacks.h"
#include "binding/dispatch/cast.h"
#include "binding/ops/slots.h"

typedef struct {
  TpView view;
  bool is_copy; /* integers alone picked one element, or an index is a 0-d array */
} Selection;

static bool is_integer_index(PyObject *item) {
  if (tp_is_tensor(item)) {
    const TensorObject *tensor = (TensorObject *)item;
    return tensor->view.rank == 0 && tp_dtype_is(tensor->dtype, TP_KINDS_INTEGER);
  }
  if (PyArray_Check(item))
    return PyArray_NDIM((PyArrayObject *)item) == 0 && PyArray_ISINTEGER((PyArrayObject *)item);
  return PyIndex_Check(item) && tp_scalar_kind(item) != TP_KIND_BOOL;
}

static bool is_basic_item(PyObject *item) {
  return PySlice_Check(item) || item == Py_None || item == Py_Ellipsis || is_integer_index(item);
}

static bool is_basic_key(PyObject *key) {
  if (!PyTuple_Check(key)) return is_basic_item(key);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key); i++)
    if (!is_basic_item(PyTuple_GET_ITEM(key, i))) return false;
  return true;
}

static int take_integer(const TpView *source, int axis, PyObject *item, TpView *view) {
  Py_ssize_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
  if (index == -1 && PyErr_Occurred()) return -1;
  int32_t length = source->shape[axis];
  if (index < -length || index >= length) {
    PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d of shape %s", index,
                 axis, tp_view_text(source).text);
    return -1;
  }
  view->offset += (index < 0 ? index + length : index) * source->strides[axis];
  return 0;
}

static int append_axis(TpView *view, Py_ssize_t length, Py_ssize_t stride) {
  if (view->rank == TP_MAX_RANK) {
    PyErr_Format(PyExc_IndexError, "the result has more than the limit of %d axes", TP_MAX_RANK);
    return -1;
  }
  if (stride != (int32_t)stride) {
    PyErr_Format(PyExc_ValueError, "a slice's step spans over the limit of %d elements",
                 TP_MAX_ELEMENTS);
    return -1;
  }
  view->shape[view->rank] = (int32_t)length;
  view->strides[view->rank++] = (int32_t)stride;
  return 0;
}

static int take_slice(const TpView *source, int axis, PyObject *slice, TpView *view) {
  Py_ssize_t start = 0, stop = 0, step = 0;
  if (PySlice_Unpack(slice, &start, &stop, &step) < 0) return -1;
  Py_ssize_t length = PySlice_AdjustIndices(source->shape[axis], &start, &stop, step);
  if (length > 0) view->offset += start * source->strides[axis];
  return append_axis(view, length, length > 1 ? step * source->strides[axis] : 0);
}

/* Returns the axes that the ellipsis, written or implied, stands for. */
static Py_ssize_t count_skipped(const TpView *source, PyObject *const *items, Py_ssize_t count) {
  Py_ssize_t ellipses = 0, used = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    ellipses += items[i] == Py_Ellipsis;
    used += items[i] != Py_Ellipsis && items[i] != Py_None;
  }
  if (ellipses > 1)
    PyErr_SetString(PyExc_IndexError, "an index can have only one ellipsis");
  else if (used > source->rank)
    PyErr_Format(PyExc_IndexError, "too many indices: %zd for shape %s", used,
                 tp_view_text(source).text);
  else
    return source->rank - used;
  return -1;
}

static int take_whole_axes(const TpView *source, int *axis, Py_ssize_t count, TpView *view) {
  for (; count > 0; count--, ++*axis)
    if (append_axis(view, source->shape[*axis], source->strides[*axis]) < 0) return -1;
  return 0;
}

static int select_view(const TpView *source, PyObject *key, Selection *selection) {
  bool many = PyTuple_Check(key);
  PyObject *const *items = many ? PySequence_Fast_ITEMS(key) : &key;
  Py_ssize_t count = many ? PyTuple_GET_SIZE(key) : 1;
  Py_ssize_t skipped = count_skipped(source, items, count);
  TpView *view = &selection->view;
  view->rank = 0;
  view->offset = source->offset;
  bool has_ellipsis = false;
  int axis = 0;
  int status = skipped < 0 ? -1 : 0;
  for (Py_ssize_t i = 0; i < count && status == 0; i++) {
    has_ellipsis = has_ellipsis || items[i] == Py_Ellipsis;
    if (items[i] == Py_Ellipsis)
      status = take_whole_axes(source, &axis, skipped, view);
    else if (items[i] == Py_None)
      status = append_axis(view, 1, 0);
    else
      status =
          (PySlice_Check(items[i]) ? take_slice : take_integer)(source, axis++, items[i], view);
  }
  if (status == 0) status = take_whole_axes(source, &axis, source->rank - axis, view);
  selection->is_copy = view->rank == 0 && !has_ellipsis;
  for (Py_ssize_t i = 0; i < count; i++)
    if (PyArray_Check(items[i]) || tp_kind_of(items[i]) == TP_NUMPY_ARRAY)
      selection->is_copy = true;
  return status;
}

static PyObject *subscript(TensorObject *self, PyObject *key) {
  if (!is_basic_key(key))
    return PyObject_CallFunctionObjArgs(tp_callbacks.read_indexed, self, key, NULL);
  Selection selection;
  if (select_view(&self->view, key, &selection) < 0) return NULL;
  return selection.is_copy ? tp_tensor_copy("indexing", self, &selection.view, &selection.view)
                           : tp_tensor_view("indexing", self, &selection.view);
}

static PyObject *sequence_item(TensorObject *self, Py_ssize_t index) {
  PyObject *item = PyLong_FromSsize_t(index);
  if (item) Py_SETREF(item, subscript(self, item));
  return item;
}

static int load_source(Call *call, PyObject *object, TpDType dtype, TpValue *value) {
  if (!tp_is_tensor(object))
    return tp_scalar_kind(object) ? tp_value_from_scalar(object, dtype, value)
                                  : tp_value_from_array_like(call, object, dtype, value);
  if (tp_warn_of_lost_imaginary(((TensorObject *)object)->dtype, dtype) < 0 ||
      tp_call_load(call, (TensorObject *)object, value) < 0 ||
      tp_call_raise_pending(call, value) < 0)
    return -1;
  /* The write itself only moves bits, so a cast that the device lacks is all that falls back. */
  return tp_can_cast(call, tp_value_dtype(value), dtype) ? 0 : tp_value_convert(call, value, dtype);
}

static int broadcast_source(const char *op, TpView *source, const TpView *target) {
  TpView given = *source;
  while (source->rank > target->rank && source->shape[0] == 1) tp_view_remove_axes(source, 1);
  if (tp_view_broadcast(source, target)) return 0;
  PyErr_Format(PyExc_ValueError, "%s: a value of shape %s does not broadcast to shape %s", op,
               tp_view_text(&given).text, tp_view_text(target).text);
  return -1;
}

static int write_value(Call *call, TensorObject *self, TpCell *cell, const TpView *target,
                       TpValue *value) {
  if (broadcast_source(call->op, &value->view, target) < 0 || tp_tensor_check(call->op, self) < 0)
    return -1;
  if (tp_view_size(target) == 0) return 0;
  return tp_apply_write(
      call, &(Application){TP_PRIMITIVE_WRITE, value, 1, {self->dtype, self->dtype}, target, cell});
}

int tp_tensor_assign(const char *op, TensorObject *self, const TpView *target, PyObject *object) {
  if (tp_tensor_check_writable(op, self) < 0) return -1;
  Call call;
  TpValue value = {0};
  /* While this waits, another thread may give an array a new shape or size. */
  TpView place = *target;
  TpCell *cell = tp_cell_retain(self->cell);
  bool written = tp_call_begin_lazy(&call, op, (PyObject *[]){(PyObject *)self, object}, 2) == 0 &&
                 load_source(&call, object, self->dtype, &value) == 0 &&
                 write_value(&call, self, cell, &place, &value) == 0;
  tp_cell_release(cell);
  tp_value_clear(&value);
  return tp_call_end_status(&call, written ? 0 : -1);
}

static int assign_subscript(TensorObject *self, PyObject *key, PyObject *value) {
  if (!value) {
    PyErr_SetString(PyExc_TypeError, "a tensor's elements cannot be deleted");
    return -1;
  }
  if (!is_basic_key(key)) {
    if (tp_tensor_check_writable("assignment", self) < 0) return -1;
    PyObject *none =
        PyObject_CallFunctionObjArgs(tp_callbacks.write_indexed, self, key, value, NULL);
    Py_XDECREF(none);
    return none ? 0 : -1;
  }
  Selection selection;
  if (select_view(&self->view, key, &selection) < 0) return -1;
  return tp_tensor_assign("assignment", self, &selection.view, value);
}

const PyType_Slot tp_indexing_slots[] = {
    {Py_sq_item, sequence_item},
    {Py_mp_subscript, subscript},
    {Py_mp_ass_subscript, assign_subscript},
    {0},
};
