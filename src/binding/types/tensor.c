#include "binding/types/tensor.h"

#include <structmember.h>

#include "binding/base/arguments.h"

enum { MAX_SLOTS = 64 };

static PyObject *create(DeviceObject *device, TpCell *cell, const TpView *view, bool read_only) {
  TensorObject *self = PyObject_New(TensorObject, tp_binding.tensor_type);
  if (!self) {
    tp_cell_release(cell);
    return NULL;
  }
  self->device = (DeviceObject *)Py_NewRef(device);
  self->cell = cell;
  self->dtype = cell->node->dtype;
  self->read_only = read_only;
  self->readback = self->exported = self->weak_references = NULL;
  self->ends_exported = false;
  self->view = *view;
  device->tensor_count++;
  return (PyObject *)self;
}

PyObject *tp_tensor_from_node(DeviceObject *device, TpNode *node, const TpView *view) {
  TpCell *cell = tp_cell_create(node);
  return cell ? create(device, cell, view, false) : tp_raise();
}

int tp_tensor_check(const char *op, const TensorObject *tensor) {
  if (tensor->cell) return 0;
  PyErr_Format(PyExc_ValueError, "%s: the tensor has been disposed", op);
  return -1;
}

int tp_tensor_check_writable(const char *op, const TensorObject *tensor) {
  if (!tensor->read_only) return tp_tensor_check(op, tensor);
  PyErr_Format(PyExc_ValueError, "%s: the tensor is read-only; write to a copy() of it", op);
  return -1;
}

PyObject *tp_tensor_view(const char *op, TensorObject *base, const TpView *view) {
  if (tp_tensor_check(op, base) < 0) return NULL;
  PyObject *result = create(base->device, tp_cell_retain(base->cell), view, base->read_only);
  if (result && !base->ends_exported)
    ((TensorObject *)result)->exported = Py_XNewRef(base->exported);
  return result;
}

static void let_go(TensorObject *self) {
  if (self->cell) self->device->tensor_count--;
  tp_cell_release(self->cell);
  self->cell = NULL;
  Py_CLEAR(self->readback);
  Py_CLEAR(self->exported);
}

static PyObject *tensor_dispose(TensorObject *self, PyObject *unused) {
  if (self->exported && self->ends_exported) tp_export_delete(self->exported);
  let_go(self);
  Py_RETURN_NONE;
}

static void tensor_dealloc(TensorObject *self) {
  if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
  let_go(self);
  Py_DECREF(self->device);
  tp_free_instance((PyObject *)self);
}

static PyObject *tensor_numpy(TensorObject *self, PyObject *unused) {
  PyObject *array = tp_tensor_data_sync(self, NULL);
  if (array) Py_SETREF(array, PyArray_NewCopy((PyArrayObject *)array, NPY_CORDER));
  return array;
}

static PyObject *tensor_array(TensorObject *self, PyObject *args, PyObject *keywords) {
  return tp_cached_array_protocol(tp_tensor_data_sync(self, NULL), args, keywords);
}

/* The one element, as a Python number. Nothing is read if there are more. */
static PyObject *only_element(TensorObject *self, PyObject *error, const char *what) {
  if (tp_view_count(&self->view) != 1)
    return PyErr_Format(error, "%s needs a tensor with one element, not shape %s", what,
                        tp_view_text(&self->view).text);
  PyObject *array = tp_tensor_data_sync(self, NULL);
  if (array) Py_SETREF(array, PyObject_CallMethod(array, "item", NULL));
  return array;
}

static PyObject *convert_element(TensorObject *self, PyTypeObject *type) {
  PyObject *element = only_element(self, PyExc_TypeError, type->tp_name);
  if (element) Py_SETREF(element, PyObject_CallOneArg((PyObject *)type, element));
  return element;
}

static PyObject *tensor_item_method(TensorObject *self, PyObject *index) {
  if (PyTuple_GET_SIZE(index) == 0) return only_element(self, PyExc_ValueError, "item");
  return PyObject_CallMethod((PyObject *)self, "_item_at", "O", index);
}

static PyObject *tensor_int(TensorObject *self) { return convert_element(self, &PyLong_Type); }
static PyObject *tensor_float(TensorObject *self) { return convert_element(self, &PyFloat_Type); }

static PyObject *tensor_complex(TensorObject *self, PyObject *unused) {
  return convert_element(self, &PyComplex_Type);
}

static PyObject *tensor_index(TensorObject *self) {
  if (self->view.rank == 0 && tp_dtype_is(self->dtype, TP_KINDS_INTEGER)) return tensor_int(self);
  return PyErr_Format(PyExc_TypeError, "only a 0-d integer tensor is an index, not %s of shape %s",
                      tp_dtype_name(self->dtype), tp_view_text(&self->view).text);
}

static int tensor_bool(TensorObject *self) {
  PyObject *element = only_element(self, PyExc_ValueError, "a truth value (try any() or all())");
  int truth = element ? PyObject_IsTrue(element) : -1;
  Py_XDECREF(element);
  return truth;
}

static Py_ssize_t tensor_length(TensorObject *self) {
  if (self->view.rank > 0) return self->view.shape[0];
  PyErr_SetString(PyExc_TypeError, "a 0-d tensor has no length and cannot be iterated over");
  return -1;
}

static PyObject *tensor_iterate(TensorObject *self) {
  return tensor_length(self) < 0 ? NULL : PySeqIter_New((PyObject *)self);
}

static PyObject *tensor_shape(TensorObject *self, void *unused) {
  return tp_shape_tuple(&self->view);
}

static PyObject *tensor_dtype(TensorObject *self, void *unused) {
  return Py_NewRef(tp_dtype_descr(self->dtype));
}

static PyObject *tensor_size(TensorObject *self, void *unused) {
  return PyLong_FromLong(tp_view_count(&self->view));
}

static PyObject *tensor_nbytes(TensorObject *self, void *unused) {
  return PyLong_FromLongLong((int64_t)tp_view_count(&self->view) * tp_dtype_size(self->dtype));
}

static PyObject *tensor_disposed(TensorObject *self, void *unused) {
  return PyBool_FromLong(!self->cell);
}

static PyGetSetDef properties[] = {
    {"shape", (getter)tensor_shape, NULL, "The length of each axis."},
    {"dtype", (getter)tensor_dtype, NULL, "The NumPy dtype of the elements."},
    {"size", (getter)tensor_size, NULL, "The number of elements."},
    {"nbytes", (getter)tensor_nbytes, NULL, "The bytes that the elements take when read."},
    {"disposed", (getter)tensor_disposed, NULL, "Whether dispose() has been called."},
    {"T", (getter)tp_tensor_transpose, NULL, "A view with the axes reversed."},
    {"mT", (getter)tp_tensor_matrix_transpose, NULL, "A view with the last two axes swapped."},
    {0},
};

static PyMemberDef members[] = {
    {"ndim", T_INT, offsetof(TensorObject, view.rank), READONLY, "The number of axes."},
    {"device", T_OBJECT_EX, offsetof(TensorObject, device), READONLY, "The tensor's Device."},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY},
    {0},
};

static PyMethodDef methods[] = {
    {"dataSync", TP_METHOD(tp_tensor_data_sync), METH_NOARGS,
     "dataSync($self, /)\n--\n\nWait for the values and return them as a read-only array, which "
     "is cached until the tensor is written."},
    {"data", TP_METHOD(tp_tensor_data), METH_NOARGS,
     "data($self, /)\n--\n\nStart reading the values as they are now, and return a Readback at "
     "once."},
    {"numpy", TP_METHOD(tensor_numpy), METH_NOARGS,
     "numpy($self, /)\n--\n\nReturn the values as a new, writable array."},
    {"item", TP_METHOD(tensor_item_method), METH_VARARGS,
     "item($self, /, *index)\n--\n\nReturn the one element, or that at an index, as a Python "
     "number."},
    {"dispose", TP_METHOD(tensor_dispose), METH_NOARGS,
     "dispose($self, /)\n--\n\nEnd this handle now. Its views and pending results survive."},
    {"__array__", TP_METHOD(tensor_array), METH_VARARGS | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\nThe array of dataSync(), for NumPy."},
    {"__complex__", TP_METHOD(tensor_complex), METH_NOARGS,
     "__complex__($self, /)\n--\n\nRead the one element as a complex number."},
    {0},
};

int tp_tensor_setup(PyObject *module) {
  PyType_Slot slots[MAX_SLOTS] = {
      {Py_tp_doc, "An array on a device. Make one with tensorpy.tensor()."},
      {Py_tp_dealloc, tensor_dealloc},
      {Py_tp_getset, properties},
      {Py_tp_members, members},
      {Py_tp_methods, methods},
      {Py_tp_hash, PyObject_HashNotImplemented},
      {Py_tp_iter, tensor_iterate},
      {Py_nb_bool, tensor_bool},
      {Py_nb_int, tensor_int},
      {Py_nb_float, tensor_float},
      {Py_nb_index, tensor_index},
      {Py_sq_length, tensor_length},
      {Py_sq_item, tp_tensor_item},
      {Py_mp_subscript, tp_tensor_subscript},
      {Py_mp_ass_subscript, tp_tensor_assign_subscript},
  };
  PyType_Slot *end = slots;
  while (end->slot) end++;
  for (const PyType_Slot *slot = tp_operator_slots; slot->slot; slot++) *end++ = *slot;
  /* The type is mutable, so that the package can add the methods that it composes. */
  PyType_Spec spec = {"tensorpy.Tensor", sizeof(TensorObject),
                      .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION, .slots = slots};
  tp_binding.tensor_type = tp_add_type(module, &spec);
  return tp_binding.tensor_type ? 0 : -1;
}
