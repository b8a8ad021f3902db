#include "core/fork.h"

#include "core/error.h"
#include "core/os.h"

static bool forked;

static void note_fork(void) {
  forked = true;
  /* NVIDIA's exit handlers wait for ever for threads that a child does not have. */
  tp_skip_exit_handlers();
}

static void watch_forks(void) { tp_on_fork(NULL, NULL, note_fork); }

int tp_fork_check(void) {
  static TpOnce once = TP_ONCE_INIT;
  tp_once(&once, watch_forks);
  if (!forked) return 0;
  return tp_fail(TP_ERROR_DEVICE, "the GPU cannot be used after a fork; start processes with "
                                  "multiprocessing's 'spawn' method");
}

bool tp_fork_happened(void) { return forked; }
