#include "binding/base/binding.h"

#include <string.h>

#include "core/interrupt.h"

Binding tp_binding;

void tp_raise_recorded(void) {
  PyObject *const types[] = {
      [TP_ERROR_VALUE] = PyExc_ValueError,         [TP_ERROR_TYPE] = PyExc_TypeError,
      [TP_ERROR_INDEX] = PyExc_IndexError,         [TP_ERROR_MEMORY] = PyExc_MemoryError,
      [TP_ERROR_DEVICE] = tp_binding.device_error, [TP_ERROR_LOST] = tp_binding.device_lost_error};
  /* The signal's handler has raised. */
  if (tp_error_kind() == TP_ERROR_INTERRUPTED) return;
  tp_error_mark_reported();
  PyErr_Format(types[tp_error_kind()], "%s", tp_error_message());
}

void tp_raise_over(PyObject *type, const char *format, ...) {
  PyObject *old_type = NULL, *old_value = NULL, *old_traceback = NULL;
  PyErr_Fetch(&old_type, &old_value, &old_traceback);
  va_list arguments;
  va_start(arguments, format);
  PyObject *message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  if (message) PyErr_Format(type, "%U: %S", message, old_value);
  Py_XDECREF(message);
  Py_XDECREF(old_type);
  Py_XDECREF(old_value);
  Py_XDECREF(old_traceback);
}

static _Thread_local PyThreadState *blocked_thread;

static int run_signal_handlers(void) {
  /* Python runs signal handlers on its main thread alone. Another thread that took the GIL back
   * during exit would be ended there, with the GL thread still using its stack. */
  if (!tp_thread_is_main()) return 0;
  PyEval_RestoreThread(blocked_thread);
  int status = PyErr_CheckSignals();
  blocked_thread = PyEval_SaveThread();
  return status < 0 ? tp_fail(TP_ERROR_INTERRUPTED, "interrupted") : tp_fork_check();
}

void tp_blocking_begin(void) {
  blocked_thread = PyEval_SaveThread();
  tp_interrupt_set_check(run_signal_handlers);
}

int tp_blocking_end(int status) {
  tp_interrupt_set_check(NULL);
  PyEval_RestoreThread(blocked_thread);
  return status < 0 ? tp_raise_status() : status;
}

int tp_wait(TpFuture *future, double timeout_seconds) {
  int64_t started_ns = tp_now_ns();
  while (!tp_future_is_done(future)) {
    if (tp_fork_check() < 0) return tp_raise_status();
    double slice_ns = TP_INTERRUPT_SLICE_NS;
    if (timeout_seconds >= 0) {
      double left_ns = timeout_seconds * 1e9 - (double)(tp_now_ns() - started_ns);
      if (left_ns <= 0) {
        PyErr_SetString(PyExc_TimeoutError, "the values have not arrived yet");
        return -1;
      }
      if (left_ns < slice_ns) slice_ns = left_ns;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tp_future_wait(future, (int64_t)slice_ns);
    PyEval_RestoreThread(thread);
    if (PyErr_CheckSignals() < 0) return -1;
  }
  return tp_future_status(future) < 0 ? tp_raise_status() : 0;
}

int tp_wait_and_release(TpFuture *future) {
  int status = future ? tp_wait(future, -1) : tp_raise_status();
  tp_future_release(future);
  return status;
}

PyTypeObject *tp_add_type(PyObject *module, PyType_Spec *spec) {
  PyTypeObject *type = (PyTypeObject *)PyType_FromModuleAndSpec(module, spec, NULL);
  if (type && PyModule_AddType(module, type) < 0) Py_CLEAR(type);
  return type;
}

void tp_free_instance(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}
