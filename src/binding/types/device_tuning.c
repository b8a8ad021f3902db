#include "binding/types/device_tuning.h"

#include <string.h>

#include "binding/base/callbacks.h"
#include "binding/types/device_choice.h"

/* A driver's strings may have been cut in the middle of a character. */
static PyObject *decode(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *key_of(const TpGpu *gpu) {
  const TpGpuInfo *info = tp_gpu_info(gpu);
  return Py_BuildValue("NNss", decode(info->adapter.name), decode(info->adapter.driver),
                       tp_level_names[info->adapter.level], tp_backend_names[info->backend]);
}

static int apply_choices(TpGpu *gpu, PyObject *values) {
  TpChoices choices;
  int fragment = 0, shared = 0, one_kernel = 0, large = 0;
  if (!PyArg_ParseTuple(values, "pppiiip:find_tuning", &fragment, &shared, &one_kernel,
                        &choices.layer_width, &choices.group_size, &choices.matmul_blocks, &large))
    return -1;
  choices.prefer_fragment = fragment;
  choices.shared_memory = shared;
  choices.reduces_in_one_kernel = one_kernel;
  choices.large_submissions = large;
  return TP_BLOCKING(tp_gpu_set_choices(gpu, choices));
}

int tp_apply_stored_tuning(TpGpu *gpu) {
  PyObject *key = key_of(gpu);
  PyObject *values = key ? PyObject_CallObject(tp_callbacks.find_tuning, key) : NULL;
  int status = !values ? -1 : values == Py_None ? 0 : apply_choices(gpu, values);
  Py_XDECREF(key);
  Py_XDECREF(values);
  return status;
}

static PyObject *boolean(bool value) { return value ? Py_True : Py_False; }

PyObject *tp_describe_tuning(const TpGpu *gpu) {
  TpChoices choices = tp_gpu_choices(gpu);
  return Py_BuildValue("N(OOOiiiO)", key_of(gpu), boolean(choices.prefer_fragment),
                       boolean(choices.shared_memory), boolean(choices.reduces_in_one_kernel),
                       choices.layer_width, choices.group_size, choices.matmul_blocks,
                       boolean(choices.large_submissions));
}
