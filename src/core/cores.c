#include "core/cores.h"

#include <sched.h>
#include <stdatomic.h>

enum {
  /* Longer than a tiny op and its read take on a GPU. */
  SHORT_SPIN_NS = 60000,
  /* Sleeping and waking costs up to 50 microseconds, which after this long is a few percent. */
  LONG_SPIN_NS = 1000000,
  /* The caller, the GL thread, and as many again for everything else. */
  CORES_FOR_LONG_SPIN = 4,
};

int tp_core_count(void) {
  static atomic_int count;
  cpu_set_t allowed;
  if (count == 0)
    count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return count;
}

int64_t tp_spin_ns(void) {
  int cores = tp_core_count();
  return cores == 1 ? 0 : cores < CORES_FOR_LONG_SPIN ? SHORT_SPIN_NS : LONG_SPIN_NS;
}
