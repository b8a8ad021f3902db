#include "gpu/runtime/pacing.h"

#include "gpu/runtime/state.h"

enum {
  /* About as long as a flush takes, on a large GPU. */
  MIN_FLUSHED_WORK = 1 << 24,
  /* Well under a millisecond, on a small one. */
  MAX_IDLE_WORK = 1 << 18,
};

/* An object's epochs are those in which kernels last used it, and each barrier begins a new one. */
static bool depends_on_epoch(const TpLaunch *launch, uint64_t epoch) {
  const TpObject *output = launch->output->object;
  bool depends =
      output->read_epoch == epoch || (output->written_epoch == epoch && !output->is_settled);
  depends = depends || (launch->meeting && launch->meeting->written_epoch == epoch);
  for (int i = 0; i < launch->source_count; i++)
    depends = depends || launch->sources[i]->object->written_epoch == epoch;
  return depends;
}

void tp_pacing_before(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  if (launch->fragment) {
    tp_gl_barrier(gpu, GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
  } else if (depends_on_epoch(launch, gpu->epoch)) {
    tp_gl_barrier(gpu, TP_SHADER_BARRIERS);
    gpu->epoch++;
  }
}

void tp_pacing_after(const TpLaunch *launch, int64_t work) {
  TpGpu *gpu = launch->gpu;
  for (int i = 0; i < launch->source_count; i++)
    launch->sources[i]->object->read_epoch = gpu->epoch;
  launch->output->object->written_epoch = gpu->epoch;
  launch->output->object->is_settled = false;
  if (launch->meeting) launch->meeting->written_epoch = gpu->epoch;
  /* After a draw, only an image store, which GL does not order, could overtake its reads. */
  gpu->needed_barriers |= launch->fragment ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT
                                           : TP_SHADER_BARRIERS | TP_TRANSFER_BARRIERS;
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
