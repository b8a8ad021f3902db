/* Running the commands in a device's queue. For the GL thread. */
#ifndef TP_GPU_RUNTIME_LOOP_H
#define TP_GPU_RUNTIME_LOOP_H

#include "gpu/runtime/state.h"

/* Returns when the queue has closed. */
void tp_gpu_serve(TpGpu *gpu);
/* False if the queue is empty. */
bool tp_gpu_run_next(TpGpu *gpu);

#endif
