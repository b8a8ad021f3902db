#include "binding/dispatch/nesting.h"

#include "binding/dispatch/cast.h"

/* NumPy converts this many in some tens of milliseconds. */
enum { ITEMS_BETWEEN_SIGNALS = 1 << 18 };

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
  uint32_t visits;
} Survey;

static void note_dtype(Contents *contents, TpDType dtype) {
  if (dtype < TP_DTYPE_COUNT) contents->dtypes |= 1U << dtype;
}

static void note_python_scalar(Contents *contents, PyObject *scalar, TpKinds kind) {
  int overflow = 0;
  contents->kinds |= kind;
  if (kind == TP_KIND_SIGNED) PyLong_AsLongLongAndOverflow(scalar, &overflow);
  note_dtype(contents, kind == TP_KIND_FLOAT    ? TP_FLOAT64
                       : kind == TP_KIND_SIGNED ? (overflow > 0 ? TP_UINT64 : TP_INT64)
                                                : tp_dtype_default(kind, TP_FLOAT64));
}

static int note_leaf(const char *op, PyObject *leaf, Contents *contents) {
  TpKinds kind = tp_scalar_kind(leaf);
  if (kind && !PyArray_IsScalar(leaf, Generic)) {
    note_python_scalar(contents, leaf, kind);
    return 0;
  }
  contents->kinds |= kind;
  contents->has_widths = true;
  contents->has_arrays |= !kind;
  /* Another library's array is taken at NumPy's word. */
  TpDType dtype = TP_FLOAT64;
  if (kind) {
    PyArray_Descr *descr = PyArray_DescrFromScalar(leaf);
    if (!descr) return -1;
    dtype = tp_dtype_of_descr(descr);
    Py_DECREF(descr);
  } else if (PyArray_Check(leaf)) {
    PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)leaf);
    if (!PyTypeNum_ISNUMBER(descr->type_num)) {
      tp_refuse_descr(op, descr);
      return -1;
    }
    dtype = tp_dtype_of_descr(descr);
  } else if (tp_is_tensor(leaf)) {
    dtype = ((TensorObject *)leaf)->dtype;
    if (!contents->device) contents->device = ((TensorObject *)leaf)->device;
  } else {
    contents->has_foreign = contents->has_doubles = true;
    return 0;
  }
  note_dtype(contents, dtype);
  contents->has_doubles |= dtype == TP_FLOAT64 || dtype == TP_COMPLEX128;
  return tp_refuse_masked(op, leaf);
}

/* The first list at each depth sets the length for the rest, which bounds the walk. */
static int check_length(Survey *survey, int depth, Py_ssize_t length) {
  Contents *contents = survey->contents;
  if (depth < contents->rank) {
    if (length == contents->shape[depth]) return 0;
    PyErr_Format(PyExc_ValueError,
                 "%s: the nested sequences are ragged: axis %d has lengths %lld and %zd",
                 survey->op, depth, (long long)contents->shape[depth], length);
    return -1;
  }
  if (depth == TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError,
                 "%s: the sequences nest deeper than the limit of %d axes, or contain themselves",
                 survey->op, TP_MAX_RANK);
    return -1;
  }
  TpView view;
  contents->shape[contents->rank++] = length;
  if (tp_view_init(&view, survey->op, contents->rank, contents->shape) == 0) return 0;
  PyErr_Format(PyExc_ValueError,
               "%s: the sequences hold more than the limit of %d elements, or contain themselves",
               survey->op, TP_MAX_ELEMENTS);
  return -1;
}

static int refuse_ragged(const char *op, const TpView *first, const TpView *other) {
  PyErr_Format(PyExc_ValueError, "%s: the nested sequences are ragged: items have shapes %s and %s",
               op, tp_view_text(first).text, tp_view_text(other).text);
  return -1;
}

static int check_array_shape(Survey *survey, int depth, int rank, const int64_t *shape) {
  TpView view;
  /* An array that is too large by itself is refused as an array. */
  if (tp_view_init(&view, survey->op, rank, shape) < 0) return tp_raise_status();
  if (depth + rank > TP_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s: the result would have more axes than the limit of %d",
                 survey->op, TP_MAX_RANK);
    return -1;
  }
  const Contents *contents = survey->contents;
  TpView earlier;
  if (contents->rank > depth &&
      tp_view_init(&earlier, survey->op, contents->rank - depth, contents->shape + depth) == 0 &&
      earlier.rank == rank && !tp_view_same_shape(&earlier, &view))
    return refuse_ragged(survey->op, &earlier, &view);
  for (int axis = 0; axis < rank; axis++)
    if (check_length(survey, depth + axis, shape[axis]) < 0) return -1;
  return 0;
}

/* An object that cannot tell its size is left for NumPy to convert or refuse. */
static int ignore_error(void) {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
  PyErr_Clear();
  return 0;
}

/* Returns the rank, or -1 if the object declares no shape. An exception may then be set. */
static int declared_shape(PyObject *object, int64_t shape[NPY_MAXDIMS]) {
  PyObject *lengths = PyObject_GetAttrString(object, "shape");
  bool is_shape = lengths && PyTuple_Check(lengths) && PyTuple_GET_SIZE(lengths) <= NPY_MAXDIMS;
  int rank = is_shape ? (int)PyTuple_GET_SIZE(lengths) : -1;
  for (int axis = 0; axis < rank; axis++) {
    shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(lengths, axis));
    if (shape[axis] < 0) rank = -1;
  }
  Py_XDECREF(lengths);
  return rank;
}

static int survey_object(Survey *survey, PyObject *object, int depth);

/* Another library's array has a shape. Of any other sequence, the first item stands for all. */
static int survey_foreign(Survey *survey, PyObject *object, int depth) {
  int64_t shape[NPY_MAXDIMS];
  int rank = declared_shape(object, shape);
  if (rank >= 0) return check_array_shape(survey, depth, rank, shape);
  if (ignore_error() < 0) return -1;
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object) ||
      PyObject_HasAttrString(object, "__array__"))
    return 0;
  Py_ssize_t length = PySequence_Size(object);
  if (length >= 0 && check_length(survey, depth, length) < 0) return -1;
  PyObject *first = length > 0 ? PySequence_GetItem(object, 0) : NULL;
  if (!first) return ignore_error();
  Contents *contents = survey->contents, inner = *contents;
  int status = survey_object(&(Survey){survey->op, &inner}, first, depth + 1);
  Py_DECREF(first);
  /* The items of a buffer are narrower than the Python numbers that it gives. */
  if (!PyObject_CheckBuffer(object)) contents->dtypes = inner.dtypes;
  contents->rank = inner.rank;
  memcpy(contents->shape, inner.shape, sizeof inner.shape);
  return status;
}

static int survey_leaf(Survey *survey, PyObject *leaf, int depth) {
  if (note_leaf(survey->op, leaf, survey->contents) < 0) return -1;
  if (tp_scalar_kind(leaf)) return 0;
  bool is_tensor = tp_is_tensor(leaf);
  if (!is_tensor && !PyArray_Check(leaf)) return survey_foreign(survey, leaf, depth);
  int64_t shape[NPY_MAXDIMS];
  int rank = is_tensor ? ((TensorObject *)leaf)->view.rank : PyArray_NDIM((PyArrayObject *)leaf);
  for (int axis = 0; axis < rank; axis++)
    shape[axis] = is_tensor ? ((TensorObject *)leaf)->view.shape[axis]
                            : PyArray_DIM((PyArrayObject *)leaf, axis);
  return check_array_shape(survey, depth, rank, shape);
}

static int survey_range(Survey *survey, PyObject *range, int depth) {
  Py_ssize_t length = PyObject_Size(range);
  /* Its length overflowed. */
  if (length < 0) PyErr_Clear();
  if (check_length(survey, depth, length < 0 ? PY_SSIZE_T_MAX : length) < 0) return -1;
  survey->contents->kinds |= TP_KIND_SIGNED;
  note_dtype(survey->contents, TP_INT64);
  return 0;
}

static int survey_object(Survey *survey, PyObject *object, int depth) {
  if (!tp_is_nest(object) && !PyRange_Check(object)) return survey_leaf(survey, object, depth);
  Contents *contents = survey->contents;
  if (depth >= contents->nest_rank) contents->nest_rank = depth + 1;
  if (PyRange_Check(object)) return survey_range(survey, object, depth);
  Py_ssize_t length = PySequence_Fast_GET_SIZE(object);
  int status = check_length(survey, depth, length);
  PyObject *previous = NULL;
  for (Py_ssize_t i = 0; i < length && status == 0; i++) {
    PyObject *item = item_of(object, i);
    if (!item || (++survey->visits % ITEMS_BETWEEN_SIGNALS == 0 && PyErr_CheckSignals() < 0)) {
      status = -1;
    } else if (PyFloat_CheckExact(item)) {
      note_python_scalar(contents, item, TP_KIND_FLOAT);
    } else if (PyLong_CheckExact(item)) {
      note_python_scalar(contents, item, TP_KIND_SIGNED);
    } else if (item != previous) { /* `[row] * n` takes one walk of the row */
      status = survey_object(survey, item, depth + 1);
    }
    Py_XSETREF(previous, item);
  }
  Py_XDECREF(previous);
  return status;
}

int tp_survey(const char *op, PyObject *object, Contents *contents) {
  memset(contents, 0, offsetof(Contents, shape));
  return survey_object(&(Survey){op, contents}, object, 0);
}

static int64_t product_of(const int64_t *lengths, int count) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) product *= lengths[i];
  return product;
}

int64_t tp_contents_count(const Contents *contents) {
  return product_of(contents->shape, contents->rank);
}

PyArray_Descr *tp_contents_descr(const Contents *contents) {
  PyArray_Descr *descr = (PyArray_Descr *)Py_NewRef(tp_dtype_descr(TP_BOOL));
  /* From the widest down, since NumPy's promotion of small integers and floats depends on order. */
  for (int dtype = TP_DTYPE_COUNT - 1; descr && dtype >= 0; dtype--)
    if (contents->dtypes >> dtype & 1)
      Py_SETREF(descr, PyArray_PromoteTypes(descr, tp_dtype_descr((TpDType)dtype)));
  return descr;
}

static PyObject *whole_array(PyObject *object, PyArray_Descr *descr) {
  return PyArray_FromAny(object, (PyArray_Descr *)Py_XNewRef(descr), 0, 0,
                         descr ? NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_FORCECAST : 0, NULL);
}

/* `shape` has the lengths of the `rank` levels of sequences, from this one down. */
static PyObject *array_by_parts(PyObject *nest, const int64_t *shape, int rank,
                                PyArray_Descr *descr) {
  if (product_of(shape, rank) <= ITEMS_BETWEEN_SIGNALS ||
      !(tp_is_nest(nest) || PyRange_Check(nest)))
    return whole_array(nest, descr);
  int64_t step = ITEMS_BETWEEN_SIGNALS / product_of(shape + 1, rank - 1);
  PyObject *parts = PyList_New(0);
  for (int64_t start = 0; parts && start < shape[0]; start += tp_max(step, 1)) {
    PyObject *part =
        step ? PySequence_GetSlice(nest, start, start + step) : PySequence_GetItem(nest, start);
    if (part && step) Py_SETREF(part, whole_array(part, descr));
    if (part && !step) Py_SETREF(part, array_by_parts(part, shape + 1, rank - 1, descr));
    if (part && !step) Py_SETREF(part, PyObject_GetItem(part, Py_None));
    if (!part || PyList_Append(parts, part) < 0 || PyErr_CheckSignals() < 0) Py_CLEAR(parts);
    Py_XDECREF(part);
  }
  if (parts) Py_SETREF(parts, PyArray_Concatenate(parts, 0));
  return parts;
}

PyObject *tp_nest_array(PyObject *object, const Contents *contents, PyArray_Descr *descr) {
  return array_by_parts(object, contents->shape, contents->nest_rank, descr);
}

PyArray_Descr *tp_nest_descr(PyObject *nest) {
  if (tp_is_tensor(nest))
    return (PyArray_Descr *)Py_NewRef(tp_dtype_descr(((TensorObject *)nest)->dtype));
  if (!tp_is_nest(nest)) return PyArray_DescrFromObject(nest, NULL);
  if (PyErr_CheckSignals() < 0 || Py_EnterRecursiveCall(" in nested sequences")) return NULL;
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
    if (!tp_view_same_shape(&first, &other)) return refuse_ragged(op, &first, &other);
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
