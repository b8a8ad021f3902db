#include "gpu/transfer/read_context.h"

#include "gpu/runtime/state.h"

/* How long a wait for the device may delay a new chunk. */
enum { FENCE_SLICE_NS = 100000 };

void tp_courier_init(TpCourier *courier) {
  tp_mutex_init(&courier->lock);
  tp_condition_init(&courier->changed);
  tp_list_init(&courier->waiting);
}

void tp_courier_destroy(TpCourier *courier) {
  tp_mutex_destroy(&courier->lock);
  tp_condition_destroy(&courier->changed);
}

static void hand_back(TpSlot *slot, bool is_filled) {
  if (is_filled) slot->source = NULL;
  tp_queue_continue(&slot->gpu->queue, &slot->command, TP_RUN_NOW);
}

/* An error is not reported from here: the GL thread reads the chunk again, and meets it itself. */
static bool begin_read(TpGpu *gpu, TpSlot *slot) {
  if (gpu->lost) return false;
  const TpObject *source = slot->source;
  /* GL shows another context's changes only in an object that has been bound since. */
  if (!source->is_buffer) glBindTexture(tp_object_target(source), source->name);
  tp_object_read(gpu, source, slot->offset, slot->bytes, (TpBytes){slot->buffer});
  /* A bound or attached texture outlives its deletion. */
  glBindTexture(tp_object_target(source), 0);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 0, 0);
  slot->fence.sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  glFlush();
  if (tp_gl_take_error(gpu) == GL_NO_ERROR) return true;
  if (!gpu->lost) glFinish();
  glDeleteSync(slot->fence.sync);
  return false;
}

/* False if the slot is still being filled. */
static bool finish_read(TpGpu *gpu, TpSlot *slot) {
  GLenum outcome = glClientWaitSync(slot->fence.sync, 0, FENCE_SLICE_NS);
  bool is_lost = tp_gpu_probe_reset(gpu) < 0;
  if (outcome == GL_TIMEOUT_EXPIRED && !is_lost) return false;
  if (outcome == GL_WAIT_FAILED && !is_lost) glFinish();
  glDeleteSync(slot->fence.sync);
  hand_back(slot, !is_lost);
  return true;
}

/* NULL if there is none, which with `waits` means that it is time to stop. */
static TpSlot *next_slot(TpCourier *courier, bool waits) {
  tp_mutex_lock(&courier->lock);
  while (waits && tp_list_is_empty(&courier->waiting) && !courier->stopping)
    tp_condition_wait(&courier->changed, &courier->lock);
  TpSlot *slot = tp_list_is_empty(&courier->waiting)
                     ? NULL
                     : TP_CONTAINER_OF(tp_list_take_first(&courier->waiting), TpSlot, link);
  tp_mutex_unlock(&courier->lock);
  return slot;
}

static void *run_courier(void *argument) {
  TpGpu *gpu = argument;
  TpContext context = gpu->courier.context;
  bool is_bound = tp_context_bind(&(TpBinding){context});
  GLuint framebuffer = 0;
  if (is_bound) {
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  }
  TpSlot *reading[TP_RING_SLOTS];
  for (uint64_t begun = 0, finished = 0;;) {
    TpSlot *slot = next_slot(&gpu->courier, finished == begun);
    if (slot && is_bound && begin_read(gpu, slot))
      reading[begun++ % TP_RING_SLOTS] = slot;
    else if (slot)
      hand_back(slot, false);
    else if (finished < begun)
      finished += finish_read(gpu, reading[finished % TP_RING_SLOTS]);
    else
      break;
  }
  if (gpu->lost == TP_LOST_TO_TERMINATE) context.handle = NULL;
  tp_context_close(&context);
  return NULL;
}

bool tp_courier_start(TpGpu *gpu) {
  TpCourier *courier = &gpu->courier;
  const TpCaps *caps = &gpu->caps;
  if (courier->was_tried || !caps->copies_beside || !caps->persistent_mapping || gpu->context.glx ||
      tp_gpu_probe(gpu) < 0)
    return courier->context.handle != NULL;
  courier->was_tried = true;
  courier->context = gpu->context;
  if (!tp_context_create(&courier->context, gpu->context.handle)) return false;
  if (tp_thread_start(&courier->thread, "tensorpy-read", run_courier, gpu) == 0) return true;
  tp_context_destroy(&courier->context);
  courier->context.handle = NULL;
  return false;
}

void tp_courier_fetch(TpSlot *slot) {
  TpCourier *courier = &slot->gpu->courier;
  tp_mutex_lock(&courier->lock);
  tp_list_append(&courier->waiting, &slot->link);
  tp_condition_signal(&courier->changed);
  tp_mutex_unlock(&courier->lock);
}

void tp_courier_stop(TpGpu *gpu) {
  TpCourier *courier = &gpu->courier;
  if (!courier->context.handle) return;
  /* The thread must know whether its context is still its own to destroy. */
  tp_gpu_probe(gpu);
  tp_mutex_lock(&courier->lock);
  courier->stopping = true;
  tp_condition_signal(&courier->changed);
  tp_mutex_unlock(&courier->lock);
  tp_thread_join(courier->thread);
}
