/* When to issue memory barriers and when to flush. For the GL thread.
 *
 * A submission is the work between two flushes. Small GPUs reset one that takes 500 ms, and Mali
 * does not report it. So where the GPU's speed is unknown, submissions start small, and are then
 * sized by the times at which fences are reached. */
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

/* The element operations and shared memory of a dispatch or draw, or of one of its groups. */
typedef struct {
  int64_t work, shared_bytes;
} TpCost;

/* How many groups or texels of this cost one submission may have. At least one. */
int64_t tp_pacing_units_per_submission(const TpGpu *gpu, TpCost each);
/* Records a part of a launch that is about to be issued, after ending the submission if the part
 * does not fit. Fails like tp_gpu_end_submission(). */
int tp_pacing_admit(TpGpu *gpu, TpCost cost);
/* For after a launch. */
void tp_pacing_flush_if_idle(TpGpu *gpu);
void tp_pacing_flush(TpGpu *gpu);
/* Submits one part of a long kernel. Fails if the device has been abandoned or lost, or on a GL
 * error. */
int tp_gpu_end_submission(TpGpu *gpu);
/* Whether the GPU has so little left to do that waiting for it holds nothing up. */
bool tp_pacing_is_nearly_idle(const TpGpu *gpu);

/* For fence.c. */
void tp_pacing_note_inserted(TpGpu *gpu, TpFence *fence);
void tp_pacing_note_reached(TpGpu *gpu, const TpFence *fence);

#endif
