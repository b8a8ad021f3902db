/* Running the device's work on the caller's thread. NVIDIA gives each thread a hardware channel of
 * its own, and changing channel takes an H100 0.17 ms, several times a frame's kernels. Contexts
 * that are current on one thread one after another share a channel. */
#include "core/interrupt.h"
#include "gpu/runtime/calls.h"
#include "gpu/runtime/loop.h"

int tp_gpu_call_on_caller(TpGpu *gpu, TpGpuFunction *function, void *argument) {
  const TpWindowSystem *system = gpu->context.system;
  TpBinding callers;
  /* Work on the caller's thread cannot be interrupted, so a long queue is left to the GL thread. */
  int64_t deadline_ns = tp_now_ns() + TP_INTERRUPT_SLICE_NS;
  if (!gpu->caps.runs_on_caller || !system->switches_freely || gpu->lost ||
      !system->get_current(&callers) || callers.context.display != gpu->context.display ||
      !tp_queue_take_over(&gpu->queue, deadline_ns))
    return tp_gpu_call(gpu, function, argument);
  bool ran = false;
  int status = 0;
  if (tp_context_bind(&(TpBinding){gpu->context})) {
    tp_gpu_set_served(gpu);
    int earlier = tp_queue_length(&gpu->queue);
    for (; earlier > 0 && tp_now_ns() < deadline_ns; earlier--) tp_gpu_run_next(gpu);
    ran = earlier == 0;
    if (ran) status = tp_gpu_run_function(gpu, function, argument);
    tp_gpu_set_served(NULL);
  }
  /* Only the GL thread can wait for a fence. */
  bool resume = !tp_list_is_empty(&gpu->fences);
  bool restored = tp_context_bind(&callers);
  if (!restored) tp_context_bind(&(TpBinding){0});
  tp_queue_hand_back(&gpu->queue, resume);
  if (!restored)
    return tp_fail(TP_ERROR_DEVICE, "the caller's context could not be made current again; has its "
                                    "surface been destroyed?");
  return ran ? status : tp_gpu_call(gpu, function, argument);
}
