/* The memory_limit flag, and what callers can learn of a device's memory. */
#include <stdlib.h>

#include "gpu/memory/storage.h"

typedef struct {
  TpCommand command;
  int64_t bytes;
} NewLimit;

static void apply_limit(TpGpu *gpu, TpCommand *command) {
  tp_pool_set_limit(gpu, ((NewLimit *)command)->bytes);
  free(command);
}

int tp_gpu_limit_memory(TpGpu *gpu, int64_t bytes) {
  if (bytes == gpu->storages->memory_limit) return 0;
  NewLimit *change = tp_allocate(sizeof *change);
  if (!change) return -1;
  *change = (NewLimit){{.run = apply_limit}, bytes};
  if (tp_queue_push(&gpu->queue, &change->command, TP_RUN_SOON) < 0) {
    free(change);
    return -1;
  }
  gpu->storages->memory_limit = bytes;
  return 0;
}

bool tp_gpu_is_short_of_memory(const TpGpu *gpu) {
  /* Up to half of the limit, there is room for a copy of every tensor. */
  return gpu->storages->stalled_count > 0 ||
         (gpu->storages->memory_limit &&
          gpu->storages->claimed_bytes > gpu->storages->memory_limit / 2);
}

TpMemory tp_gpu_memory(const TpGpu *gpu) {
  return (TpMemory){gpu->pool->live_bytes, gpu->pool->idle_bytes, gpu->pool->peak_bytes};
}
