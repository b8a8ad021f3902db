#include "gpu/transfer/staging.h"

#include <stdlib.h>

#include "core/interrupt.h"
#include "gpu/runtime/state.h"

void tp_staging_init(TpStaging *staging) {
  tp_mutex_init(&staging->lock);
  tp_condition_init(&staging->job_added);
  tp_condition_init(&staging->slot_freed);
  tp_list_init(&staging->jobs);
  tp_list_init(&staging->downloads);
  tp_list_init(&staging->up.free);
  tp_list_init(&staging->down.free);
}

void tp_staging_destroy(TpStaging *staging) {
  tp_mutex_destroy(&staging->lock);
  tp_condition_destroy(&staging->job_added);
  tp_condition_destroy(&staging->slot_freed);
}

static void *run_copier(void *argument) {
  TpStaging *staging = argument;
  tp_mutex_lock(&staging->lock);
  while (!staging->stopping) {
    if (tp_list_is_empty(&staging->jobs)) {
      tp_condition_wait(&staging->job_added, &staging->lock);
      continue;
    }
    TpSlot *slot = TP_CONTAINER_OF(tp_list_take_first(&staging->jobs), TpSlot, link);
    tp_mutex_unlock(&staging->lock);
    slot->copy(slot);
    tp_mutex_lock(&staging->lock);
  }
  tp_mutex_unlock(&staging->lock);
  return NULL;
}

static void start_copiers(TpStaging *staging) {
  while (staging->copier_count < tp_min(tp_core_count(), TP_MAX_COPIERS) &&
         tp_thread_start(&staging->copiers[staging->copier_count], "tensorpy-copy", run_copier,
                         staging) == 0)
    staging->copier_count++;
}

void tp_staging_copy(TpSlot *slot) {
  TpStaging *staging = slot->gpu->staging;
  tp_mutex_lock(&staging->lock);
  if (staging->copier_count == 0) start_copiers(staging);
  bool handed_over = staging->copier_count > 0;
  if (handed_over) {
    tp_list_append(&staging->jobs, &slot->link);
    tp_condition_signal(&staging->job_added);
  }
  tp_mutex_unlock(&staging->lock);
  if (!handed_over) slot->copy(slot);
}

int tp_slot_create_buffer(TpGpu *gpu, TpSlot *slot, int64_t bytes, GLbitfield access) {
  glGenBuffers(1, &slot->buffer);
  glBindBuffer(GL_COPY_WRITE_BUFFER, slot->buffer);
  if (gpu->caps.persistent_mapping) {
    GLbitfield flags = access | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    (gpu->caps.es ? glBufferStorageEXT : glBufferStorage)(GL_COPY_WRITE_BUFFER, bytes, NULL,
                                                          flags | GL_CLIENT_STORAGE_BIT);
    slot->memory = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, bytes, flags);
  } else {
    glBufferData(GL_COPY_WRITE_BUFFER, bytes, NULL, GL_STREAM_READ);
  }
  if (tp_gl_check("creating a staging buffer") == 0) return 0;
  glDeleteBuffers(1, &slot->buffer);
  slot->buffer = 0;
  return -1;
}

int tp_slot_map(TpSlot *slot) {
  if (slot->gpu->caps.persistent_mapping) return 0;
  glBindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
  slot->memory = glMapBufferRange(GL_COPY_READ_BUFFER, 0, slot->bytes, GL_MAP_READ_BIT);
  if (tp_gl_check("mapping a download") < 0) return -1;
  return slot->memory ? 0 : tp_fail(TP_ERROR_DEVICE, "the driver would not map a download");
}

void tp_slot_unmap(TpSlot *slot) {
  if (slot->gpu->caps.persistent_mapping || !slot->memory || slot->gpu->lost) return;
  glBindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
  glUnmapBuffer(GL_COPY_READ_BUFFER);
  slot->memory = NULL;
}

TpSlot *tp_staging_add_slot(TpGpu *gpu, TpRing *ring) {
  if (tp_gpu_check_not_lost(gpu) < 0) return NULL;
  TpSlot *slot = &ring->slots[ring->created];
  *slot = (TpSlot){.gpu = gpu};
  bool up = ring == &gpu->staging->up;
  if (up && !gpu->caps.persistent_mapping) {
    slot->memory = tp_allocate(TP_CHUNK_BYTES);
    if (!slot->memory) return NULL;
  } else {
    GLbitfield access = up ? GL_MAP_WRITE_BIT : GL_MAP_READ_BIT;
    /* A ring works with one slot, so only the first is worth freeing memory for. */
    if (tp_slot_create_buffer(gpu, slot, TP_CHUNK_BYTES, access) < 0 &&
        (ring->created > 0 || !tp_pool_free_idle(gpu) ||
         tp_slot_create_buffer(gpu, slot, TP_CHUNK_BYTES, access) < 0))
      return NULL;
  }
  ring->created++;
  return slot;
}

static void delete_slots(TpRing *ring) {
  for (int i = 0; i < ring->created; i++) {
    if (ring->slots[i].buffer)
      glDeleteBuffers(1, &ring->slots[i].buffer);
    else
      free(ring->slots[i].memory);
  }
}

void tp_staging_stop_copiers(TpStaging *staging) {
  tp_mutex_lock(&staging->lock);
  staging->stopping = true;
  tp_condition_broadcast(&staging->job_added);
  tp_mutex_unlock(&staging->lock);
  for (int i = 0; i < staging->copier_count; i++) tp_thread_join(staging->copiers[i]);
}

void tp_staging_delete_slots(TpStaging *staging) {
  delete_slots(&staging->up);
  delete_slots(&staging->down);
}
