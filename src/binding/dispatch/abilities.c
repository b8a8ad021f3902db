#include "binding/dispatch/abilities.h"

#define BY_EMULATION " except by slow emulation, which the flag emulated_doubles allows"
#define AVOIDING_DOUBLES "tensorpy.set_flags(default_float=\"float32\") makes float32 the default"

static bool is_double(TpDType dtype) { return tp_dtype_real(dtype) == TP_FLOAT64; }

static Obstacle doubles_obstacle(const Call *call, TpDType dtype) {
  if (!is_double(dtype)) return (Obstacle){NO_OBSTACLE};
  const char *what = dtype == TP_FLOAT64 ? "compute in float64" : "compute in complex128";
  bool is_default = call->flags.numpy_rules && call->flags.default_float == TP_FLOAT64;
  switch (tp_gpu_doubles(call->device->graph.gpu)) {
  case TP_DOUBLES_UNKNOWN: return (Obstacle){DOUBLES_UNKNOWN};
  case TP_DOUBLES_ABSENT:
    return (Obstacle){DEVICE_LACKS, what, is_default ? " (" AVOIDING_DOUBLES ")" : NULL};
  case TP_DOUBLES_EMULATED:
    return (Obstacle){call->flags.emulated_doubles ? NO_OBSTACLE : DEVICE_LACKS, what,
                      is_default ? BY_EMULATION " (" AVOIDING_DOUBLES ")" : BY_EMULATION};
  default: return (Obstacle){NO_OBSTACLE};
  }
}

static Obstacle dtype_obstacle(const Call *call, TpDType dtype) {
  if (tp_gpu_info(call->device->graph.gpu)->misrounds_floats &&
      tp_dtype_real(tp_dtypes[dtype].arithmetic) == TP_FLOAT32)
    return (Obstacle){DEVICE_LACKS, "round float32 to nearest"};
  return doubles_obstacle(call, dtype);
}

static Obstacle cast_obstacle(const Call *call, TpDType from, TpDType to) {
  if (from == to) return (Obstacle){NO_OBSTACLE};
  return dtype_obstacle(call, is_double(from) ? from : to);
}

bool tp_can_cast(const Call *call, TpDType from, TpDType to) {
  return !call->device->graph.gpu || cast_obstacle(call, from, to).kind == NO_OBSTACLE;
}

static bool has_row_kernel(const Call *call, const TpValue *rows) {
  return tp_value_dtype(rows) == TP_FLOAT32 && rows->view.rank > 0 &&
         dtype_obstacle(call, TP_FLOAT32).kind == NO_OBSTACLE &&
         tp_gpu_normalises(call->device->graph.gpu, rows->view.shape[rows->view.rank - 1]);
}

static bool can_attend(const Call *call, const TpValue *rows) {
  const TpView *view = &rows->view;
  return tp_value_dtype(rows) == TP_FLOAT32 && view->rank > 1 &&
         dtype_obstacle(call, TP_FLOAT32).kind == NO_OBSTACLE &&
         tp_gpu_attends(call->device->graph.gpu, view->shape[view->rank - 2],
                        view->shape[view->rank - 1]);
}

static bool can_select(const Call *call, const TpValue *rows) {
  const TpView *view = &rows->view;
  return !tp_dtype_is(tp_value_dtype(rows), TP_KIND_COMPLEX) && tp_view_count(view) > 1 &&
         tp_gpu_selects(call->device->graph.gpu, tp_view_count(view),
                        view->shape[view->rank - 1]) &&
         /* It is widened to float32. */
         (tp_value_dtype(rows) != TP_FLOAT16 || tp_can_cast(call, TP_FLOAT16, TP_FLOAT32));
}

static Obstacle unmet_need(const Call *call, const Application *application) {
  TpDType dtype = application->signature.operands;
  switch (tp_primitives[application->primitive].needs) {
  case TP_NEEDS_ARITHMETIC:
    if (!tp_gpu_has_function(application->op, dtype))
      return (Obstacle){TENSORPY_LACKS, tp_dtype_name(dtype)};
    return dtype_obstacle(call, dtype);
  case TP_NEEDS_DTYPES:
    return doubles_obstacle(call, is_double(dtype) ? dtype : application->signature.result);
  case TP_NEEDS_ROUNDING: return dtype_obstacle(call, dtype);
  case TP_NEEDS_SCATTERED_STORES:
    return (Obstacle){tp_gpu_info(call->device->graph.gpu)->has_scattered_stores ? NO_OBSTACLE
                                                                                 : DEVICE_LACKS,
                      "use atomics"};
  case TP_NEEDS_ROW_KERNEL:
    return (Obstacle){has_row_kernel(call, application->operands) ? NO_OBSTACLE : DEVICE_LACKS,
                      "do such rows in one kernel"};
  case TP_NEEDS_ATTENTION:
    return (Obstacle){can_attend(call, application->operands) ? NO_OBSTACLE : DEVICE_LACKS,
                      "attend to such rows in one kernel"};
  case TP_NEEDS_WORKGROUPS:
    if (tp_gpu_info(call->device->graph.gpu)->adapter.level == TP_LEVEL_ES30)
      return (Obstacle){DEVICE_LACKS, "run compute shaders"};
    return dtype_obstacle(call, dtype);
  case TP_NEEDS_SELECTION:
    return (Obstacle){can_select(call, application->operands) ? NO_OBSTACLE : DEVICE_LACKS,
                      "select from such rows"};
  default: return (Obstacle){NO_OBSTACLE};
  }
}

static Obstacle find_obstacle(const Call *call, const Application *application) {
  if (!call->device->graph.gpu) return (Obstacle){DEVICE_LACKS, "run GLSL"};
  Obstacle obstacle = unmet_need(call, application);
  for (int i = 0; i < application->operand_count && obstacle.kind == NO_OBSTACLE; i++)
    obstacle = cast_obstacle(call, tp_value_dtype(&application->operands[i]),
                             tp_operand_dtype(application, i));
  return obstacle;
}

static int measure_doubles(TpGpu *gpu) {
  return tp_gpu_doubles(gpu) == TP_DOUBLES_UNKNOWN ? TP_BLOCKING(tp_gpu_measure_doubles(gpu)) : 0;
}

int tp_find_obstacle(const Call *call, const Application *application, Obstacle *obstacle) {
  *obstacle = find_obstacle(call, application);
  if (obstacle->kind != DOUBLES_UNKNOWN) return 0;
  if (measure_doubles(call->device->graph.gpu) < 0) return -1;
  *obstacle = find_obstacle(call, application);
  return 0;
}

/* For the package */

static PyObject *has_doubles(PyObject *module, PyObject *args) {
  DeviceObject *device = NULL;
  if (!PyArg_ParseTuple(args, "O!:has_doubles", tp_binding.device_type, &device) ||
      (device->graph.gpu && measure_doubles(device->graph.gpu) < 0))
    return NULL;
  return PyBool_FromLong(
      tp_can_cast(&(Call){.device = device, .flags = tp_flags_current()}, TP_FLOAT64, TP_FLOAT32));
}

static PyObject *arithmetic(PyObject *module, PyObject *args) {
  static const char *const doubles[] = {[TP_DOUBLES_ABSENT] = "absent",
                                        [TP_DOUBLES_EMULATED] = "emulated",
                                        [TP_DOUBLES_NATIVE] = "native"};
  DeviceObject *device = NULL;
  if (!PyArg_ParseTuple(args, "O!:arithmetic", tp_binding.device_type, &device)) return NULL;
  TpGpu *gpu = device->graph.gpu;
  if (!gpu) return PyErr_Format(PyExc_ValueError, "arithmetic: the cpu backend has no driver");
  if (measure_doubles(gpu) < 0) return NULL;
  TpArithmetic found = tp_gpu_arithmetic(gpu);
  return Py_BuildValue("{ss si si si si si}", "doubles", doubles[tp_gpu_doubles(gpu)],
                       "fuses_floats", found.fuses_floats, "divides_floats", found.divides_floats,
                       "fuses_doubles", found.fuses_doubles, "divides_doubles",
                       found.divides_doubles, "misrounds_floats",
                       tp_gpu_info(gpu)->misrounds_floats);
}

static PyMethodDef functions[] = {
    {"has_doubles", has_doubles, METH_VARARGS,
     "has_doubles(device, /)\n--\n\nWhether the device computes in float64, under the present "
     "flags."},
    {"arithmetic", arithmetic, METH_VARARGS,
     "arithmetic(device, /)\n--\n\nWhat the probes have found of the driver's own operators."},
    {0},
};

int tp_abilities_setup(PyObject *module) { return PyModule_AddFunctions(module, functions); }
