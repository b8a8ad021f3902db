#include "gpu/runtime/state.h"

#include <stdlib.h>

/* Commands in the queue. Each holds about a kilobyte. */
enum { MAX_BACKLOG = 1024 };

static _Thread_local TpGpu *served;

TpGpu *tp_gpu_served(void) { return served; }

void tp_gpu_set_served(TpGpu *gpu) { served = gpu; }

const TpGpuInfo *tp_gpu_info(const TpGpu *gpu) { return &gpu->info; }

int tp_gpu_check(const TpGpu *gpu) {
  if (tp_fork_check() < 0) return -1;
  if (gpu->queue.state != TP_QUEUE_OPEN) return tp_fail(TP_ERROR_DEVICE, "the device is closed");
  return tp_gpu_check_not_lost(gpu);
}

bool tp_gpu_is_backlogged(const TpGpu *gpu) { return tp_queue_length(&gpu->queue) > MAX_BACKLOG; }

void tp_gpu_abandon(TpGpu *gpu) { gpu->abandoned = true; }

void tp_gpu_free_spent(TpGpu *gpu) {
  while (gpu->spent_count > 0) free(gpu->spent[--gpu->spent_count]);
}

void tp_gpu_free_later(void *memory) {
  if (served && served->spent_count < TP_MAX_SPENT)
    served->spent[served->spent_count++] = memory;
  else
    free(memory);
}

void tp_gpu_release(TpGpu *gpu) {
  /* A forked child has none of the threads, which may have held the locks. */
  if (gpu && tp_refs_drop(&gpu->refs) && !tp_fork_happened()) gpu->destroy(gpu);
}
