#include "gpu/memory/storage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/api/sharing.h"
#include "gpu/runtime/pacing.h"

/* Freeing this many bytes is worth waking the GL thread for. */
#define URGENT_RELEASE_BYTES TP_MIB
/* The upload buffer is kept small, so that an upload whose tensor just fits in memory does not fail
 * for want of it. */
#define MAX_UPLOAD_BUFFER_BYTES (256 * TP_KIB)

int tp_gpu_check_bytes(const TpGpu *gpu, int64_t bytes) {
  if (bytes <= gpu->info.max_bytes) return 0;
  return tp_fail(TP_ERROR_MEMORY,
                 "a tensor of %" PRId64 " bytes is over this device's limit of %" PRId64, bytes,
                 gpu->info.max_bytes);
}

static TpStorage *create(TpGpu *gpu, int64_t bytes, bool takes_memory) {
  static _Atomic uint64_t created;
  bool for_caller = !tp_gpu_on_thread(gpu);
  if ((for_caller && tp_gpu_check(gpu) < 0) || tp_gpu_check_bytes(gpu, bytes) < 0) return NULL;
  int64_t footprint = for_caller && takes_memory ? tp_pool_footprint(gpu, bytes) : 0;
  if (footprint &&
      tp_pool_check_limit(gpu->storages->memory_limit, gpu->storages->claimed_bytes, footprint) < 0)
    return NULL;
  TpStorage *storage = tp_allocate(sizeof *storage);
  if (!storage) return NULL;
  atomic_init(&storage->refs, 1);
  atomic_init(&storage->claims, for_caller);
  tp_refs_add(&gpu->refs);
  gpu->storages->claimed_bytes += footprint;
  storage->gpu = gpu;
  storage->bytes = bytes;
  storage->footprint = footprint;
  storage->serial = created++;
  return storage;
}

TpStorage *tp_storage_create(TpGpu *gpu, int64_t bytes) { return create(gpu, bytes, true); }

TpStorage *tp_storage_borrow(TpGpu *gpu, uint32_t name, int64_t offset, int64_t bytes) {
  TpStorage *storage = create(gpu, bytes, false);
  if (!storage) return NULL;
  storage->borrowed = (TpObject){name, .is_buffer = true, .is_borrowed = true, .offset = offset};
  storage->object = &storage->borrowed;
  return storage;
}

int64_t tp_storage_bytes(const TpStorage *storage) { return storage->bytes; }

uint64_t tp_storage_serial(const TpStorage *storage) { return storage->serial; }

void tp_storage_pin(TpStorage *storage) { tp_refs_add(&storage->refs); }

TpStorage *tp_storage_retain(TpStorage *storage) {
  if (!tp_gpu_on_thread(storage->gpu)) tp_refs_add(&storage->claims);
  tp_storage_pin(storage);
  return storage;
}

static void free_storage(TpStorage *storage) {
  if (storage->claims > 0) storage->gpu->storages->claimed_bytes -= storage->footprint;
  if (storage->failure) storage->gpu->storages->failed_count--;
  tp_failure_release(storage->failure);
  tp_gpu_release(storage->gpu);
  tp_gpu_free_later(storage);
}

void tp_storage_unprepare(TpStorage *storage) {
  if (storage->object && !storage->object->is_borrowed && !storage->gpu->lost)
    tp_pool_give(storage->gpu, storage->object);
  storage->object = NULL;
}

static void recycle(TpGpu *gpu, TpCommand *command) {
  TpStorage *storage = (TpStorage *)command;
  if (storage->pending_checks) tp_list_remove(&storage->unverified);
  tp_storage_unprepare(storage);
  free_storage(storage);
}

void tp_storage_unclaim(TpStorage *storage) {
  if (tp_refs_drop(&storage->claims)) storage->gpu->storages->claimed_bytes -= storage->footprint;
}

void tp_storage_release(TpStorage *storage) {
  if (!storage) return;
  if (!tp_gpu_on_thread(storage->gpu)) tp_storage_unclaim(storage);
  tp_storage_unpin(storage);
}

void tp_storage_unpin(TpStorage *storage) {
  if (!tp_refs_drop(&storage->refs)) return;
  TpGpu *gpu = storage->gpu;
  storage->release.run = recycle;
  if (tp_gpu_on_thread(gpu)) {
    recycle(gpu, &storage->release);
    return;
  }
  TpUrgency urgency = storage->bytes >= URGENT_RELEASE_BYTES ? TP_RUN_LATER : TP_RUN_WHENEVER;
  /* A closed device has deleted the object, and a forked child may not touch it. */
  if (tp_fork_happened() || !tp_queue_continue(&gpu->queue, &storage->release, urgency))
    free_storage(storage);
}

int tp_storage_status(const TpStorage *storage) {
  const TpObject *borrowed = &storage->borrowed;
  if (tp_gpu_check_not_lost(storage->gpu) < 0) return -1;
  /* The caller may have deleted or shrunk it. */
  if (borrowed->name)
    return tp_buffer_check(borrowed->name, borrowed->offset, tp_round_up(storage->bytes, 4), NULL);
  if (storage->failure) return tp_fail_with(storage->failure);
  return storage->stalled_writes > 0 ? tp_fail_with(storage->gpu->storages->shortage) : 0;
}

void tp_storage_record_status(TpStorage *storage, int status) {
  if (status >= 0 || storage->failure) return;
  storage->failure = tp_failure_capture();
  storage->gpu->storages->failed_count++;
}

bool tp_gpu_has_failures(const TpGpu *gpu) { return gpu->storages->failed_count > 0; }

void tp_storage_add_checks(TpStorage *storage, uint64_t checks) {
  if (checks && !storage->pending_checks)
    tp_list_append(&storage->gpu->storages->unverified, &storage->unverified);
  storage->pending_checks |= checks;
}

void tp_storages_end_check(TpGpu *gpu, uint64_t check, int status) {
  TpLink *head = &gpu->storages->unverified;
  for (TpLink *link = head->next; link != head;) {
    TpStorage *storage = TP_CONTAINER_OF(link, TpStorage, unverified);
    link = link->next;
    if (storage->pending_checks & check) tp_storage_record_status(storage, status);
    storage->pending_checks &= ~check;
    if (!storage->pending_checks) tp_list_remove(&storage->unverified);
  }
}

int tp_storage_prepare(TpStorage *storage) {
  if (tp_storage_status(storage) < 0) return -1;
  if (!storage->object)
    storage->object =
        tp_pool_take(storage->gpu, storage->bytes, storage->gpu->info.backend == TP_BACKEND_BUFFER);
  return storage->object ? 0 : -1;
}

TpStorage *tp_storage_scratch(TpGpu *gpu, int64_t bytes) {
  TpStorage *storage = tp_storage_create(gpu, bytes);
  if (!storage || tp_storage_prepare(storage) == 0) return storage;
  tp_storage_release(storage);
  return NULL;
}

TpStorage *tp_storage_recall(TpGpu *gpu, int64_t bytes, const TpContents *contents) {
  TpStorage *storage = tp_storage_create(gpu, bytes);
  if (storage) storage->object = tp_pool_recall(gpu, bytes, contents);
  if (!storage || storage->object) return storage;
  tp_storage_release(storage);
  return NULL;
}

TpStorage *tp_words_scratch(TpGpu *gpu, int64_t count) {
  TpStorage *storage = tp_storage_create(gpu, 4 * count);
  if (storage) storage->object = tp_pool_take(gpu, storage->bytes, true);
  if (!storage || storage->object) return storage;
  tp_storage_release(storage);
  return NULL;
}

void tp_storage_swap_objects(TpStorage *a, TpStorage *b) {
  TpObject *object = a->object;
  a->object = b->object;
  b->object = object;
}

bool tp_words_fit(const TpGpu *gpu, int64_t count) {
  int64_t bytes = tp_round_up(4 * count, TP_TEXEL_BYTES);
  return count <= TP_MAX_ELEMENTS &&
         bytes <= tp_min(gpu->caps.max_block_bytes, gpu->info.max_bytes);
}

GLuint tp_upload_buffer_fill(TpGpu *gpu, const void *data, int64_t bytes) {
  glBindBuffer(GL_COPY_WRITE_BUFFER, gpu->storages->upload_buffer);
  glBufferData(GL_COPY_WRITE_BUFFER, bytes, data, GL_STREAM_DRAW);
  return gpu->storages->upload_buffer;
}

static void write_by_upload_buffer(TpStorage *storage, int64_t offset, int64_t bytes,
                                   const char *data) {
  bytes = tp_round_up(bytes, TP_TEXEL_BYTES);
  for (int64_t done = 0; done < bytes; done += MAX_UPLOAD_BUFFER_BYTES) {
    int64_t part = tp_min(MAX_UPLOAD_BUFFER_BYTES, bytes - done);
    GLuint upload_buffer = tp_upload_buffer_fill(storage->gpu, data + done, part);
    tp_object_write(storage->object, offset + done, part, (TpBytes){upload_buffer});
  }
}

void tp_record_transfer(TpGpu *gpu, TpObject *object) {
  object->read_epoch = gpu->epoch;
  gpu->needed_barriers |= GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
}

int tp_storage_write(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes from) {
  if (tp_storage_prepare(storage) < 0) return -1;
  tp_gl_barrier(storage->gpu, TP_TRANSFER_BARRIERS);
  if (storage->object->is_buffer && !from.buffer)
    write_by_upload_buffer(storage, offset, bytes, from.address);
  else
    tp_object_write(storage->object, offset, bytes, from);
  tp_record_transfer(storage->gpu, storage->object);
  return tp_gl_check("an upload");
}

int tp_storage_read(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes to) {
  if (tp_storage_status(storage) < 0) return -1;
  tp_gl_barrier(storage->gpu, TP_TRANSFER_BARRIERS);
  tp_object_read(storage->gpu, storage->object, offset, bytes, to);
  return tp_gl_check("a download");
}
