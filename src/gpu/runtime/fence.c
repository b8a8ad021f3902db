#include "gpu/runtime/fence.h"

#include <stdlib.h>

#include "gpu/memory/work.h"
#include "gpu/runtime/state.h"

/* Asking about a reset may be a system call. */
enum { WAITS_FOR_EACH_PROBE = 64 };

void tp_fence_insert(TpGpu *gpu, TpFence *fence) {
  fence->sync = NULL;
  fence->work = gpu->flushed_work = gpu->issued_work;
  if (!gpu->lost) {
    fence->sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (!fence->sync) tp_gl_check("making a fence");
    glFlush();
  }
  tp_list_append(&gpu->fences, &fence->link);
}

/* Whether there is nothing more to wait for. */
static bool has_passed(TpGpu *gpu, GLsync sync, int64_t timeout_ns) {
  if (gpu->lost) return true;
  GLenum outcome = sync ? glClientWaitSync(sync, 0, (GLuint64)timeout_ns) : GL_WAIT_FAILED;
  if (outcome == GL_TIMEOUT_EXPIRED) {
    /* After a reset, it may never be reached. */
    if (timeout_ns == 0 || ++gpu->expired_waits % WAITS_FOR_EACH_PROBE != 0) return false;
    return tp_gpu_probe(gpu) < 0 || tp_gpu_probe_reset(gpu) < 0;
  }
  if (outcome != GL_ALREADY_SIGNALED && outcome != GL_CONDITION_SATISFIED) {
    /* This way of waiting needs no memory. */
    tp_gl_check("waiting for the device");
    glFinish();
  }
  glDeleteSync(sync);
  return true;
}

void tp_fences_poll(TpGpu *gpu, int64_t timeout_ns) {
  for (; !tp_list_is_empty(&gpu->fences); timeout_ns = 0) {
    TpFence *fence = TP_CONTAINER_OF(gpu->fences.next, TpFence, link);
    if (!has_passed(gpu, fence->sync, timeout_ns)) return;
    tp_list_remove(&fence->link);
    gpu->finished_work = fence->work;
    fence->reached(gpu, fence, tp_gpu_probe_reset(gpu));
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
