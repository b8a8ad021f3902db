/* The extension module, tensorpy._core. Loading it starts no thread and opens no device. */
#define TP_IMPORTS_NUMPY
#include "binding/base/binding.h"
#include "binding/ops/slots.h"
#include "binding/types/tensor.h"

static int set_up_tensor(PyObject *module) {
  return tp_tensor_setup(module, (const PyType_Slot *[]){tp_operator_slots, tp_indexing_slots,
                                                         tp_conversion_slots, NULL});
}

static int (*const steps[])(PyObject *) = {
    /* base/ */
    tp_dtypes_setup, tp_callbacks_setup, tp_exiting_setup, tp_flags_setup, tp_counters_setup,
    /* types/ */
    tp_device_choice_setup, tp_device_setup, tp_export_setup, set_up_tensor, tp_readback_setup,
    tp_function_setup,
    /* dispatch/ */
    tp_numpy_path_setup, tp_abilities_setup, tp_apply_setup, tp_recording_setup,
    /* ops/ */
    tp_conversions_setup, tp_creation_setup, tp_custom_op_setup, tp_elementwise_setup,
    tp_factorise_setup, tp_fourier_setup, tp_gathering_setup, tp_image_setup, tp_manipulation_setup,
    tp_matmul_setup, tp_nn_setup, tp_numpy_types_setup, tp_reductions_setup, tp_scan_and_sort_setup,
    tp_sizes_setup, tp_strides_setup, tp_synchronize_setup,
    /* interop/ */
    tp_gl_setup, tp_external_setup, tp_cuda_setup,
    /* jit/ */
    tp_jit_setup, tp_guards_setup};

static int set_up_module(PyObject *module) {
  if (tp_binding.numpy) {
    PyErr_SetString(PyExc_ImportError, "tensorpy can be loaded only once in a process");
    return -1;
  }
  if (PyArray_ImportNumPyAPI() < 0) return -1;
  tp_binding.numpy = PyImport_ImportModule("numpy");
  if (!tp_binding.numpy) return -1;
  tp_binding.device_error = PyErr_NewExceptionWithDoc(
      "tensorpy.DeviceError", "A device could not be opened or used.", PyExc_RuntimeError, NULL);
  if (PyModule_AddObjectRef(module, "DeviceError", tp_binding.device_error) < 0) return -1;
  for (int i = 0; i < TP_COUNT_OF(steps); i++)
    if (steps[i](module) < 0) return -1;
  return 0;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, set_up_module}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "tensorpy._core",
    .m_doc = "The engine of tensorpy. Import its names from the tensorpy package.",
    .m_slots = slots,
};

// NOLINTNEXTLINE(misc-use-internal-linkage): the interpreter finds it by name.
PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
