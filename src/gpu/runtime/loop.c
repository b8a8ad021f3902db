#include "gpu/runtime/loop.h"

#include "gpu/runtime/fence.h"
#include "gpu/runtime/pacing.h"

/* A probe costs a microsecond, and a terminated context keeps working while it is current. */
enum { PROBE_INTERVAL_NS = 100000 };

bool tp_gpu_run_next(TpGpu *gpu) {
  TpCommand *command = tp_queue_pop(&gpu->queue);
  if (!command) return false;
  int64_t now_ns = tp_now_ns();
  if (now_ns - gpu->probed_ns >= PROBE_INTERVAL_NS) {
    tp_gpu_probe(gpu);
    gpu->probed_ns = now_ns;
  }
  gpu->before_command(gpu);
  if (!command->keeps_bindings) tp_bindings_forget();
  gpu->bindings.are_kept = command->keeps_bindings;
  command->run(gpu, command);
  gpu->bindings.are_kept = false;
  tp_fences_poll(gpu, 0);
  return true;
}

static void yield_to_callers(TpGpu *gpu) {
  tp_context_bind(&(TpBinding){0});
  tp_queue_park(&gpu->queue);
  if (gpu->lost) return;
  /* A terminated context that was not current is freed at once, and another may have its handle. */
  bool bound = tp_context_bind(&(TpBinding){gpu->context});
  if (bound && (tp_gpu_probe_reset(gpu) < 0 || tp_group_marker_is_visible(&gpu->group_marker)))
    return;
  tp_gpu_lose(gpu, TP_LOST_TO_TERMINATE);
  tp_context_bind(&(TpBinding){0});
}

void tp_gpu_serve(TpGpu *gpu) {
  for (;;) {
    bool worked = false;
    while (gpu->queue.takeovers == 0 && tp_gpu_run_next(gpu)) worked = true;
    if (worked && !gpu->lost) tp_pacing_flush(gpu);
    tp_gpu_free_spent(gpu);
    if (gpu->queue.takeovers > 0)
      yield_to_callers(gpu);
    else if (!tp_list_is_empty(&gpu->fences))
      tp_fences_poll(gpu, TP_FENCE_SLICE_NS);
    else if (!tp_queue_wait(&gpu->queue))
      return;
  }
}
