/* On llvmpipe, a fragment shader that can discard takes up to three times as long. */
#ifndef TP_GPU_SHADER_OVERRUN_H
#define TP_GPU_SHADER_OVERRUN_H

#include "gpu/shader/launch.h"

/* For a launch that makes its whole output: it may also draw the unused end of the last row. */
static inline void tp_launch_allow_overrun(TpLaunch *launch) {
  if (!launch->gpu->caps.skips_branches) tp_launch_define(launch, "MAY_OVERRUN", 1);
}

#endif
