/* One device from the inside: its GL thread and the state that the thread owns. */
#ifndef TP_GPU_RUNTIME_STATE_H
#define TP_GPU_RUNTIME_STATE_H

#include <epoxy/gl.h>

#include "gpu/api/cuda.h"
#include "gpu/interop/gl/state.h"
#include "gpu/memory/pool.h"
#include "gpu/memory/reduction_scratch.h"
#include "gpu/platform/caps.h"
#include "gpu/platform/context.h"
#include "gpu/runtime/fence.h"
#include "gpu/runtime/loss.h"
#include "gpu/runtime/queue.h"
#include "gpu/shader/program.h"
#include "gpu/transfer/read_context.h"
#include "gpu/transfer/staging.h"

struct TpGpu {
  TpRefs refs; /* its owner, and each storage */
  _Atomic TpLoss lost;
  atomic_bool abandoned;
  atomic_bool display_closed; /* under GLX */
  TpGpuInfo info;
  TpCaps caps;
  TpQueue queue;
  TpThread thread;
  TpFuture *stopped;
  TpContext context;
  TpStaging staging;
  TpCourier courier;
  TpSharing sharing;
  TpCudaBridge cuda;
  atomic_int queued_guards, failed_storages, stalled_count;
  atomic_bool will_print_shaders;
  /* As callers see them, ahead of the queue: the memory that their storages take, and its bound. */
  _Atomic int64_t claimed_bytes, memory_limit;
  _Atomic(TpFailure *) stray_index; /* the latest index error; only the GL thread follows it */

  /* Only the GL thread touches the rest. */
  TpPool pool;
  TpMeetings meetings;
  TpPrograms programs;
  TpLink fences;       /* oldest first */
  TpLink downloads;    /* those with chunks still to request, oldest first */
  TpLink stalled;      /* work that waits for memory, oldest first */
  TpFailure *shortage; /* why work last stalled */
  const PFNGLGETGRAPHICSRESETSTATUSPROC *reset_query; /* libepoxy's entry for it, or NULL */
  int64_t probed_ns;
  unsigned expired_waits;
  bool prints_shaders;
  GLuint framebuffer, vertex_array, timer, relay;
  TpProfile *profile;                                /* of the command that is running */
  uint64_t epoch;                                    /* counts the barriers between kernels */
  uint64_t issued_work, flushed_work, finished_work; /* running totals of element operations */
  GLbitfield needed_barriers; /* the kinds of access that earlier shaders' writes may not reach */
};

/* Runs `function` on the GL thread, in order, and returns its status. Blocks. If this thread is
 * interrupted, the function has either run in full or never will. */
int tp_gpu_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);

/* The same, but on this thread if the caller has a context here and the driver rewards that. */
int tp_gpu_call_in_turn(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);

/* The device whose commands this thread is running, or NULL. */
TpGpu *tp_gpu_served(void);
static inline bool tp_gpu_on_thread(const TpGpu *gpu) { return tp_gpu_served() == gpu; }

/* The rest is for the GL thread. Here and elsewhere, that includes a thread that takes its turn. */

/* NULL when this thread stops running commands. */
void tp_gpu_set_runner(TpGpu *gpu);
/* False if the queue is empty. */
bool tp_gpu_run_next(TpGpu *gpu);
/* The status of a function of tp_gpu_call(), which this runs. */
int tp_gpu_run_function(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);
/* Sends off one part of a long kernel. Fails if the rest is not worth running. */
int tp_gpu_end_submission(TpGpu *gpu);

#define TP_SHADER_BARRIERS                                                                         \
  (GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |                             \
   GL_SHADER_STORAGE_BARRIER_BIT)
#define TP_TRANSFER_BARRIERS                                                                       \
  (GL_FRAMEBUFFER_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT |      \
   GL_BUFFER_UPDATE_BARRIER_BIT)

/* Makes what shaders have written visible to these kinds of access. */
void tp_gl_barrier(TpGpu *gpu, GLbitfield access);

#endif
