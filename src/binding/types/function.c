/* Function, which wraps each public function that is written in Python. It keeps other threads'
 * writes from the arguments, chooses whose rules hold, and gives results of the matching kind. It
 * adds no Python frame, so tracebacks and warnings are those of the function. */
#include "binding/base/exiting.h"
#include "binding/base/flags.h"
#include "binding/types/replace.h"

#include <structmember.h>

/* As in tensorpy/_wrapping.py. */
typedef enum {
  RULES_OF_OPERANDS, /* NumPy's if an argument is of tensorpy.numpy, or the caller follows them */
  RULES_OF_NUMPY,
  RULES_OF_TENSORPY, /* whatever the arguments are, though the results are of their kind */
} Rules;

typedef struct {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject *function, *attributes, *weak_references;
  int rules;
  int gives_arrays; /* a 0-d result is an array, and no scalar */
  int is_method;
  /* A built-in function that does the same, for these counts of positional arguments and a set of
   * keywords. Or NULL. */
  PyObject *shortcut, *shortcut_keywords;
  int fewest_positional, most_positional;
} FunctionObject;

typedef struct {
  PyObject *const *arguments;
  Py_ssize_t count;
  bool gives_arrays;
} Conversion;

static PyObject *of_numpy(TensorObject *tensor, void *context) {
  const Conversion *conversion = context;
  TensorKind kind =
      tensor->view.rank > 0 || conversion->gives_arrays ? TP_NUMPY_ARRAY : TP_NUMPY_SCALAR;
  if (!tensor->cell || tensor->kind == kind || tensor->kind == TP_NUMPY_ARRAY)
    return Py_NewRef(tensor);
  TensorObject *result = (TensorObject *)tp_tensor_view_as(kind, NULL, tensor, &tensor->view);
  for (Py_ssize_t i = 0; result && i < conversion->count; i++) {
    TensorObject *argument = (TensorObject *)conversion->arguments[i];
    if (tp_kind_of(conversion->arguments[i]) == TP_NUMPY_ARRAY &&
        tp_tensor_live_cell(argument) == tp_tensor_live_cell(result))
      tp_tensor_set_base(result, argument);
  }
  return (PyObject *)result;
}

/* Any other object may have NumPy's protocols, which a built-in function would pass over. */
static bool is_plain(PyObject *object) {
  return tp_is_tensor(object) || PyArray_IsPythonNumber(object) || object == Py_None ||
         PyTuple_CheckExact(object) || PyList_CheckExact(object) || PyArray_CheckExact(object) ||
         PyArray_IsScalar(object, Generic);
}

static bool takes_shortcut(const FunctionObject *self, PyObject *const *args, Py_ssize_t positional,
                           PyObject *keywords) {
  if (!self->shortcut || positional < self->fewest_positional || positional > self->most_positional)
    return false;
  for (Py_ssize_t i = 0; self->rules == RULES_OF_NUMPY && i < positional; i++)
    if (!is_plain(args[i])) return false;
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
    PyObject *name = PyTuple_GET_ITEM(keywords, i), *value = args[positional + i];
    if (PySet_Contains(self->shortcut_keywords, name) != 1) return false;
    /* A built-in function stores only in a tensor. */
    if (!tp_is_tensor(value) && value != Py_None &&
        PyUnicode_CompareWithASCIIString(name, "out") == 0)
      return false;
  }
  return true;
}

static PyObject *wrapper_call(PyObject *object, PyObject *const *args, size_t flagged_count,
                              PyObject *keywords) {
  const FunctionObject *self = (FunctionObject *)object;
  Py_ssize_t positional = PyVectorcall_NARGS(flagged_count);
  Py_ssize_t count = positional + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
  Snapshot *snapshot = NULL;
  if (!takes_shortcut(self, args, positional, keywords)) {
    snapshot = tp_restore_numpy_modules() == 0 ? tp_snapshot_take(args, count) : NULL;
    if (!snapshot) return NULL;
  }
  bool gives_numpy = self->rules == RULES_OF_NUMPY || (snapshot && snapshot->has_numpy);
  for (Py_ssize_t i = 0; !snapshot && !gives_numpy && i < count; i++)
    gives_numpy = tp_kind_of(args[i]) != TP_PLAIN_TENSOR;
  if (!snapshot && !gives_numpy && self->rules == RULES_OF_OPERANDS)
    return PyObject_Vectorcall(self->shortcut, args, (size_t)positional, keywords);

  bool was_inside = tp_inside_numpy_function;
  tp_inside_numpy_function = self->rules != RULES_OF_TENSORPY && (gives_numpy || was_inside);
  PyObject *result =
      PyObject_Vectorcall(snapshot ? self->function : self->shortcut,
                          snapshot ? snapshot->arguments : args, (size_t)positional, keywords);
  tp_inside_numpy_function = was_inside;
  if (snapshot) result = tp_snapshot_end(snapshot, result);

  if (!result || !gives_numpy || was_inside) return result;
  bool is_of_scalar = self->is_method && count > 0 && tp_kind_of(args[0]) == TP_NUMPY_SCALAR;
  Conversion conversion = {args, count, self->gives_arrays && !is_of_scalar};
  Py_SETREF(result, tp_replace_tensors(result, of_numpy, &conversion));
  return result;
}

static PyObject *wrapper_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *names[] = {"", "rules", "gives_arrays", "is_method", "shortcut", NULL};
  FunctionObject given = {0};
  if (!PyArg_ParseTupleAndKeywords(
          args, keywords, "Oi|pp(OiiO!):Function", names, &given.function, &given.rules,
          &given.gives_arrays, &given.is_method, &given.shortcut, &given.fewest_positional,
          &given.most_positional, &PyFrozenSet_Type, &given.shortcut_keywords))
    return NULL;
  /* Before Python 3.12, a subclass does not inherit this. */
  if (type->tp_call == PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  FunctionObject *self = (FunctionObject *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  given.ob_base = self->ob_base;
  given.vectorcall = wrapper_call;
  *self = given;
  Py_INCREF(self->function);
  Py_XINCREF(self->shortcut);
  Py_XINCREF(self->shortcut_keywords);
  return (PyObject *)self;
}

static int wrapper_traverse(FunctionObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(self->function);
  Py_VISIT(self->shortcut);
  Py_VISIT(self->attributes);
  return 0;
}

static void wrapper_dealloc(FunctionObject *self) {
  PyObject_GC_UnTrack(self);
  if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
  Py_XDECREF(self->function);
  Py_XDECREF(self->shortcut);
  Py_XDECREF(self->shortcut_keywords);
  Py_XDECREF(self->attributes);
  tp_free_instance((PyObject *)self);
}

static PyObject *wrapper_bind(PyObject *self, PyObject *instance, PyObject *owner) {
  /* One with a shortcut stands for a built-in function, and those do not bind. */
  const FunctionObject *wrapper = (FunctionObject *)self;
  bool binds = instance && instance != Py_None && (wrapper->is_method || !wrapper->shortcut);
  return binds ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static PyObject *wrapper_repr(FunctionObject *self) { return PyObject_Repr(self->function); }

/* `inspect`, `help` and `mock` take the wrapper for the function that it wraps. */
static PyObject *wrapper_attribute(PyObject *self, PyObject *name) {
  PyObject *attribute = PyObject_GenericGetAttr(self, name);
  if (attribute || !PyErr_ExceptionMatches(PyExc_AttributeError)) return attribute;
  PyErr_Clear();
  return PyObject_GetAttr(((FunctionObject *)self)->function, name);
}

static PyObject *wrapper_class(PyObject *self, void *closure) {
  bool is_subclass = Py_TYPE(self)->tp_base != &PyBaseObject_Type;
  return Py_NewRef(Py_TYPE(is_subclass ? self : ((FunctionObject *)self)->function));
}

static PyObject *wrapper_reduce(PyObject *self, PyObject *unused) {
  return PyObject_GetAttrString(self, "__qualname__");
}

static PyMethodDef methods[] = {
    {"__reduce__", wrapper_reduce, METH_NOARGS, "__reduce__($self, /)\n--\n\nPickle by name."},
    {0},
};

static PyMemberDef offsets[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY},
    {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, attributes), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(FunctionObject, weak_references), READONLY},
    {0},
};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {"__class__", wrapper_class},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "A function as users call it: on its tensors as they are then, under one set of rules."},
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

int tp_function_setup(PyObject *module) {
  static PyType_Spec spec = {"tensorpy._core.Function", sizeof(FunctionObject),
                             .flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                                      Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
                             .slots = slots};
  PyTypeObject *type = tp_add_type(module, &spec);
  Py_XDECREF(type);
  return type ? 0 : -1;
}
