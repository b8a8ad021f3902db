/* Device to host. A download goes on in the background of the GL thread: each chunk is requested
 * when a slot is free, copied out when its fence is reached, and its slot used again. */
#include <stdlib.h>
#include <string.h>

#include "gpu/memory/work.h"
#include "gpu/runtime/pacing.h"
#include "gpu/runtime/state.h"
#include "gpu/transfer/read_context.h"

/* Below this, copying costs the GL thread less than handing the chunk to a copier thread. */
#define INLINE_COPY_BYTES (256 * TP_KIB)
/* Up to this size a blocking read is quicker than a staging buffer and its fence. */
#define MAX_DIRECT_BYTES (16 * TP_KIB)
/* A smaller download delays the kernels for no longer than the read context would take to wake. */
#define MIN_READ_CONTEXT_BYTES (2 * TP_MIB)

typedef struct {
  TpCommand command;
  TpFence written;
  bool by_read_context;
  TpLink link;
  TpStorage *storage;
  TpFuture *future;
  int64_t requested_bytes;
  int chunks_in_flight;
  TpFailure *failure;
} Download;

static void free_download(Download *download) {
  tp_storage_unpin(download->storage);
  tp_future_release(download->future);
  tp_failure_release(download->failure);
  free(download);
}

static bool all_requested(const Download *download) {
  return download->requested_bytes == download->storage->bytes;
}

static void abandon(Download *download) {
  if (!download->failure) download->failure = tp_failure_capture();
  download->requested_bytes = download->storage->bytes;
  tp_list_remove(&download->link);
}

static void finish_if_complete(TpGpu *gpu, Download *download) {
  if (download->chunks_in_flight > 0 || !all_requested(download)) return;
  int status = download->failure ? tp_fail_with(download->failure) : 0;
  /* An index check may have failed the storage since its chunks were requested. */
  if (status == 0 && download->storage->failure) status = tp_fail_with(download->storage->failure);
  /* A reset may have come while the copiers were at work. */
  if (status == 0 && download->storage->bytes > INLINE_COPY_BYTES) status = tp_gpu_probe_reset(gpu);
  tp_storage_unclaim(download->storage);
  tp_future_finish(download->future, status);
  free_download(download);
  tp_queue_release_hold(&gpu->queue);
}

static void request_chunks(TpGpu *gpu);

static void release_slot(TpGpu *gpu, TpSlot *slot) {
  Download *download = slot->transfer;
  tp_slot_unmap(slot);
  tp_list_append(&gpu->staging->down.free, &slot->link);
  download->chunks_in_flight--;
  finish_if_complete(gpu, download);
}

static void retire_chunk(TpGpu *gpu, TpCommand *command) {
  release_slot(gpu, (TpSlot *)command);
  request_chunks(gpu);
}

static void copy_out(const TpSlot *slot) {
  const Download *download = slot->transfer;
  memcpy(tp_future_values(download->future)->data + slot->offset, slot->memory,
         (size_t)slot->bytes);
}

static void copy_out_and_return(TpSlot *slot) {
  copy_out(slot);
  slot->command.run = retire_chunk;
  tp_queue_continue(&slot->gpu->queue, &slot->command, TP_RUN_NOW);
}

static void deliver_chunk(TpGpu *gpu, TpSlot *slot, int status) {
  if (status == 0) status = tp_slot_map(slot);
  if (status == 0 && slot->bytes > INLINE_COPY_BYTES) {
    slot->copy = copy_out_and_return;
    tp_staging_copy(slot);
    return;
  }
  if (status == 0)
    copy_out(slot);
  else
    abandon(slot->transfer);
  retire_chunk(gpu, &slot->command);
}

static void chunk_arrived(TpGpu *gpu, TpFence *fence, int status) {
  deliver_chunk(gpu, TP_CONTAINER_OF(fence, TpSlot, fence), status);
}

static void read_chunk(TpGpu *gpu, TpSlot *slot) {
  const Download *download = slot->transfer;
  slot->fence.reached = chunk_arrived;
  if (tp_storage_read(download->storage, slot->offset, slot->bytes, (TpBytes){slot->buffer}) == 0) {
    tp_fence_insert(gpu, &slot->fence);
  } else {
    abandon(slot->transfer);
    release_slot(gpu, slot);
  }
}

static void read_context_returned(TpGpu *gpu, TpCommand *command) {
  TpSlot *slot = (TpSlot *)command;
  if (slot->source) {
    read_chunk(gpu, slot);
    request_chunks(gpu);
  } else {
    deliver_chunk(gpu, slot, tp_gpu_probe_reset(gpu));
  }
}

/* Another context may use a new slot only after this one has waited for a fence. */
static void request_chunk(TpGpu *gpu, Download *download, TpSlot *slot, bool slot_is_new) {
  slot->transfer = download;
  slot->offset = download->requested_bytes;
  slot->bytes = tp_min(TP_CHUNK_BYTES, download->storage->bytes - slot->offset);
  download->requested_bytes += slot->bytes;
  download->chunks_in_flight++;
  if (all_requested(download)) tp_list_remove(&download->link);
  if (download->by_read_context && !slot_is_new && tp_storage_status(download->storage) == 0) {
    slot->source = download->storage->object;
    slot->command.run = read_context_returned;
    tp_read_context_fetch(slot);
  } else {
    read_chunk(gpu, slot);
  }
}

static void request_chunks(TpGpu *gpu) {
  TpRing *ring = &gpu->staging->down;
  while (!tp_list_is_empty(&gpu->staging->downloads) &&
         (!tp_list_is_empty(&ring->free) || ring->created < TP_RING_SLOTS)) {
    Download *download = TP_CONTAINER_OF(gpu->staging->downloads.next, Download, link);
    bool is_new = tp_list_is_empty(&ring->free);
    TpSlot *slot = is_new ? tp_staging_add_slot(gpu, ring)
                          : TP_CONTAINER_OF(tp_list_take_first(&ring->free), TpSlot, link);
    if (slot) {
      request_chunk(gpu, download, slot, is_new);
      continue;
    }
    /* With no memory for another slot, the download waits for those in use. */
    if (ring->created > 0) return;
    abandon(download);
    finish_if_complete(gpu, download);
  }
}

static int read_directly(TpStorage *storage, void *to) {
  if (tp_storage_read(storage, 0, storage->bytes, (TpBytes){.address = to}) < 0) return -1;
  storage->object->write_has_finished = true;
  return 0;
}

static bool read_at_once(TpGpu *gpu, Download *download) {
  TpStorage *storage = download->storage;
  if (storage->bytes > MAX_DIRECT_BYTES || !storage->object || storage->object->is_buffer ||
      !tp_pacing_is_nearly_idle(gpu))
    return false;
  if (read_directly(storage, tp_future_values(download->future)->data) < 0 ||
      tp_gpu_probe_reset(gpu) < 0)
    download->failure = tp_failure_capture();
  else
    gpu->finished_work = gpu->flushed_work = gpu->issued_work;
  download->requested_bytes = storage->bytes;
  finish_if_complete(gpu, download);
  return true;
}

static void join_downloads(TpGpu *gpu, Download *download) {
  tp_list_append(&gpu->staging->downloads, &download->link);
  request_chunks(gpu);
}

/* `status` is ignored: the reads detect any failure themselves. */
static void values_written(TpGpu *gpu, TpFence *fence, int status) {
  join_downloads(gpu, TP_CONTAINER_OF(fence, Download, written));
}

static void begin_download(TpGpu *gpu, TpCommand *command) {
  Download *download = (Download *)command;
  TpStorage *storage = download->storage;
  int status = tp_work_complete(storage);
  if (read_at_once(gpu, download)) return;
  download->by_read_context = download->by_read_context && status == 0 && !storage->borrowed.name &&
                              storage->bytes >= MIN_READ_CONTEXT_BYTES &&
                              tp_read_context_start(gpu);
  if (download->by_read_context) {
    tp_gl_barrier(gpu, TP_TRANSFER_BARRIERS);
    download->written.reached = values_written;
    tp_fence_insert(gpu, &download->written);
  } else {
    join_downloads(gpu, download);
  }
}

TpFuture *tp_gpu_download(TpStorage *storage, bool in_background, TpProfile *profile) {
  TpQueue *queue = &storage->gpu->queue;
  if (tp_gpu_check(storage->gpu) < 0) return NULL;
  TpHost *values = tp_host_create(storage->bytes);
  TpFuture *future = values ? tp_future_create(values) : NULL;
  Download *download = future ? tp_allocate(sizeof *download) : NULL;
  tp_host_release(values);
  if (!download || tp_queue_hold(queue) < 0) {
    free(download);
    tp_future_release(future);
    return NULL;
  }
  download->command.run = begin_download;
  download->by_read_context = in_background;
  download->storage = tp_storage_retain(storage);
  download->future = tp_future_retain(future);
  tp_profile_count(profile, TP_COUNTER_DOWNLOADED_BYTES, storage->bytes);
  tp_queue_continue(queue, &download->command, TP_RUN_NOW);
  return future;
}
