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
} Marker;

static void free_marker(Marker *marker) {
  tp_future_release(marker->future);
  if (marker->storage) tp_storage_unpin(marker->storage);
  free(marker);
}

static void finish_marker(Marker *marker, int status) {
  if (status == 0 && marker->storage) status = tp_storage_status(marker->storage);
  tp_future_finish(marker->future, status);
  free_marker(marker);
}

static void marker_reached(TpGpu *gpu, TpFence *fence, int status) {
  finish_marker(TP_CONTAINER_OF(fence, Marker, fence), status);
}

static void finish_now(TpGpu *gpu, TpCommand *command) {
  tp_work_resume(gpu);
  finish_marker((Marker *)command, 0);
}

static void prepare_now(TpGpu *gpu, TpCommand *command) {
  Marker *marker = (Marker *)command;
  tp_storage_settle(marker->storage, tp_storage_prepare(marker->storage));
  finish_marker(marker, 0);
}

static void finish_with_device(TpGpu *gpu, TpCommand *command) {
  tp_work_resume(gpu);
  tp_fence_insert(gpu, &((Marker *)command)->fence);
}

static TpFuture *queue_marker(TpGpu *gpu, void (*run)(TpGpu *, TpCommand *), TpStorage *storage) {
  Marker *marker = tp_allocate(sizeof *marker);
  TpFuture *future = marker ? tp_future_create(NULL) : NULL;
  if (!future) {
    free(marker);
    return NULL;
  }
  marker->command.run = run;
  marker->fence.reached = marker_reached;
  marker->future = tp_future_retain(future);
  marker->storage = storage;
  if (storage) tp_storage_pin(storage);
  if (tp_queue_push(&gpu->queue, &marker->command, TP_RUN_NOW) == 0) return future;
  free_marker(marker);
  tp_future_release(future);
  return NULL;
}

TpFuture *tp_gpu_drain(TpGpu *gpu) { return queue_marker(gpu, finish_now, NULL); }

TpFuture *tp_gpu_finish(TpGpu *gpu) { return queue_marker(gpu, finish_with_device, NULL); }

TpFuture *tp_gpu_prepare_storage(TpStorage *storage) {
  return queue_marker(storage->gpu, prepare_now, storage);
}

TpFuture *tp_gpu_finish_storage(TpStorage *storage) {
  return queue_marker(storage->gpu, finish_with_device, storage);
}
