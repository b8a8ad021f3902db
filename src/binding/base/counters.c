/* The engine's side of `tp.profile()`. */
#include "binding/base/flags.h"

typedef struct {
  PyObject ob_base;
  TpProfile *profile;
} CountersObject;

TpProfile *tp_profile_current(void) {
  PyObject *current = NULL;
  PyContextVar_Get(tp_binding.current_counters, NULL, &current);
  if (!current) return NULL;
  TpProfile *profile = ((CountersObject *)current)->profile;
  Py_DECREF(current);
  return profile;
}

static PyObject *counters_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  TpProfile *profile = tp_profile_create(tp_profile_current());
  if (!profile) return tp_raise();
  CountersObject *self = (CountersObject *)type->tp_alloc(type, 0);
  if (self)
    self->profile = profile;
  else
    tp_profile_release(profile);
  return (PyObject *)self;
}

static void counters_dealloc(CountersObject *self) {
  tp_profile_release(self->profile);
  tp_free_instance((PyObject *)self);
}

static PyObject *counters_totals(CountersObject *self, PyObject *unused) {
  npy_intp totals[TP_COUNTER_COUNT];
  for (TpCounter counter = 0; counter < TP_COUNTER_COUNT; counter++)
    totals[counter] = tp_profile_total(self->profile, counter);
  return PyArray_IntTupleFromIntp(TP_COUNTER_COUNT, totals);
}

static PyObject *counters_kernels(CountersObject *self, PyObject *unused) {
  PyObject *kernels = PyList_New(0);
  TpKernelTime kernel;
  for (size_t i = 0; kernels && tp_profile_get_kernel(self->profile, i, &kernel); i++) {
    PyObject *pair = Py_BuildValue("sd", kernel.name, kernel.ms);
    if (!pair || PyList_Append(kernels, pair) < 0) Py_CLEAR(kernels);
    Py_XDECREF(pair);
  }
  return kernels;
}

static PyMethodDef counters_methods[] = {
    {"totals", TP_METHOD(counters_totals), METH_NOARGS,
     "totals($self, /)\n--\n\nCompiles, host ops, uploaded bytes and downloaded bytes."},
    {"kernels", TP_METHOD(counters_kernels), METH_NOARGS,
     "kernels($self, /)\n--\n\nThe name and milliseconds of each kernel run."},
    {0},
};

static PyType_Slot counters_slots[] = {
    {Py_tp_new, counters_new},
    {Py_tp_dealloc, counters_dealloc},
    {Py_tp_methods, counters_methods},
    {Py_tp_doc, "Counts the engine's work, for itself and for the profiles open around it."},
    {0},
};

static PyType_Spec counters_spec = {"tensorpy._core.Counters", sizeof(CountersObject),
                                    .slots = counters_slots};

int tp_counters_setup(PyObject *module) {
  tp_binding.counters_type = tp_add_type(module, &counters_spec);
  if (!tp_binding.counters_type) return -1;
  tp_binding.current_counters = PyContextVar_New("tensorpy.counters", NULL);
  return PyModule_AddObjectRef(module, "current_counters", tp_binding.current_counters);
}
