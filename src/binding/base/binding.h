/* What every file of the binding shares: the Python and NumPy APIs, the module's state, errors and
 * waiting. The GIL serialises calls into the graph. */
#ifndef TP_BINDING_BASE_BINDING_H
#define TP_BINDING_BASE_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tp_numpy_api
#ifndef TP_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "graph/graph.h"

/* Like NumPy, the module loads once in a process, so its state is one struct. */
typedef struct {
  PyObject *numpy;
  PyObject *device_error, *device_lost_error;
  PyTypeObject *tensor_type, *readback_type, *signal_type, *flags_type, *counters_type;
  PyTypeObject *device_type, *adapter_type, *memory_type, *export_type;
  /* The classes of tensorpy.numpy, once it is imported. */
  PyTypeObject *array_type, *scalar_types[TP_DTYPE_COUNT];
  /* Context variables, so that each thread and each asyncio task has its own. */
  PyObject *current_flags, *current_device, *current_counters;
} Binding;

extern Binding tp_binding;

#define TP_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Raises the error that the engine recorded on this thread. */
void tp_raise_recorded(void);

static inline PyObject *tp_raise(void) {
  tp_raise_recorded();
  return NULL;
}

static inline int tp_raise_status(void) {
  tp_raise_recorded();
  return -1;
}

/* Raises `type` with this message, followed by that of the exception that is set. */
void tp_raise_over(PyObject *type, const char *format, ...);

/* Runs an engine function that blocks and returns a status, without the GIL, and raises its error.
 * Signal handlers may run meanwhile. */
#define TP_BLOCKING(engine_call) (tp_blocking_begin(), tp_blocking_end(engine_call))
void tp_blocking_begin(void);
int tp_blocking_end(int status);

/* Waits without the GIL, and lets signal handlers run. A negative timeout means none. */
int tp_wait(TpFuture *future, double timeout_seconds);
/* Like tp_wait() with no timeout, and releases the future, which is NULL if the engine could not
 * make it. */
int tp_wait_and_release(TpFuture *future);

/* Creates a type and adds it to the module. Returns a new reference. */
PyTypeObject *tp_add_type(PyObject *module, PyType_Spec *spec);
/* Frees an instance of such a type. */
void tp_free_instance(PyObject *self);

/* Each file adds its own types and functions. */
int tp_dtypes_setup(PyObject *module);
int tp_callbacks_setup(PyObject *module);
int tp_exiting_setup(PyObject *module);
int tp_flags_setup(PyObject *module);
int tp_counters_setup(PyObject *module);
int tp_device_choice_setup(PyObject *module);
int tp_device_setup(PyObject *module);
int tp_synchronize_setup(PyObject *module);
int tp_numpy_path_setup(PyObject *module);
int tp_abilities_setup(PyObject *module);
int tp_apply_setup(PyObject *module);
int tp_recording_setup(PyObject *module);
int tp_export_setup(PyObject *module);
int tp_conversions_setup(PyObject *module);
int tp_function_setup(PyObject *module);
int tp_numpy_types_setup(PyObject *module);
int tp_readback_setup(PyObject *module);
int tp_creation_setup(PyObject *module);
int tp_elementwise_setup(PyObject *module);
int tp_manipulation_setup(PyObject *module);
int tp_reductions_setup(PyObject *module);
int tp_matmul_setup(PyObject *module);
int tp_scan_and_sort_setup(PyObject *module);
int tp_factorise_setup(PyObject *module);
int tp_fourier_setup(PyObject *module);
int tp_nn_setup(PyObject *module);
int tp_gathering_setup(PyObject *module);
int tp_image_setup(PyObject *module);
int tp_sizes_setup(PyObject *module);
int tp_strides_setup(PyObject *module);
int tp_custom_op_setup(PyObject *module);
int tp_gl_setup(PyObject *module);
int tp_external_setup(PyObject *module);
int tp_cuda_setup(PyObject *module);
int tp_jit_setup(PyObject *module);
int tp_guards_setup(PyObject *module);

#endif
