/* Learning, on the GL thread, that the device has caught up. */
#ifndef TP_GPU_FENCE_H
#define TP_GPU_FENCE_H

#include <epoxy/gl.h>

#include "gpu/gpu.h"

typedef struct TpFence {
  TpLink link;
  GLsync sync;
  /* A negative status means that the wait failed with this thread's error. */
  void (*reached)(TpGpu *gpu, struct TpFence *fence, int status);
} TpFence;

/* Has `fence->reached` called once the device has run all the GL commands issued so far. */
void tp_fence_insert(TpGpu *gpu, TpFence *fence);
/* Makes the calls that are due, after waiting up to `timeout_ns` for the first. */
void tp_fences_poll(TpGpu *gpu, int64_t timeout_ns);

#endif
