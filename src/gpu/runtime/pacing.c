#include "gpu/runtime/pacing.h"

enum {
  /* Work that takes a large GPU about as long as a flush does. */
  MIN_FLUSHED_WORK = 1 << 24,
  /* Work that takes a small GPU well under a millisecond. */
  MAX_IDLE_WORK = 1 << 18,
};

void tp_gl_barrier(TpGpu *gpu, GLbitfield access) {
  if (!(gpu->needed_barriers & access)) return;
  glMemoryBarrier(access);
  gpu->needed_barriers &= ~access;
}

int tp_gpu_end_submission(TpGpu *gpu) {
  /* llvmpipe would queue minutes of work, which nothing could then cancel. */
  if (gpu->info.adapter.software)
    glFinish();
  else
    glFlush();
  return gpu->abandoned ? tp_fail(TP_ERROR_DEVICE, "the device is closed") : tp_gpu_probe(gpu);
}

void tp_pacing_count(TpGpu *gpu, int64_t work) {
  gpu->issued_work += work;
  /* An idle GPU would otherwise wait until the whole queue had been issued. A busy one loses
   * several microseconds to each flush. */
  if (gpu->flushed_work == gpu->finished_work &&
      gpu->issued_work - gpu->flushed_work >= MIN_FLUSHED_WORK)
    tp_pacing_flush(gpu);
}

void tp_pacing_flush(TpGpu *gpu) {
  gpu->flushed_work = gpu->issued_work;
  glFlush();
}

bool tp_pacing_is_nearly_idle(const TpGpu *gpu) {
  return gpu->issued_work - gpu->finished_work < MAX_IDLE_WORK && tp_list_is_empty(&gpu->fences);
}
