/* Host to device: small values in one call, large ones in chunks through the staging ring. */
#include <stdlib.h>
#include <string.h>

#include "core/interrupt.h"
#include "gpu/memory/work.h"
#include "gpu/runtime/calls.h"
#include "gpu/runtime/state.h"
#include "gpu/transfer/staging.h"

typedef struct {
  TpWork work;
  TpHost *values;
} Upload;

static void free_upload(TpWork *work) {
  tp_host_release(((Upload *)work)->values);
  free(work);
}

static int run_upload(TpWork *work) {
  TpBytes from = {.address = ((Upload *)work)->values->data};
  return tp_storage_write(work->output, 0, work->output->bytes, from);
}

int tp_gpu_upload(TpStorage *output, TpHost *values, TpProfile *profile) {
  Upload *upload = tp_allocate(sizeof *upload);
  if (!upload) return -1;
  *upload =
      (Upload){{.run = run_upload, .free = free_upload, .output = output}, tp_host_retain(values)};
  if (tp_work_submit(&upload->work) < 0) return -1;
  tp_profile_count(profile, TP_COUNTER_UPLOADED_BYTES, output->bytes);
  return 0;
}

/* Lives on the caller's stack until every chunk has left `data`. */
typedef struct {
  TpStorage *output;
  const char *data;
  int chunks_being_copied; /* guarded by the staging lock */
} StagedUpload;

static void free_slot(TpGpu *gpu, TpSlot *slot) {
  tp_mutex_lock(&gpu->staging->lock);
  tp_list_append(&gpu->staging->up.free, &slot->link);
  tp_condition_broadcast(&gpu->staging->slot_freed);
  tp_mutex_unlock(&gpu->staging->lock);
}

static void chunk_arrived(TpGpu *gpu, TpFence *fence, int status) {
  free_slot(gpu, TP_CONTAINER_OF(fence, TpSlot, fence));
}

static void send_chunk(TpGpu *gpu, TpCommand *command) {
  TpSlot *slot = (TpSlot *)command;
  TpStorage *output = slot->transfer;
  TpBytes from = {slot->buffer, slot->buffer ? NULL : slot->memory};
  int status = tp_storage_write(output, slot->offset, slot->bytes, from);
  if (status < 0 && tp_error_kind() == TP_ERROR_MEMORY && tp_pool_free_idle(gpu))
    status = tp_storage_write(output, slot->offset, slot->bytes, from);
  tp_storage_record_status(output, status);
  tp_storage_unpin(output);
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
  tp_storage_pin(upload->output);
  slot->transfer = upload->output;
  slot->command.run = send_chunk;
  tp_queue_continue(&gpu->queue, &slot->command, TP_RUN_NOW);
  tp_queue_release_hold(&gpu->queue);
  tp_mutex_lock(&gpu->staging->lock);
  if (--upload->chunks_being_copied == 0) tp_condition_broadcast(&gpu->staging->slot_freed);
  tp_mutex_unlock(&gpu->staging->lock);
}

static int grow_ring(TpGpu *gpu, void *wanted) {
  while (gpu->staging->up.created < *(int *)wanted) {
    TpSlot *slot = tp_staging_add_slot(gpu, &gpu->staging->up);
    if (!slot) return gpu->staging->up.created > 0 ? 0 : -1;
    free_slot(gpu, slot);
  }
  return 0;
}

/* Takes a free slot and counts it in `chunks_being_copied`. NULL if none comes free within
 * TP_INTERRUPT_SLICE_NS. */
static TpSlot *take_slot(TpStaging *staging, StagedUpload *upload) {
  TpSlot *slot = NULL;
  tp_mutex_lock(&staging->lock);
  if (tp_list_is_empty(&staging->up.free))
    tp_condition_wait_until(&staging->slot_freed, &staging->lock,
                            tp_now_ns() + TP_INTERRUPT_SLICE_NS);
  if (!tp_list_is_empty(&staging->up.free)) {
    slot = TP_CONTAINER_OF(tp_list_take_first(&staging->up.free), TpSlot, link);
    upload->chunks_being_copied++;
  }
  tp_mutex_unlock(&staging->lock);
  return slot;
}

/* `prepared` may be NULL. */
static int start_chunks(TpGpu *gpu, StagedUpload *upload, const TpFuture *prepared) {
  int64_t bytes = upload->output->bytes;
  for (int64_t offset = 0; offset < bytes;) {
    /* The slots' mappings are lost with the context, hence the probe. An interrupt's handler may
     * close the device, so the queue is held for one chunk at a time. */
    if (tp_interrupt_poll() < 0 || tp_gpu_probe(gpu) < 0 ||
        (prepared && tp_future_is_done(prepared) && tp_future_status(prepared) < 0) ||
        tp_queue_hold(&gpu->queue) < 0)
      return -1;
    TpSlot *slot = take_slot(gpu->staging, upload);
    if (!slot) {
      tp_queue_release_hold(&gpu->queue);
      continue;
    }
    slot->transfer = upload;
    slot->offset = offset;
    slot->bytes = tp_min(TP_CHUNK_BYTES, bytes - offset);
    slot->copy = fill_chunk;
    offset += slot->bytes;
    if (offset < bytes)
      tp_staging_copy(slot);
    else
      fill_chunk(slot);
  }
  return 0;
}

static void wait_for_copiers(TpStaging *staging, const StagedUpload *upload) {
  if (tp_fork_happened()) return;
  tp_mutex_lock(&staging->lock);
  while (upload->chunks_being_copied > 0) tp_condition_wait(&staging->slot_freed, &staging->lock);
  tp_mutex_unlock(&staging->lock);
}

int tp_gpu_upload_staged(TpStorage *output, const void *data, TpProfile *profile) {
  TpGpu *gpu = output->gpu;
  /* No copy is kept from which to try again, so a lack of memory must be known before this returns.
   * Memory cannot run out if the pool already holds enough for all the callers' storages. */
  bool may_lack_memory =
      gpu->storages->claimed_bytes > gpu->pool->live_bytes + gpu->pool->idle_bytes ||
      tp_gpu_is_short_of_memory(gpu);
  TpFuture *prepared = may_lack_memory ? tp_gpu_prepare_storage(output) : NULL;
  if (may_lack_memory && !prepared) return -1;
  /* One more than the chunks, so that the next upload need not wait for this one to arrive. */
  int wanted = (int)tp_min(tp_divide_up(output->bytes, TP_CHUNK_BYTES) + 1, TP_RING_SLOTS);
  int status = gpu->staging->up.created < wanted ? tp_gpu_call(gpu, grow_ring, &wanted) : 0;
  StagedUpload upload = {output, data};
  if (status == 0) status = start_chunks(gpu, &upload, prepared);
  wait_for_copiers(gpu->staging, &upload);
  if (status == 0 && prepared)
    status = tp_future_await(prepared) < 0 ? -1 : tp_future_status(prepared);
  tp_future_release(prepared);
  if (status == 0) tp_profile_count(profile, TP_COUNTER_UPLOADED_BYTES, output->bytes);
  return status;
}
