#include "binding/base/flags.h"

#include "binding/base/arguments.h"

typedef struct {
  PyObject ob_base;
  TpFlags flags;
} FlagsObject;

static TpFlags process_flags;

TpFlags tp_flags_current(void) {
  PyObject *current = NULL;
  PyContextVar_Get(tp_binding.current_flags, NULL, &current);
  if (!current) return process_flags;
  TpFlags flags = ((FlagsObject *)current)->flags;
  Py_DECREF(current);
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

int tp_flags_setup(PyObject *module) {
  process_flags.default_float = TP_FLOAT32;
  tp_binding.flags_type = tp_add_type(module, &flags_spec);
  if (!tp_binding.flags_type) return -1;
  tp_binding.current_flags = PyContextVar_New("tensorpy.flags", NULL);
  return PyModule_AddObjectRef(module, "current_flags", tp_binding.current_flags);
}
