#include "binding/base/flags.h"

#include "binding/base/arguments.h"

typedef struct {
  PyObject ob_base;
  TpFlags flags;
} FlagsObject;

static TpFlags process_flags;
_Thread_local bool tp_inside_numpy_function;

TpFlags tp_flags_current(void) {
  PyObject *current = NULL;
  PyContextVar_Get(tp_binding.current_flags, NULL, &current);
  TpFlags flags = current ? ((FlagsObject *)current)->flags : process_flags;
  Py_XDECREF(current);
  if (tp_inside_numpy_function) tp_flags_follow_numpy(&flags);
  return flags;
}

static PyObject *flags_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *names[] = {"cpu_forward_threshold",
                          "uniform_upload_size",
                          "default_float",
                          "host_fallback",
                          "min_limits",
                          "memory_limit",
                          "print_shaders",
                          "implicit_reads",
                          "emulated_doubles",
                          NULL};
  TpFlags flags = {0};
  PyObject *default_float = NULL;
  int fallback = 0, implicit_reads = 0, emulated_doubles = 0, min_limits = 0, print_shaders = 0;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "iiOipLpip", names, &flags.cpu_forward_threshold,
                                   &flags.uniform_upload_size, &default_float, &fallback,
                                   &min_limits, &flags.memory_limit, &print_shaders,
                                   &implicit_reads, &emulated_doubles) ||
      tp_parse_dtype("flags", default_float, TP_FLOAT32, &flags.default_float) < 0)
    return NULL;
  bool is_chosen = flags.default_float != TP_NO_DTYPE;
  flags.numpy_default_float = is_chosen ? flags.default_float : TP_FLOAT64;
  if (!is_chosen) flags.default_float = TP_FLOAT32;
  flags.host_fallback = fallback;
  flags.implicit_reads = implicit_reads;
  flags.emulated_doubles = emulated_doubles;
  flags.min_limits = min_limits;
  flags.print_shaders = print_shaders;
  FlagsObject *self = (FlagsObject *)type->tp_alloc(type, 0);
  if (self) self->flags = flags;
  return (PyObject *)self;
}

static PyObject *flags_make_default(FlagsObject *self, PyObject *unused) {
  process_flags = self->flags;
  Py_RETURN_NONE;
}

static PyMethodDef flags_methods[] = {
    {"make_default", TP_METHOD(flags_make_default), METH_NOARGS,
     "make_default($self, /)\n--\n\nApply these flags wherever no others are set."},
    {0},
};

static PyType_Slot flags_slots[] = {
    {Py_tp_new, flags_new},
    {Py_tp_methods, flags_methods},
    {Py_tp_doc, "A full set of flags, as the engine reads them."},
    {0},
};

static PyType_Spec flags_spec = {"tensorpy._core.Flags", sizeof(FlagsObject),
                                 .flags = Py_TPFLAGS_BASETYPE, .slots = flags_slots};

static PyObject *follows_numpy(PyObject *module, PyObject *unused) {
  return PyBool_FromLong(tp_inside_numpy_function);
}

static PyObject *follow_numpy(PyObject *module, PyObject *follows) {
  tp_inside_numpy_function = follows == Py_True;
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"follows_numpy", follows_numpy, METH_NOARGS,
     "follows_numpy()\n--\n\nWhether the function that is running follows NumPy's rules."},
    {"follow_numpy", follow_numpy, METH_O,
     "follow_numpy(follows, /)\n--\n\nSet that for this thread. The caller sets it back."},
    {0},
};

int tp_flags_setup(PyObject *module) {
  if (PyModule_AddFunctions(module, functions) < 0) return -1;
  process_flags.default_float = TP_FLOAT32;
  tp_binding.flags_type = tp_add_type(module, &flags_spec);
  if (!tp_binding.flags_type) return -1;
  tp_binding.current_flags = PyContextVar_New("tensorpy.flags", NULL);
  return PyModule_AddObjectRef(module, "current_flags", tp_binding.current_flags);
}
