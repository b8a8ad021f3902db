#include "gpu/transfer/index_check.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/memory/work.h"
#include "gpu/runtime/calls.h"

typedef struct {
  TpWork work;
  TpIndexChecks *checks;
  int holders; /* the work, and its slot while the flag is being read */
  char message[];
} Check;

typedef struct {
  TpCommand command;
  TpLink link;
  uint64_t begun; /* it waits until this many checks have ended */
  TpFuture *future;
} Waiter;

static void release_check(TpWork *work) {
  Check *check = (Check *)work;
  if (--check->holders > 0) return;
  check->checks->unfinished--;
  free(check);
}

static void wake_waiters(TpIndexChecks *checks) {
  while (!tp_list_is_empty(&checks->waiters) &&
         TP_CONTAINER_OF(checks->waiters.next, Waiter, link)->begun <= checks->ended) {
    Waiter *waiter = TP_CONTAINER_OF(tp_list_take_first(&checks->waiters), Waiter, link);
    tp_future_finish(waiter->future, 0);
    tp_future_release(waiter->future);
    free(waiter);
  }
}

static uint64_t bit_of(uint64_t number) { return (uint64_t)1 << number % TP_MAX_PENDING_CHECKS; }

static int read_flag(TpGpu *gpu, TpSlot *slot, const Check *check) {
  int status = tp_slot_map(slot);
  if (status < 0 && tp_error_kind() == TP_ERROR_MEMORY) {
    tp_pool_free_idle(gpu);
    status = tp_slot_map(slot);
  }
  if (status == 0 && *(const uint8_t *)slot->memory) {
    status = tp_fail(TP_ERROR_INDEX, "%s", check->message);
    tp_failure_release(atomic_exchange(&gpu->index_checks->latest_error, tp_failure_capture()));
  }
  tp_slot_unmap(slot);
  return status;
}

static void flag_arrived(TpGpu *gpu, TpFence *fence, int status) {
  TpIndexChecks *checks = gpu->index_checks;
  TpSlot *slot = TP_CONTAINER_OF(fence, TpSlot, fence);
  if (status == 0) status = read_flag(gpu, slot, slot->transfer);
  tp_storages_end_check(gpu, bit_of(checks->ended++), status);
  release_check(slot->transfer);
  wake_waiters(checks);
}

static int request_flag(TpWork *work) {
  TpGpu *gpu = work->output->gpu;
  TpIndexChecks *checks = gpu->index_checks;
  while (checks->begun - checks->ended == TP_MAX_PENDING_CHECKS)
    tp_fences_poll(gpu, TP_FENCE_SLICE_NS);
  TpSlot *slot = &checks->slots[checks->begun % TP_MAX_PENDING_CHECKS];
  if (!slot->buffer) {
    *slot = (TpSlot){.fence.reached = flag_arrived, .gpu = gpu, .bytes = TP_TEXEL_BYTES};
    if (tp_slot_create_buffer(gpu, slot, slot->bytes, GL_MAP_READ_BIT) < 0) return -1;
  }
  if (tp_storage_read(work->output, 0, slot->bytes, (TpBytes){slot->buffer}) < 0) return -1;
  tp_record_transfer(gpu, work->output->object);
  ((Check *)work)->holders++;
  slot->transfer = work;
  tp_storage_add_checks(work->output, bit_of(checks->begun++));
  tp_fence_insert(gpu, &slot->fence);
  return 0;
}

int tp_gpu_check_index(TpStorage *flag, const char *message) {
  size_t bytes = strlen(message) + 1;
  Check *check = tp_allocate(sizeof *check + bytes);
  if (!check) return -1;
  *check = (Check){
      {.run = request_flag, .free = release_check, .output = flag}, flag->gpu->index_checks, 1};
  memcpy(check->message, message, bytes);
  check->checks->unfinished++;
  return tp_work_submit(&check->work);
}

bool tp_gpu_has_index_checks(const TpGpu *gpu) { return gpu->index_checks->unfinished > 0; }

static void begin_waiting(TpGpu *gpu, TpCommand *command) {
  Waiter *waiter = (Waiter *)command;
  tp_work_resume(gpu);
  waiter->begun = gpu->index_checks->begun;
  tp_list_append(&gpu->index_checks->waiters, &waiter->link);
  wake_waiters(gpu->index_checks);
}

TpFuture *tp_gpu_finish_index_checks(TpGpu *gpu) {
  Waiter *waiter = tp_allocate(sizeof *waiter);
  TpFuture *future = waiter ? tp_future_create(NULL) : NULL;
  if (future) {
    *waiter = (Waiter){{.run = begin_waiting}, .future = tp_future_retain(future)};
    if (tp_queue_push(&gpu->queue, &waiter->command, TP_RUN_NOW) == 0) return future;
    tp_future_release(waiter->future);
    tp_future_release(future);
  }
  free(waiter);
  return NULL;
}

static int report_error(TpGpu *gpu, void *unused) {
  const TpFailure *error = gpu->index_checks->latest_error;
  return tp_failure_was_reported(error) ? 0 : tp_fail_with(error);
}

int tp_gpu_report_index_error(TpGpu *gpu) {
  return gpu->index_checks->latest_error ? tp_gpu_call(gpu, report_error, NULL) : 0;
}

void tp_index_checks_stop(TpIndexChecks *checks) {
  for (int i = 0; i < TP_MAX_PENDING_CHECKS; i++) glDeleteBuffers(1, &checks->slots[i].buffer);
}
