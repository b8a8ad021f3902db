#include "core/fork.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/error.h"

static bool forked;

#ifdef __GLIBC__
/* NVIDIA's exit handlers wait for ever for threads that a child does not have. This one is newer,
 * so it runs first, and after the interpreter has finished. */
static void exit_before_driver(int status, void *unused) {
  (void)fflush(NULL);
  _exit(status);
}
#endif

static void note_fork(void) {
  forked = true;
#ifdef __GLIBC__
  on_exit(exit_before_driver, NULL);
#endif
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

int tp_fork_guard(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  if (!forked) return 0;
  return tp_fail(TP_ERROR_DEVICE, "the GPU cannot be used after a fork; start processes with "
                                  "multiprocessing's 'spawn' method");
}

bool tp_fork_happened(void) { return forked; }
