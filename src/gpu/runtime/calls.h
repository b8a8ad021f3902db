/* Running a function with the device's context, in the queue's order, and waiting for it. */
#ifndef TP_GPU_RUNTIME_CALLS_H
#define TP_GPU_RUNTIME_CALLS_H

#include "gpu/runtime/state.h"

typedef int TpGpuFunction(TpGpu *gpu, void *argument);

/* Returns the function's status. Blocks. If this thread is interrupted, the function has either run
 * in full or never will. */
int tp_gpu_call(TpGpu *gpu, TpGpuFunction *function, void *argument);
/* Like tp_gpu_call(), but runs on the calling thread if that has a context of its own and the
 * driver is faster so (`runs_on_caller`). */
int tp_gpu_call_on_caller(TpGpu *gpu, TpGpuFunction *function, void *argument);

/* Runs the function now, and diagnoses any failure. For the GL thread. */
int tp_gpu_run_function(TpGpu *gpu, TpGpuFunction *function, void *argument);

#endif
