/* When to issue memory barriers and when to flush. For the GL thread. */
#ifndef TP_GPU_RUNTIME_PACING_H
#define TP_GPU_RUNTIME_PACING_H

#include "gpu/runtime/state.h"

#define TP_SHADER_BARRIERS                                                                         \
  (GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |                             \
   GL_SHADER_STORAGE_BARRIER_BIT)
#define TP_TRANSFER_BARRIERS                                                                       \
  (GL_FRAMEBUFFER_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT |      \
   GL_BUFFER_UPDATE_BARRIER_BIT)

/* Makes what shaders have written visible to these kinds of access. */
void tp_gl_barrier(TpGpu *gpu, GLbitfield access);

/* Records a launch of this many element operations, and flushes if that is due. */
void tp_pacing_count(TpGpu *gpu, int64_t work);
void tp_pacing_flush(TpGpu *gpu);
/* Submits one part of a long kernel. Fails if the device has been abandoned or lost. */
int tp_gpu_end_submission(TpGpu *gpu);
/* Whether the GPU has so little left to do that waiting for it holds nothing up. */
bool tp_pacing_is_nearly_idle(const TpGpu *gpu);

#endif
