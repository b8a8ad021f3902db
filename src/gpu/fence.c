#include "gpu/fence.h"

#include <stdlib.h>

#include "gpu/device.h"
#include "gpu/storage.h"

void tp_fence_insert(TpGpu *gpu, TpFence *fence) {
  if (!gpu->lost) {
    fence->sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
  }
  tp_list_append(&gpu->fences, &fence->link);
}

void tp_fences_poll(TpGpu *gpu, int64_t timeout_ns) {
  for (; !tp_list_is_empty(&gpu->fences); timeout_ns = 0) {
    TpFence *fence = TP_CONTAINER_OF(gpu->fences.next, TpFence, link);
    int status = tp_gpu_check_not_lost(gpu);
    if (status == 0) {
      GLenum outcome = glClientWaitSync(fence->sync, 0, (GLuint64)timeout_ns);
      if (outcome == GL_TIMEOUT_EXPIRED) return;
      glDeleteSync(fence->sync);
      if (outcome == GL_WAIT_FAILED)
        status =
            tp_fail(TP_ERROR_DEVICE, "waiting for the device failed (GL error 0x%x)", glGetError());
    }
    tp_list_remove(&fence->link);
    fence->reached(gpu, fence, status);
  }
}

/* A future that is done when the GL thread, or the device, reaches a place in the queue. */
typedef struct {
  TpCommand command;
  TpFence fence;
  TpFuture *future;
  TpStorage *storage; /* whose error it reports, or NULL */
} Marker;

static void free_marker(Marker *marker) {
  tp_future_release(marker->future);
  tp_storage_release(marker->storage);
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

static void finish_now(TpGpu *gpu, TpCommand *command) { finish_marker((Marker *)command, 0); }

static void finish_with_device(TpGpu *gpu, TpCommand *command) {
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
  marker->storage = storage ? tp_storage_retain(storage) : NULL;
  if (tp_queue_push(&gpu->queue, &marker->command, TP_RUN_NOW) == 0) return future;
  free_marker(marker);
  tp_future_release(future);
  return NULL;
}

TpFuture *tp_gpu_drain(TpGpu *gpu) { return queue_marker(gpu, finish_now, NULL); }

TpFuture *tp_gpu_finish(TpGpu *gpu) { return queue_marker(gpu, finish_with_device, NULL); }

TpFuture *tp_gpu_finish_storage(TpStorage *storage) {
  return queue_marker(storage->gpu, finish_with_device, storage);
}
