#include "gpu/shader/barriers.h"

#include "gpu/runtime/pacing.h"

/* Writes to parts of an object that do not overlap, as in `a[i] = row`, need no barrier. */
static bool writes_part(const TpLaunch *launch) { return launch->part_end > 0; }

static bool output_is_in_use(const TpLaunch *launch) {
  const TpObject *output = launch->output->object;
  uint64_t since = launch->gpu->full_epoch;
  if (output->read_epoch >= since) return true;
  if (output->written_epoch < since) return false;
  if (!writes_part(launch)) return !output->write_has_finished;
  return launch->part_first < output->written_end && output->written_first < launch->part_end;
}

/* An object's epochs are those in which it was last used, and each barrier begins a new one. GL
 * does not order a shader's stores after anything (GL 4.6, 7.13.2), so they must wait for transfers
 * too. Loads need not, so a transfer in either direction counts as a read.
 *
 * A barrier for texture fetches alone takes an H200 3.5 microseconds, and a full one 4.2. */
static GLbitfield barrier_for(const TpLaunch *launch) {
  const TpGpu *gpu = launch->gpu;
  const TpObject *scratch = launch->scratch;
  if (output_is_in_use(launch) || (scratch && tp_object_was_used_since(scratch, gpu->full_epoch)))
    return TP_SHADER_BARRIERS;
  GLbitfield barrier = 0;
  for (int i = 0; i < launch->source_count; i++) {
    const TpObject *source = launch->sources[i]->object;
    if (writes_part(launch) && launch->sources[i] == launch->output) continue;
    if (source->is_buffer && source->written_epoch >= gpu->full_epoch) return TP_SHADER_BARRIERS;
    if (source->written_epoch == gpu->epoch) barrier = GL_TEXTURE_FETCH_BARRIER_BIT;
  }
  return barrier;
}

static void note_write(const TpLaunch *launch) {
  TpObject *output = launch->output->object;
  int64_t first = launch->part_first, end = writes_part(launch) ? launch->part_end : INT64_MAX;
  bool is_first = output->written_epoch < launch->gpu->full_epoch;
  output->written_first = is_first ? first : tp_min(first, output->written_first);
  output->written_end = is_first ? end : tp_max(end, output->written_end);
  output->written_epoch = launch->gpu->epoch;
  output->write_has_finished = false;
}

void tp_barriers_before(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  if (launch->fragment) {
    tp_gl_barrier(gpu, GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
    return;
  }
  GLbitfield barrier = barrier_for(launch);
  if (!barrier) return;
  tp_gl_barrier(gpu, barrier);
  gpu->epoch++;
  if (barrier == TP_SHADER_BARRIERS) gpu->full_epoch = gpu->epoch;
}

void tp_barriers_after(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  for (int i = 0; i < launch->source_count; i++)
    if (!writes_part(launch) || launch->sources[i] != launch->output)
      launch->sources[i]->object->read_epoch = gpu->epoch;
  note_write(launch);
  if (launch->scratch) {
    launch->scratch->written_epoch = gpu->epoch;
    launch->scratch->write_has_finished = false;
  }
  /* After a draw, only an image store, which GL does not order, could overtake its reads. */
  gpu->needed_barriers |= launch->fragment ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT
                                           : TP_SHADER_BARRIERS | TP_TRANSFER_BARRIERS;
}
