#include "binding/dispatch/nesting.h"

#include "binding/dispatch/cast.h"

/* Any call into Python may let a list change, so each item is fetched with a check, and owned. */
static PyObject *item_of(PyObject *nest, Py_ssize_t index) {
  if (index < PySequence_Fast_GET_SIZE(nest))
    return Py_NewRef(PySequence_Fast_GET_ITEM(nest, index));
  return PyErr_Format(PyExc_RuntimeError, "a list changed size while it was being converted");
}

int tp_refuse_masked(const char *op, PyObject *object) {
  if (!PyArray_Check(object) || PyArray_CheckExact(object)) return 0;
  PyObject *masked = PyObject_GetAttrString(tp_binding.numpy, "ma");
  if (masked) Py_SETREF(masked, PyObject_GetAttrString(masked, "MaskedArray"));
  int is_masked = masked ? PyObject_IsInstance(object, masked) : -1;
  Py_XDECREF(masked);
  if (is_masked > 0)
    PyErr_Format(PyExc_TypeError, "%s: a masked array would lose its mask; pass its filled()", op);
  return is_masked ? -1 : 0;
}

typedef struct {
  const char *op;
  Contents *contents;
  int rank; /* the depth reached so far */
  int64_t shape[TP_MAX_RANK];
} Survey;

static int survey_leaf(const char *op, PyObject *leaf, Contents *contents) {
  TpKinds kind = PyRange_Check(leaf) ? TP_KIND_SIGNED : tp_scalar_kind(leaf);
  contents->kinds |= kind;
  if (kind && !PyArray_IsScalar(leaf, Generic)) return 0;
  contents->has_widths = true;
  if (kind) {
    contents->has_doubles |= PyArray_IsScalar(leaf, Double) || PyArray_IsScalar(leaf, CDouble);
    return 0;
  }
  contents->has_arrays = true;
  /* Another library's array is taken at NumPy's word. */
  TpDType dtype = TP_FLOAT64;
  if (PyArray_Check(leaf)) {
    PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)leaf);
    if (!PyTypeNum_ISNUMBER(descr->type_num)) {
      tp_refuse_descr(op, descr);
      return -1;
    }
    dtype = tp_dtype_of_descr(descr);
  } else if (tp_is_tensor(leaf)) {
    dtype = ((TensorObject *)leaf)->dtype;
    if (!contents->device) contents->device = ((TensorObject *)leaf)->device;
  }
  contents->has_doubles |= dtype == TP_FLOAT64 || dtype == TP_COMPLEX128;
  return tp_refuse_masked(op, leaf);
}

/* The first list at each depth sets the length for the rest, which bounds the walk. */
static int check_length(Survey *survey, int depth, Py_ssize_t length) {
  if (depth < survey->rank) {
    if (length == survey->shape[depth]) return 0;
    PyErr_Format(PyExc_ValueError,
                 "%s: the nested sequences are ragged: axis %d has lengths %lld and %zd",
                 survey->op, depth, (long long)survey->shape[depth], length);
    return -1;
  }
  if (depth == TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError,
                 "%s: the sequences nest deeper than the limit of %d axes, or contain themselves",
                 survey->op, TP_MAX_RANK);
    return -1;
  }
  TpView view;
  survey->shape[survey->rank++] = length;
  if (tp_view_init(&view, survey->op, survey->rank, survey->shape) == 0) return 0;
  PyErr_Format(PyExc_ValueError,
               "%s: the sequences hold more than the limit of %d elements, or contain themselves",
               survey->op, TP_MAX_ELEMENTS);
  return -1;
}

static int survey_object(Survey *survey, PyObject *object, int depth) {
  if (!tp_is_nest(object)) return survey_leaf(survey->op, object, survey->contents);
  Py_ssize_t length = PySequence_Fast_GET_SIZE(object);
  int status = check_length(survey, depth, length);
  for (Py_ssize_t i = 0; i < length && status == 0; i++) {
    PyObject *item = item_of(object, i);
    if (item && PyFloat_CheckExact(item))
      survey->contents->kinds |= TP_KIND_FLOAT;
    else
      status = item ? survey_object(survey, item, depth + 1) : -1;
    Py_XDECREF(item);
  }
  return status;
}

int tp_survey(const char *op, PyObject *object, Contents *contents) {
  Survey survey;
  survey.op = op;
  survey.contents = contents;
  survey.rank = 0;
  memset(contents, 0, sizeof *contents);
  return survey_object(&survey, object, 0);
}

PyArray_Descr *tp_nest_descr(PyObject *nest) {
  if (tp_is_tensor(nest))
    return (PyArray_Descr *)Py_NewRef(tp_dtype_descr(((TensorObject *)nest)->dtype));
  if (!tp_is_nest(nest)) return PyArray_DescrFromObject(nest, NULL);
  if (Py_EnterRecursiveCall(" in nested sequences")) return NULL;
  PyArray_Descr *descr = (PyArray_Descr *)Py_NewRef(tp_dtype_descr(TP_BOOL));
  /* It stops at a dtype that will be refused, which promotion could lose or fail on. */
  for (Py_ssize_t i = 0;
       descr && PyTypeNum_ISNUMBER(descr->type_num) && i < PySequence_Fast_GET_SIZE(nest); i++) {
    PyObject *item = item_of(nest, i);
    PyArray_Descr *other = tp_nest_descr(item);
    Py_DECREF(item);
    if (other && PyTypeNum_ISNUMBER(other->type_num))
      Py_SETREF(other, PyArray_PromoteTypes(descr, other));
    Py_SETREF(descr, other);
  }
  Py_LeaveRecursiveCall();
  return descr;
}

/* 1 if it does, 0 if not, or -1. */
static int holds_tensor(const char *op, PyObject *object) {
  Contents contents;
  return tp_survey(op, object, &contents) < 0 ? -1 : contents.device != NULL;
}

static int load_item(Call *call, PyObject *item, TpDType dtype, TpValue *piece) {
  if ((tp_is_tensor(item) ? tp_value_from_tensor(call, (TensorObject *)item, dtype, piece)
                          : tp_value_from_nest(call, item, dtype, piece)) < 0)
    return -1;
  if (piece->view.rank == TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s: the result would have more axes than the limit of %d",
                 call->op, TP_MAX_RANK);
    return -1;
  }
  tp_view_insert_axis(&piece->view, 0);
  return 0;
}

/* Loads the item at `start` if it holds a tensor, or else the run of items that hold none, as one
 * upload. Returns the index of the item after them, or -1. */
static Py_ssize_t load_piece(Call *call, PyObject *items, Py_ssize_t start, TpDType dtype,
                             TpValue *piece) {
  Py_ssize_t end = start;
  for (; end < PyTuple_GET_SIZE(items); end++) {
    int holds = holds_tensor(call->op, PyTuple_GET_ITEM(items, end));
    if (holds < 0) return -1;
    if (holds) break;
  }
  if (end == start)
    return load_item(call, PyTuple_GET_ITEM(items, start), dtype, piece) < 0 ? -1 : start + 1;
  PyObject *run = PyTuple_GetSlice(items, start, end);
  int status = run ? tp_value_from_array_like(call, run, dtype, piece) : -1;
  Py_XDECREF(run);
  return status < 0 ? -1 : end;
}

static int joined_view(const char *op, const TpValue *pieces, int count, Py_ssize_t length,
                       TpView *joined) {
  TpView first = pieces[0].view;
  tp_view_remove_axes(&first, 1);
  for (int i = 1; i < count; i++) {
    TpView other = pieces[i].view;
    tp_view_remove_axes(&other, 1);
    if (tp_view_same_shape(&first, &other)) continue;
    PyErr_Format(PyExc_ValueError,
                 "%s: the nested sequences are ragged: items have shapes %s and %s", op,
                 tp_view_text(&first).text, tp_view_text(&other).text);
    return -1;
  }
  int64_t shape[TP_MAX_RANK] = {length};
  for (int axis = 0; axis < first.rank; axis++) shape[axis + 1] = first.shape[axis];
  return tp_view_init(joined, op, first.rank + 1, shape) < 0 ? tp_raise_status() : 0;
}

static int join_items(Call *call, PyObject *items, TpDType dtype, TpValue *value) {
  Py_ssize_t length = PyTuple_GET_SIZE(items), next = 0;
  if (length == 0) return tp_value_from_array_like(call, items, dtype, value);
  TpValue *pieces = PyMem_Calloc((size_t)length, sizeof *pieces);
  if (!pieces) {
    PyErr_NoMemory();
    return -1;
  }
  int count = 0;
  while (next >= 0 && next < length) next = load_piece(call, items, next, dtype, &pieces[count++]);
  if (next >= 0 && joined_view(call->op, pieces, count, length, &value->view) == 0)
    value->node = tp_join(call, pieces, count, 0, dtype, &value->view);
  for (int i = 0; i < count; i++) tp_value_clear(&pieces[i]);
  PyMem_Free(pieces);
  return value->node ? 0 : -1;
}

int tp_value_from_nest(Call *call, PyObject *nest, TpDType dtype, TpValue *value) {
  value->node = NULL;
  PyObject *items = PySequence_Tuple(nest);
  int status = items ? join_items(call, items, dtype, value) : -1;
  Py_XDECREF(items);
  return status;
}
