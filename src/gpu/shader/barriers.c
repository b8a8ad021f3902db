#include "gpu/shader/barriers.h"

#include "gpu/runtime/pacing.h"

/* An object's epochs are those in which it was last used, and each barrier begins a new one. GL
 * does not order a shader's stores after anything (GL 4.6, 7.13.2), so they must wait for transfers
 * too. Loads need not, so a transfer in either direction counts as a read. */
static bool depends_on_epoch(const TpLaunch *launch, uint64_t epoch) {
  const TpObject *output = launch->output->object;
  bool depends = output->read_epoch == epoch ||
                 (output->written_epoch == epoch && !output->write_has_finished);
  const TpObject *scratch = launch->scratch;
  depends =
      depends || (scratch && (scratch->read_epoch == epoch || scratch->written_epoch == epoch));
  for (int i = 0; i < launch->source_count; i++)
    depends = depends || launch->sources[i]->object->written_epoch == epoch;
  return depends;
}

void tp_barriers_before(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  if (launch->fragment) {
    tp_gl_barrier(gpu, GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
  } else if (depends_on_epoch(launch, gpu->epoch)) {
    tp_gl_barrier(gpu, TP_SHADER_BARRIERS);
    gpu->epoch++;
  }
}

void tp_barriers_after(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  for (int i = 0; i < launch->source_count; i++)
    launch->sources[i]->object->read_epoch = gpu->epoch;
  launch->output->object->written_epoch = gpu->epoch;
  launch->output->object->write_has_finished = false;
  if (launch->scratch) {
    launch->scratch->written_epoch = gpu->epoch;
    launch->scratch->write_has_finished = false;
  }
  /* After a draw, only an image store, which GL does not order, could overtake its reads. */
  gpu->needed_barriers |= launch->fragment ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT
                                           : TP_SHADER_BARRIERS | TP_TRANSFER_BARRIERS;
}
