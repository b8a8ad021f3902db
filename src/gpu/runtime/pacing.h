/* When kernels wait for each other, and when they are sent to the GPU. For the
 * GL thread. */
#ifndef TP_GPU_RUNTIME_PACING_H
#define TP_GPU_RUNTIME_PACING_H

#include "gpu/shader/launch.h"

/* Issues the barrier that the launch needs. Independent kernels overlap. */
void tp_pacing_before(const TpLaunch *launch);
/* `work` is the element operations of the whole launch. */
void tp_pacing_after(const TpLaunch *launch, int64_t work);
void tp_pacing_flush(TpGpu *gpu);
/* Whether the GPU has so little left to do that waiting for it holds nothing up. */
bool tp_pacing_is_nearly_idle(const TpGpu *gpu);

#endif
