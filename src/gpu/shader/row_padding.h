/* Letting a fragment kernel write the padding after its output, so that it needs no `discard`. On
 * llvmpipe, a shader that can discard takes up to three times as long. */
#ifndef TP_GPU_SHADER_ROW_PADDING_H
#define TP_GPU_SHADER_ROW_PADDING_H

#include "gpu/shader/launch.h"

/* For a launch that makes its whole output: it may also draw the unused end of the last row. */
static inline void tp_launch_allow_row_padding(TpLaunch *launch) {
  if (!launch->gpu->caps.skips_branches) tp_launch_define(launch, "DRAWS_ROW_PADDING", 1);
}

#endif
