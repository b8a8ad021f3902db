#include "gpu/fork.h"

#include <pthread.h>

#include "core/error.h"

static bool forked;

static void note_fork(void) { forked = true; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

int tp_fork_guard(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  if (!forked) return 0;
  return tp_fail(TP_ERROR_DEVICE, "the GPU cannot be used after a fork; start processes with "
                                  "multiprocessing's 'spawn' method");
}

bool tp_fork_happened(void) { return forked; }
