/* One device from the inside: its GL thread and the state that the thread owns. */
#ifndef TP_GPU_DEVICE_H
#define TP_GPU_DEVICE_H

#include <epoxy/gl.h>

#include "gpu/caps.h"
#include "gpu/context.h"
#include "gpu/fence.h"
#include "gpu/pool.h"
#include "gpu/program.h"
#include "gpu/queue.h"
#include "gpu/share/state.h"
#include "gpu/staging.h"

struct TpGpu {
  TpRefs refs; /* its owner, and each storage */
  atomic_bool abandoned;
  atomic_bool lost;           /* the context has gone, and libepoxy would abort on a GL call */
  atomic_bool display_closed; /* under GLX */
  TpGpuInfo info;
  TpCaps caps;
  TpQueue queue;
  pthread_t thread;
  TpFuture *stopped;
  TpContext context;
  TpStaging staging;
  TpSharing sharing;
  atomic_int queued_guards, failed_storages;
  _Atomic(TpFailure *) stray_index; /* the latest index error; only the GL thread follows it */

  /* Only the GL thread touches the rest. */
  TpPool pool;
  TpPrograms programs;
  TpLink fences;    /* oldest first */
  TpLink downloads; /* those with chunks still to request, oldest first */
  GLuint framebuffer, vertex_array, timer, relay;
  TpProfile *profile;         /* of the command that is running */
  GLbitfield needed_barriers; /* the kinds of access that earlier shaders' writes may not reach */
};

/* Starts a thread that leaves signals to the interpreter. */
int tp_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Runs `function` on the GL thread, in order, and returns its status. Blocks. */
int tp_gpu_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);

/* The same, but on this thread if the caller has a context here and the driver rewards that. */
int tp_gpu_call_in_turn(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);

/* Fails if the context is known to have gone. The second asks the driver first. */
int tp_gpu_check_not_lost(const TpGpu *gpu);
int tp_gpu_probe(TpGpu *gpu);

/* Whether this thread is running the device's commands. */
bool tp_gpu_on_thread(const TpGpu *gpu);

/* The rest is for the GL thread. Here and elsewhere, that includes a thread that takes its turn. */

/* NULL when this thread stops running commands. */
void tp_gpu_set_runner(const TpGpu *gpu);
/* False if the queue is empty. */
bool tp_gpu_run_next(TpGpu *gpu);

#define TP_SHADER_BARRIERS                                                                         \
  (GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |                             \
   GL_SHADER_STORAGE_BARRIER_BIT)
#define TP_TRANSFER_BARRIERS                                                                       \
  (GL_FRAMEBUFFER_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT |      \
   GL_BUFFER_UPDATE_BARRIER_BIT)

/* Makes what shaders have written visible to these kinds of access. */
void tp_gl_barrier(TpGpu *gpu, GLbitfield access);
/* Fails if GL has recorded an error since the last check. */
int tp_gl_check(const char *doing);

#endif
