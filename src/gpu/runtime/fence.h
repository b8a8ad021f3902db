/* Fences that call back, on the GL thread, when the GPU has finished the commands before them. */
#ifndef TP_GPU_RUNTIME_FENCE_H
#define TP_GPU_RUNTIME_FENCE_H

#include <epoxy/gl.h>

#include "gpu/api/device.h"

/* How long a wait for the device may delay a new command. */
enum { TP_FENCE_SLICE_NS = 100000 };

typedef struct TpFence {
  TpLink link;
  uint64_t work; /* `issued_work` when the fence was inserted */
  GLsync sync;   /* NULL if the driver could not make one */
  /* When the first kernel since the fence before was issued, when this fence was inserted, and when
   * it was last seen not to have been reached. */
  int64_t begun_ns, inserted_ns, pending_ns;
  /* A negative status means that the device is lost, which is this thread's error. */
  void (*reached)(TpGpu *gpu, struct TpFence *fence, int status);
} TpFence;

/* Has `fence->reached` called once the device has run all the GL commands issued so far. */
void tp_fence_insert(TpGpu *gpu, TpFence *fence);
/* Calls back the fences that have signalled, after waiting up to `timeout_ns` for the first. */
void tp_fences_poll(TpGpu *gpu, int64_t timeout_ns);
/* Waits for this fence and calls back no other, so that it may be used in the middle of a launch.
 * Gives up if the device is abandoned. */
void tp_fence_wait(TpGpu *gpu, TpFence *fence);

#endif
