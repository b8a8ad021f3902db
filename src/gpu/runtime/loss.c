#include "gpu/runtime/loss.h"

#include "gpu/runtime/state.h"

/* A driver may keep one flag for each kind of error. */
enum { MAX_ERROR_FLAGS = 8 };

void tp_gpu_lose(TpGpu *gpu, TpLoss cause) {
  atomic_compare_exchange_strong(&gpu->lost, &(TpLoss){TP_NOT_LOST}, cause);
}

int tp_gpu_check_not_lost(const TpGpu *gpu) {
  if (!gpu->lost) return 0;
  return tp_fail(TP_ERROR_LOST,
                 "the device is lost, with the values on it: %s; close it and open a new Device",
                 gpu->lost == TP_LOST_TO_RESET
                     ? "the driver reset the GPU"
                     : "something in this process called eglTerminate, as glfw.terminate() does");
}

int tp_gpu_probe(TpGpu *gpu) {
  /* A device that is closing destroys its own context. */
  if (!gpu->lost && !tp_context_is_alive(&gpu->context) &&
      (tp_gpu_on_thread(gpu) || gpu->queue.state == TP_QUEUE_OPEN))
    tp_gpu_lose(gpu, TP_LOST_TO_TERMINATE);
  return tp_gpu_check_not_lost(gpu);
}

void tp_loss_start(TpGpu *gpu) {
  bool es = gpu->caps.es;
  if (epoxy_has_gl_extension(es ? "GL_EXT_robustness" : "GL_ARB_robustness"))
    gpu->reset_query = es ? &glGetGraphicsResetStatusEXT : &glGetGraphicsResetStatusARB;
  else if (epoxy_has_gl_extension("GL_KHR_robustness"))
    gpu->reset_query = es ? &glGetGraphicsResetStatusKHR : &glGetGraphicsResetStatus;
}

int tp_gpu_probe_reset(TpGpu *gpu) {
  if (!gpu->lost && gpu->reset_query && (*gpu->reset_query)() != GL_NO_ERROR)
    tp_gpu_lose(gpu, TP_LOST_TO_RESET);
  return tp_gpu_check_not_lost(gpu);
}

GLenum tp_gl_take_error(TpGpu *gpu) {
  GLenum gravest = GL_NO_ERROR;
  for (int taken = 0; taken < MAX_ERROR_FLAGS; taken++) {
    GLenum error = glGetError();
    if (error == GL_NO_ERROR) break;
    if (error == GL_CONTEXT_LOST) tp_gpu_lose(gpu, TP_LOST_TO_RESET);
    if (error == GL_OUT_OF_MEMORY || gravest == GL_NO_ERROR) gravest = error;
  }
  return gravest;
}

int tp_gl_check(const char *doing) {
  TpGpu *gpu = tp_gpu_served();
  GLenum error = tp_gl_take_error(gpu);
  if (error == GL_NO_ERROR) return 0;
  if (tp_gpu_probe_reset(gpu) < 0) return -1;
  if (error == GL_OUT_OF_MEMORY) return tp_fail(TP_ERROR_MEMORY, "out of GPU memory in %s", doing);
  return tp_fail(TP_ERROR_DEVICE, "GL error 0x%x in %s", error, doing);
}

int tp_gpu_diagnose(TpGpu *gpu) {
  if (!gpu->lost && tp_gl_take_error(gpu) == GL_OUT_OF_MEMORY)
    tp_record(TP_ERROR_MEMORY, "out of GPU memory");
  if (tp_gpu_probe(gpu) == 0) tp_gpu_probe_reset(gpu);
  return -1;
}
