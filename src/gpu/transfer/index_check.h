/* The check of indices that are on the device.
 *
 * A kernel has reduced the indices to one flag, which is read like any download: into a buffer,
 * behind a fence. Later kernels do not wait for it. Their storages inherit the check as pending,
 * and fail when the flag turns out to be set. Fences are reached in order, so that is known before
 * any read of those storages ends. */
#ifndef TP_GPU_TRANSFER_INDEX_CHECK_H
#define TP_GPU_TRANSFER_INDEX_CHECK_H

#include "gpu/transfer/staging.h"

/* One for each bit of `TpStorage.pending_checks`. A further check waits for the oldest. */
enum { TP_MAX_PENDING_CHECKS = 64 };

typedef struct TpIndexChecks {
  atomic_int unfinished;             /* queued, stalled or pending */
  _Atomic(TpFailure *) latest_error; /* other threads only compare it with NULL */
  /* Only the GL thread touches the rest. Check number n has slot n % TP_MAX_PENDING_CHECKS. */
  TpSlot slots[TP_MAX_PENDING_CHECKS];
  uint64_t begun, ended;
  TpLink waiters; /* oldest first */
} TpIndexChecks;

/* For the GL thread, when no check is pending. */
void tp_index_checks_stop(TpIndexChecks *checks);

#endif
