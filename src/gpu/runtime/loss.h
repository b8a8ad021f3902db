/* Noticing that a device's context has gone, and telling that from GL's other errors. */
#ifndef TP_GPU_RUNTIME_LOSS_H
#define TP_GPU_RUNTIME_LOSS_H

#include <epoxy/gl.h>

#include "gpu/api/device.h"

typedef enum {
  TP_NOT_LOST,
  TP_LOST_TO_RESET,
  TP_LOST_TO_TERMINATE, /* EGL has freed its handles, and may give them out again */
} TpLoss;

/* The first cause is kept. */
void tp_gpu_lose(TpGpu *gpu, TpLoss cause);
/* Fails if the context is known to have gone. */
int tp_gpu_check_not_lost(const TpGpu *gpu);

/* The next two functions need one of the device's contexts to be current. */

/* Fails if the GPU has been reset. A reset ends all work as if it had been done, so a result counts
 * only if this passes after it has arrived. */
int tp_gpu_probe_reset(TpGpu *gpu);
/* Clears GL's errors and gives the most serious, since one tends to cause others. */
GLenum tp_gl_take_error(TpGpu *gpu);

/* The rest is for the GL thread. */

/* Chooses how to ask this context about resets. */
void tp_loss_start(TpGpu *gpu);
/* Fails if GL has recorded an error since the last check. */
int tp_gl_check(const char *doing);
/* Call after any failure. Returns -1. A lost context or a lack of memory replaces the error that it
 * caused, and no GL error is left for later work to find. */
int tp_gpu_diagnose(TpGpu *gpu);

#endif
