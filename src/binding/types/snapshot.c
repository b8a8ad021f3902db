/* AsOfCall, which wraps a function so that other threads' writes do not reach its arguments. It
 * adds no Python frame, so tracebacks and warnings are those of the function. */
#include "binding/types/snapshot.h"

#include <structmember.h>

#include "binding/base/exiting.h"
#include "binding/types/tensor.h"

enum {
  /* Of one argument. Lists that repeat or contain themselves can hold billions. */
  MAX_ITEMS_SEARCHED = 1 << 20,
  /* NumPy's protocols put the caller's lists in a tuple or a dict. */
  MAX_DEPTH = TP_MAX_RANK + 1,
};

static TensorObject *member_at(TpLink *link) {
  return TP_CONTAINER_OF(link, TensorObject, snapshot.link);
}

static void join(SnapshotPart *part, TpLink *members, TpCell *live_cell) {
  part->members = members;
  part->live_cell = live_cell;
  tp_list_append(members, &part->link);
}

void tp_snapshot_share(const SnapshotPart *base, SnapshotPart *view) {
  if (base->live_cell) join(view, base->members, tp_cell_retain(base->live_cell));
}

static void return_to_live_cell(TensorObject *tensor) {
  TpCell *own = tensor->cell;
  if (!tensor->snapshot.live_cell) return;
  tensor->cell = tensor->snapshot.live_cell;
  tensor->snapshot.live_cell = NULL;
  tp_cell_release(own);
}

/* With no member left on the old node, the write can happen in place. */
void tp_snapshot_end_for_write(const SnapshotPart *part) {
  const TpCell *written = part->live_cell;
  if (!written) return;
  for (TpLink *link = part->members->next; link != part->members; link = link->next)
    if (member_at(link)->snapshot.live_cell == written) return_to_live_cell(member_at(link));
}

void tp_snapshot_leave(SnapshotPart *part) {
  tp_cell_release(part->live_cell);
  part->live_cell = NULL;
  /* A stand-in stays listed, because the call holds it. */
  if (!part->members || part->argument) return;
  tp_list_remove(&part->link);
  part->members = NULL;
}

/* Taking a snapshot */

static void share_cached_read(const TensorObject *from, TensorObject *to) {
  if (!from->readback || !to->cell || from->readback_version != to->cell->version) return;
  to->readback_version = from->readback_version;
  Py_XSETREF(to->readback, Py_NewRef(from->readback));
}

static PyObject *stand_in_for(TensorObject *argument, TpLink *members) {
  if (!argument->cell || argument->snapshot.live_cell) return Py_NewRef(argument);
  if (argument->snapshot.stand_in) return Py_NewRef(argument->snapshot.stand_in);
  TpCell *own = tp_cell_create(tp_node_retain(argument->cell->node));
  if (!own) return tp_raise();
  TensorObject *stand_in = (TensorObject *)tp_tensor_view("call", argument, &argument->view);
  if (!stand_in) {
    tp_cell_release(own);
    return NULL;
  }
  own->version = argument->cell->version;
  join(&stand_in->snapshot, members, stand_in->cell);
  stand_in->cell = own;
  stand_in->snapshot.argument = Py_NewRef(argument);
  share_cached_read(argument, stand_in);
  argument->snapshot.stand_in = (PyObject *)stand_in;
  return Py_NewRef(stand_in);
}

static PyObject *argument_of(TensorObject *tensor, TpLink *members) {
  bool stands_in = tensor->snapshot.members == members && tensor->snapshot.argument;
  return Py_NewRef(stands_in ? tensor->snapshot.argument : (PyObject *)tensor);
}

typedef struct {
  PyObject *(*replace)(TensorObject *, TpLink *members);
  TpLink *members;
  int items_left;
} Search;

static PyObject *replaced(Search *search, PyObject *object, int depth);

static PyObject *replaced_in_sequence(Search *search, PyObject *sequence, int depth) {
  PyObject *copy = NULL;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence) && search->items_left > 0; i++) {
    PyObject *item = PySequence_Fast_GET_ITEM(sequence, i);
    PyObject *other = replaced(search, item, depth);
    if (other == item) {
      Py_DECREF(other);
      continue;
    }
    if (other && !copy) copy = PySequence_List(sequence);
    if (!other || !copy) {
      Py_XDECREF(other);
      Py_XDECREF(copy);
      return NULL;
    }
    PyList_SetItem(copy, i, other);
  }
  if (!copy) return Py_NewRef(sequence);
  if (PyTuple_CheckExact(sequence)) Py_SETREF(copy, PyList_AsTuple(copy));
  return copy;
}

static PyObject *replaced_in_dict(Search *search, PyObject *dict, int depth) {
  PyObject *result = Py_NewRef(dict), *key = NULL, *item = NULL;
  Py_ssize_t place = 0;
  while (result && search->items_left > 0 && PyDict_Next(dict, &place, &key, &item)) {
    /* Only keywords: any other key could run Python code when it is hashed. */
    if (!PyUnicode_CheckExact(key)) break;
    PyObject *other = replaced(search, item, depth);
    if (other && other != item && result == dict) Py_SETREF(result, PyDict_Copy(dict));
    if (!other || (result && other != item && PyDict_SetItem(result, key, other) < 0))
      Py_CLEAR(result);
    Py_XDECREF(other);
  }
  return result;
}

/* The object with its tensors replaced, through lists, tuples and dicts. Those that change are
 * copied. */
static PyObject *replaced(Search *search, PyObject *object, int depth) {
  search->items_left = depth > MAX_DEPTH ? 0 : search->items_left - 1;
  if (tp_is_tensor(object)) return search->replace((TensorObject *)object, search->members);
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
    return replaced_in_sequence(search, object, depth + 1);
  return PyDict_CheckExact(object) ? replaced_in_dict(search, object, depth + 1)
                                   : Py_NewRef(object);
}

/* Returns how many it replaced: fewer than `count` on failure. */
static Py_ssize_t replace_each(Search search, PyObject *const *objects, Py_ssize_t count,
                               PyObject **results) {
  /* A collection would run Python code, and with it other threads. */
  bool collects = PyGC_Disable();
  Py_ssize_t done = 0;
  for (; done < count; done++) {
    search.items_left = MAX_ITEMS_SEARCHED;
    results[done] = replaced(&search, objects[done], 0);
    if (!results[done]) break;
  }
  if (collects) PyGC_Enable();
  return done;
}

static void end_snapshot(TpLink *members) {
  while (!tp_list_is_empty(members)) {
    TensorObject *member = member_at(tp_list_take_first(members));
    PyObject *argument = member->snapshot.argument;
    return_to_live_cell(member);
    member->snapshot = (SnapshotPart){0};
    if (!argument) continue;
    share_cached_read(member, (TensorObject *)argument);
    Py_DECREF(member);
    Py_DECREF(argument);
  }
}

static PyObject *call_on_snapshot(PyObject *function, PyObject *const *args, Py_ssize_t positional,
                                  PyObject *keywords, TpLink *members, PyObject **stand_ins) {
  Py_ssize_t count = positional + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
  tp_list_init(members);
  Py_ssize_t made = replace_each((Search){stand_in_for, members}, args, count, stand_ins);
  for (TpLink *link = members->next; link != members; link = link->next)
    ((TensorObject *)member_at(link)->snapshot.argument)->snapshot.stand_in = NULL;
  PyObject *returned =
      made == count ? PyObject_Vectorcall(function, stand_ins, (size_t)positional, keywords) : NULL;
  PyObject *result = NULL;
  if (returned) replace_each((Search){argument_of, members}, &returned, 1, &result);
  Py_XDECREF(returned);
  for (Py_ssize_t i = 0; i < made; i++) Py_DECREF(stand_ins[i]);
  end_snapshot(members);
  return result;
}

/* The type */

typedef struct {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject *function, *attributes, *weak_references;
} AsOfCallObject;

static PyObject *wrapper_call(PyObject *self, PyObject *const *args, size_t flagged_count,
                              PyObject *keywords) {
  if (tp_restore_numpy_modules() < 0) return NULL;
  Py_ssize_t positional = PyVectorcall_NARGS(flagged_count);
  size_t count = (size_t)(positional + (keywords ? PyTuple_GET_SIZE(keywords) : 0));
  /* Not on the stack, which a fork or the exit can take from a thread while its tensors live. */
  TpLink *members = PyMem_Malloc(sizeof *members + count * sizeof(PyObject *));
  if (!members) return PyErr_NoMemory();
  PyObject *result = call_on_snapshot(((AsOfCallObject *)self)->function, args, positional,
                                      keywords, members, (PyObject **)(members + 1));
  PyMem_Free(members);
  return result;
}

static PyObject *wrapper_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  PyObject *function = NULL;
  if (!PyArg_ParseTuple(args, "O:AsOfCall", &function)) return NULL;
  AsOfCallObject *self = (AsOfCallObject *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  self->vectorcall = wrapper_call;
  self->function = Py_NewRef(function);
  return (PyObject *)self;
}

static int wrapper_traverse(AsOfCallObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(self->function);
  Py_VISIT(self->attributes);
  return 0;
}

static void wrapper_dealloc(AsOfCallObject *self) {
  PyObject_GC_UnTrack(self);
  if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
  Py_XDECREF(self->function);
  Py_XDECREF(self->attributes);
  tp_free_instance((PyObject *)self);
}

static PyObject *wrapper_bind(PyObject *self, PyObject *instance, PyObject *owner) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static PyObject *wrapper_repr(AsOfCallObject *self) { return PyObject_Repr(self->function); }

/* `inspect`, `help` and `mock` take the wrapper for the function that it wraps. */
static PyObject *wrapper_attribute(PyObject *self, PyObject *name) {
  PyObject *attribute = PyObject_GenericGetAttr(self, name);
  if (attribute || !PyErr_ExceptionMatches(PyExc_AttributeError)) return attribute;
  PyErr_Clear();
  return PyObject_GetAttr(((AsOfCallObject *)self)->function, name);
}

static PyObject *wrapper_class(PyObject *self, void *closure) {
  return Py_NewRef(Py_TYPE(((AsOfCallObject *)self)->function));
}

static PyObject *wrapper_reduce(PyObject *self, PyObject *unused) {
  return PyObject_GetAttrString(self, "__qualname__");
}

static PyMethodDef methods[] = {
    {"__reduce__", wrapper_reduce, METH_NOARGS, "__reduce__($self, /)\n--\n\nPickle by name."},
    {0},
};

static PyMemberDef offsets[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(AsOfCallObject, vectorcall), READONLY},
    {"__dictoffset__", T_PYSSIZET, offsetof(AsOfCallObject, attributes), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(AsOfCallObject, weak_references), READONLY},
    {0},
};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {"__class__", wrapper_class},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A function that takes its tensors as they are when it is called."},
    {Py_tp_new, wrapper_new},
    {Py_tp_traverse, wrapper_traverse},
    {Py_tp_dealloc, wrapper_dealloc},
    {Py_tp_call, PyVectorcall_Call},
    {Py_tp_descr_get, wrapper_bind},
    {Py_tp_repr, wrapper_repr},
    {Py_tp_getattro, wrapper_attribute},
    {Py_tp_methods, methods},
    {Py_tp_members, offsets},
    {Py_tp_getset, properties},
    {0},
};

int tp_snapshot_setup(PyObject *module) {
  static PyType_Spec spec = {"tensorpy._core.AsOfCall", sizeof(AsOfCallObject),
                             .flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                                      Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE,
                             .slots = slots};
  PyTypeObject *type = tp_add_type(module, &spec);
  Py_XDECREF(type);
  return type ? 0 : -1;
}
