/* Futures that say when queued work, stalled work included, is done. */
#include <stdlib.h>

#include "gpu/memory/work.h"
#include "gpu/runtime/fence.h"

/* A future that is done when the GL thread, or the device, reaches a place in the queue. */
typedef struct {
  TpCommand command;
  TpFence fence;
  TpFuture *future;
  TpStorage *storage; /* whose error it reports, or NULL */
} Completion;

static void free_completion(Completion *completion) {
  tp_future_release(completion->future);
  if (completion->storage) tp_storage_unpin(completion->storage);
  free(completion);
}

static void finish_completion(Completion *completion, int status) {
  if (status == 0 && completion->storage) status = tp_storage_status(completion->storage);
  tp_future_finish(completion->future, status);
  free_completion(completion);
}

static void completion_reached(TpGpu *gpu, TpFence *fence, int status) {
  finish_completion(TP_CONTAINER_OF(fence, Completion, fence), status);
}

static void finish_now(TpGpu *gpu, TpCommand *command) {
  tp_work_resume(gpu);
  finish_completion((Completion *)command, 0);
}

static void prepare_now(TpGpu *gpu, TpCommand *command) {
  Completion *completion = (Completion *)command;
  tp_storage_record_status(completion->storage, tp_storage_prepare(completion->storage));
  finish_completion(completion, 0);
}

static void finish_with_device(TpGpu *gpu, TpCommand *command) {
  tp_work_resume(gpu);
  tp_fence_insert(gpu, &((Completion *)command)->fence);
}

static TpFuture *queue_completion(TpGpu *gpu, void (*run)(TpGpu *, TpCommand *),
                                  TpStorage *storage) {
  Completion *completion = tp_allocate(sizeof *completion);
  TpFuture *future = completion ? tp_future_create(NULL) : NULL;
  if (!future) {
    free(completion);
    return NULL;
  }
  completion->command.run = run;
  completion->fence.reached = completion_reached;
  completion->future = tp_future_retain(future);
  completion->storage = storage;
  if (storage) tp_storage_pin(storage);
  if (tp_queue_push(&gpu->queue, &completion->command, TP_RUN_NOW) == 0) return future;
  free_completion(completion);
  tp_future_release(future);
  return NULL;
}

TpFuture *tp_gpu_drain(TpGpu *gpu) { return queue_completion(gpu, finish_now, NULL); }

TpFuture *tp_gpu_finish(TpGpu *gpu) { return queue_completion(gpu, finish_with_device, NULL); }

TpFuture *tp_gpu_prepare_storage(TpStorage *storage) {
  return queue_completion(storage->gpu, prepare_now, storage);
}

TpFuture *tp_gpu_finish_storage(TpStorage *storage) {
  return queue_completion(storage->gpu, finish_with_device, storage);
}
