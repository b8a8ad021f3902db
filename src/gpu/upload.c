/* Host to device: small values in one call, large ones in chunks through the staging ring. */
#include <stdlib.h>
#include <string.h>

#include "gpu/device.h"
#include "gpu/storage.h"

typedef struct {
  TpCommand command;
  TpStorage *output;
  TpHost *values;
} Upload;

static void free_upload(Upload *upload) {
  tp_storage_release(upload->output);
  tp_host_release(upload->values);
  free(upload);
}

static void run_upload(TpGpu *gpu, TpCommand *command) {
  Upload *upload = (Upload *)command;
  TpBytes from = {.address = upload->values->data};
  tp_storage_settle(upload->output,
                    tp_storage_write(upload->output, 0, upload->output->bytes, from));
  free_upload(upload);
}

int tp_gpu_upload(TpStorage *output, TpHost *values, TpProfile *profile) {
  Upload *upload = tp_allocate(sizeof *upload);
  if (!upload) return -1;
  *upload = (Upload){{.run = run_upload}, tp_storage_retain(output), tp_host_retain(values)};
  if (tp_queue_push(&output->gpu->queue, &upload->command, TP_RUN_SOON) < 0) {
    free_upload(upload);
    return -1;
  }
  tp_profile_count(profile, TP_COUNTER_UPLOADED_BYTES, output->bytes);
  return 0;
}

/* Lives on the caller's stack until every chunk has left `data`. */
typedef struct {
  TpStorage *output;
  const char *data;
  int64_t chunks_to_copy;
} StagedUpload;

static void free_slot(TpGpu *gpu, TpSlot *slot) {
  pthread_mutex_lock(&gpu->staging.lock);
  tp_list_append(&gpu->staging.up.free, &slot->link);
  pthread_cond_broadcast(&gpu->staging.slot_freed);
  pthread_mutex_unlock(&gpu->staging.lock);
}

static void chunk_arrived(TpGpu *gpu, TpFence *fence, int status) {
  free_slot(gpu, TP_CONTAINER_OF(fence, TpSlot, fence));
}

static void send_chunk(TpGpu *gpu, TpCommand *command) {
  TpSlot *slot = (TpSlot *)command;
  TpStorage *output = slot->transfer;
  TpBytes from = {slot->buffer, slot->buffer ? NULL : slot->memory};
  tp_storage_settle(output, tp_storage_write(output, slot->offset, slot->bytes, from));
  tp_storage_release(output);
  slot->fence.reached = chunk_arrived;
  if (slot->buffer)
    tp_fence_insert(gpu, &slot->fence);
  else
    free_slot(gpu, slot);
}

static void fill_chunk(TpSlot *slot) {
  StagedUpload *upload = slot->transfer;
  TpGpu *gpu = slot->gpu;
  memcpy(slot->memory, upload->data + slot->offset, (size_t)slot->bytes);
  slot->transfer = tp_storage_retain(upload->output);
  slot->command.run = send_chunk;
  tp_queue_continue(&gpu->queue, &slot->command, TP_RUN_NOW);
  pthread_mutex_lock(&gpu->staging.lock);
  if (--upload->chunks_to_copy == 0) pthread_cond_broadcast(&gpu->staging.slot_freed);
  pthread_mutex_unlock(&gpu->staging.lock);
}

static int grow_ring(TpGpu *gpu, void *wanted) {
  while (gpu->staging.up.created < *(int *)wanted) {
    TpSlot *slot = tp_staging_add_slot(gpu, &gpu->staging.up);
    if (!slot) return gpu->staging.up.created > 0 ? 0 : -1;
    free_slot(gpu, slot);
  }
  return 0;
}

static TpSlot *take_slot(TpStaging *staging) {
  pthread_mutex_lock(&staging->lock);
  while (tp_list_is_empty(&staging->up.free))
    pthread_cond_wait(&staging->slot_freed, &staging->lock);
  TpSlot *slot = TP_CONTAINER_OF(tp_list_take_first(&staging->up.free), TpSlot, link);
  pthread_mutex_unlock(&staging->lock);
  return slot;
}

int tp_gpu_upload_staged(TpStorage *output, const void *data, TpProfile *profile) {
  TpGpu *gpu = output->gpu;
  TpStaging *staging = &gpu->staging;
  int64_t chunks = tp_divide_up(output->bytes, TP_CHUNK_BYTES);
  /* One more than the chunks, so that the next upload need not wait for this one to arrive. */
  int wanted = (int)tp_min(chunks + 1, TP_RING_SLOTS);
  /* The mappings go with the context. */
  if (tp_gpu_probe(gpu) < 0) return -1;
  if (staging->up.created < wanted && tp_gpu_call(gpu, grow_ring, &wanted) < 0) return -1;
  if (tp_queue_hold(&gpu->queue) < 0) return -1;
  StagedUpload upload = {output, data, chunks};
  for (int64_t offset = 0; offset < output->bytes; offset += TP_CHUNK_BYTES) {
    TpSlot *slot = take_slot(staging);
    slot->transfer = &upload;
    slot->offset = offset;
    slot->bytes = tp_min(TP_CHUNK_BYTES, output->bytes - offset);
    slot->copy = fill_chunk;
    if (offset + slot->bytes < output->bytes)
      tp_staging_copy(slot);
    else
      fill_chunk(slot);
  }
  pthread_mutex_lock(&staging->lock);
  while (upload.chunks_to_copy > 0) pthread_cond_wait(&staging->slot_freed, &staging->lock);
  pthread_mutex_unlock(&staging->lock);
  tp_queue_let_go(&gpu->queue);
  tp_profile_count(profile, TP_COUNTER_UPLOADED_BYTES, output->bytes);
  return 0;
}
