#include "gpu/device.h"

#include <signal.h>
#include <stdlib.h>

#include "gpu/fork.h"
#include "gpu/glx.h"

enum {
  /* Commands in the queue. Each holds about a kilobyte. */
  MAX_BACKLOG = 1024,
  /* How long a wait for the device may delay a new command. */
  FENCE_SLICE_NS = 100000,
};

static _Thread_local const TpGpu *served; /* by this thread */

int tp_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int error = pthread_create(thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (error) return tp_fail(TP_ERROR_DEVICE, "could not start a thread");
  pthread_setname_np(*thread, name);
  return 0;
}

void tp_gl_barrier(TpGpu *gpu, GLbitfield access) {
  if (!(gpu->needed_barriers & access)) return;
  glMemoryBarrier(access);
  gpu->needed_barriers &= ~access;
}

int tp_gl_check(const char *doing) {
  GLenum error = glGetError();
  if (error == GL_NO_ERROR) return 0;
  /* A driver may keep one flag for each kind of error. */
  for (int more = 0; more < 8 && glGetError() != GL_NO_ERROR; more++) continue;
  if (error == GL_OUT_OF_MEMORY) return tp_fail(TP_ERROR_MEMORY, "out of GPU memory in %s", doing);
  return tp_fail(TP_ERROR_DEVICE, "GL error 0x%x in %s", error, doing);
}

typedef struct {
  TpGpu *gpu;
  const TpGpuOptions *options;
  const TpContext *host; /* to share with, or NULL */
  TpFuture *started;
} Start;

static int start_gl(TpGpu *gpu, const TpGpuOptions *options, const TpContext *host) {
  TpAdapter *adapter = &gpu->info.adapter;
  if ((host ? tp_context_open_shared(host, options->level, &gpu->context, adapter)
            : tp_context_open(options->adapter, options->level, &gpu->context, adapter)) < 0)
    return -1;
  gpu->info.backend = options->backend;
  if (tp_caps_query(options->min_limits, &gpu->info, &gpu->caps) < 0) {
    tp_context_close(&gpu->context);
    return -1;
  }
  /* These stay bound for the life of the context. */
  glGenFramebuffers(1, &gpu->framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, gpu->framebuffer);
  glGenVertexArrays(1, &gpu->vertex_array);
  glBindVertexArray(gpu->vertex_array);
  glGenQueries(1, &gpu->timer);
  glGenBuffers(1, &gpu->relay);
  glDisable(GL_DITHER);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
  tp_sharing_start(gpu);
  return 0;
}

int tp_gpu_check_not_lost(const TpGpu *gpu) {
  if (!gpu->lost) return 0;
  return tp_fail(TP_ERROR_DEVICE, "the device's context has gone: something in this process called "
                                  "eglTerminate, as glfw.terminate() does; open a new Device");
}

int tp_gpu_probe(TpGpu *gpu) {
  if (!gpu->lost && !tp_context_is_alive(&gpu->context)) gpu->lost = true;
  return tp_gpu_check_not_lost(gpu);
}

static void stop_gl(TpGpu *gpu) {
  tp_staging_stop_copiers(&gpu->staging);
  if (tp_gpu_probe(gpu) < 0) return;
  tp_staging_delete_slots(&gpu->staging);
  tp_sharing_stop(gpu);
  tp_programs_clear(&gpu->programs);
  tp_pool_clear(gpu);
  glDeleteBuffers(1, &gpu->relay);
  glFinish();
  tp_context_close(&gpu->context);
}

bool tp_gpu_on_thread(const TpGpu *gpu) { return served == gpu; }

void tp_gpu_set_runner(const TpGpu *gpu) { served = gpu; }

bool tp_gpu_run_next(TpGpu *gpu) {
  TpCommand *command = tp_queue_pop(&gpu->queue);
  if (!command) return false;
  tp_gpu_probe(gpu);
  command->run(gpu, command);
  tp_fences_poll(gpu, 0);
  return true;
}

static void give_turns(TpGpu *gpu) {
  tp_context_bind(&(TpBinding){0});
  tp_queue_park(&gpu->queue);
  if (!tp_context_bind(&(TpBinding){gpu->context})) gpu->lost = true;
}

static void serve(TpGpu *gpu) {
  tp_gpu_set_runner(gpu);
  for (;;) {
    bool worked = false;
    while (gpu->queue.turns_wanted == 0 && tp_gpu_run_next(gpu)) worked = true;
    if (worked && !gpu->lost) glFlush();
    if (gpu->queue.turns_wanted > 0)
      give_turns(gpu);
    else if (!tp_list_is_empty(&gpu->fences))
      tp_fences_poll(gpu, FENCE_SLICE_NS);
    else if (!tp_queue_wait(&gpu->queue))
      return;
  }
}

static void *run_gl_thread(void *argument) {
  Start start = *(Start *)argument;
  int status = start_gl(start.gpu, start.options, start.host);
  tp_future_finish(start.started, status);
  tp_future_release(start.started);
  if (status == 0) {
    serve(start.gpu);
    stop_gl(start.gpu);
  }
  return NULL;
}

static TpGpu *create_gpu(void) {
  TpGpu *gpu = tp_fork_guard() == 0 ? tp_allocate(sizeof *gpu) : NULL;
  if (!gpu) return NULL;
  atomic_init(&gpu->refs, 1);
  tp_queue_init(&gpu->queue);
  tp_staging_init(&gpu->staging);
  pthread_mutex_init(&gpu->sharing.guests_lock, NULL);
  tp_pool_init(&gpu->pool);
  tp_programs_init(&gpu->programs);
  tp_list_init(&gpu->fences);
  tp_list_init(&gpu->downloads);
  gpu->stopped = tp_future_create(NULL);
  if (gpu->stopped) return gpu;
  tp_gpu_release(gpu);
  return NULL;
}

static TpGpu *open_gpu(const TpGpuOptions *options, const TpContext *host) {
  Start start = {create_gpu(), options, host, tp_future_create(NULL)};
  int status = start.gpu && start.started ? 0 : -1;
  if (status == 0) {
    tp_future_retain(start.started);
    status = tp_thread_start(&start.gpu->thread, "tensorpy-gl", run_gl_thread, &start);
    bool running = status == 0;
    if (running) status = tp_future_join(start.started);
    if (running && status < 0) pthread_join(start.gpu->thread, NULL);
    if (!running) tp_future_release(start.started);
  }
  tp_future_release(start.started);
  if (status == 0) return start.gpu;
  tp_gpu_release(start.gpu);
  return NULL;
}

TpGpu *tp_gpu_open(const TpGpuOptions *options) { return open_gpu(options, NULL); }

TpGpu *tp_gpu_open_shared(const TpGpuOptions *options) {
  TpContext host = tp_context_current().context;
  if (!host.handle) {
    tp_fail(TP_ERROR_DEVICE,
            "no EGL or GLX context is current on this thread; make one current first");
    return NULL;
  }
  TpGpu *gpu = open_gpu(options, &host);
  if (!gpu || !host.glx || tp_glx_close_with_display(gpu, host.display) == 0) return gpu;
  tp_gpu_close(gpu);
  tp_gpu_release(gpu);
  return NULL;
}

void tp_gpu_abandon(TpGpu *gpu) { gpu->abandoned = true; }

void tp_gpu_close(TpGpu *gpu) {
  if (tp_fork_happened()) return;
  if (tp_queue_begin_close(&gpu->queue)) {
    pthread_join(gpu->thread, NULL);
    tp_future_finish(gpu->stopped, 0);
    tp_glx_forget(gpu);
  }
  tp_future_join(gpu->stopped);
}

void tp_gpu_release(TpGpu *gpu) {
  /* A forked child has none of the threads, which may have held the locks. */
  if (!gpu || !tp_refs_drop(&gpu->refs) || tp_fork_happened()) return;
  tp_queue_destroy(&gpu->queue);
  tp_staging_destroy(&gpu->staging);
  pthread_mutex_destroy(&gpu->sharing.guests_lock);
  tp_future_release(gpu->stopped);
  tp_failure_release(gpu->stray_index);
  free(gpu);
}

const TpGpuInfo *tp_gpu_info(const TpGpu *gpu) { return &gpu->info; }

int tp_gpu_check(const TpGpu *gpu) {
  if (tp_fork_guard() < 0) return -1;
  if (gpu->queue.state != TP_QUEUE_OPEN) return tp_fail(TP_ERROR_DEVICE, "the device is closed");
  return tp_gpu_check_not_lost(gpu);
}

bool tp_gpu_is_backlogged(const TpGpu *gpu) { return gpu->queue.length > MAX_BACKLOG; }

typedef struct {
  TpCommand command;
  int (*function)(TpGpu *gpu, void *argument);
  void *argument;
  TpFuture *future;
} Call;

static void run_call(TpGpu *gpu, TpCommand *command) {
  /* The call lives on its caller's stack, which may unwind as soon as the future is done. */
  Call call = *(Call *)command;
  tp_future_retain(call.future);
  tp_future_finish(call.future,
                   tp_gpu_check_not_lost(gpu) < 0 ? -1 : call.function(gpu, call.argument));
  tp_future_release(call.future);
}

int tp_gpu_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument) {
  Call call = {{.run = run_call}, function, argument, tp_future_create(NULL)};
  if (!call.future) return -1;
  int status = tp_queue_push(&gpu->queue, &call.command, TP_RUN_NOW);
  if (status == 0) status = tp_future_join(call.future);
  tp_future_release(call.future);
  return status;
}
