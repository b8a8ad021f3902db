/* Running the device's work on the caller's thread. NVIDIA gives each thread a hardware channel of
 * its own, and changing channel takes an H100 0.17 ms, several times a frame's kernels. Contexts
 * that are current on one thread in turn share a channel. */
#include "gpu/device.h"

int tp_gpu_call_in_turn(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument) {
  TpBinding callers;
  if (!gpu->caps.takes_turns || gpu->context.glx || !tp_context_current_egl(&callers) ||
      callers.context.display != gpu->context.display)
    return tp_gpu_call(gpu, function, argument);
  if (tp_queue_begin_turn(&gpu->queue) < 0) return -1;
  bool bound = tp_context_bind(&(TpBinding){gpu->context});
  int status = 0;
  if (bound) {
    tp_gpu_set_runner(gpu);
    for (int earlier = gpu->queue.length; earlier > 0; earlier--) tp_gpu_run_next(gpu);
    status = tp_gpu_check_not_lost(gpu) < 0 ? -1 : function(gpu, argument);
    tp_gpu_set_runner(NULL);
  }
  /* Only the GL thread can wait for a fence. */
  bool resume = !tp_list_is_empty(&gpu->fences);
  bool restored = tp_context_bind(&callers);
  if (!restored) tp_context_bind(&(TpBinding){0});
  tp_queue_end_turn(&gpu->queue, resume);
  if (!restored)
    return tp_fail(TP_ERROR_DEVICE, "the caller's context could not be made current again; has its "
                                    "surface been destroyed?");
  return bound ? status : tp_gpu_call(gpu, function, argument);
}
