/* Measuring how a driver's arithmetic rounds. GLSL promises little, and a driver's name says
 * nothing of it, so the library uses a built-in operator only where a probe has seen it give IEEE's
 * results. The answers go into the device's `caps.arithmetic` and `info`. For the GL thread. */
#ifndef TP_GPU_KERNELS_PROBE_PROBE_H
#define TP_GPU_KERNELS_PROBE_PROBE_H

#include "gpu/kernels/job.h"

/* For a device that has just opened. A probe that cannot run leaves the code that needs nothing. */
void tp_probe_floats(TpGpu *gpu);

#endif
