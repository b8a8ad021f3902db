#include "gpu/runtime/state.h"

#include <stdlib.h>

#include "core/fork.h"
#include "gpu/memory/work.h"
#include "gpu/platform/glx.h"
#include "gpu/runtime/pacing.h"

enum {
  /* Commands in the queue. Each holds about a kilobyte. */
  MAX_BACKLOG = 1024,
  /* How long a wait for the device may delay a new command. */
  FENCE_SLICE_NS = 100000,
  /* A probe costs a microsecond, and a terminated context works on while it is current. */
  PROBE_INTERVAL_NS = 100000,
};

static _Thread_local TpGpu *served; /* by this thread */

void tp_gl_barrier(TpGpu *gpu, GLbitfield access) {
  if (!(gpu->needed_barriers & access)) return;
  glMemoryBarrier(access);
  gpu->needed_barriers &= ~access;
}

int tp_gpu_end_submission(TpGpu *gpu) {
  /* llvmpipe would queue minutes of work, which nothing could then call off. */
  if (gpu->info.adapter.software)
    glFinish();
  else
    glFlush();
  return gpu->abandoned ? tp_fail(TP_ERROR_DEVICE, "the device is closed") : tp_gpu_probe(gpu);
}

typedef struct {
  TpGpu *gpu;
  const TpGpuOptions *options;
  const TpContext *host; /* to share with, or NULL */
  TpFuture *started;
} Start;

static void stop_gl(TpGpu *gpu) {
  tp_gpu_abandon(gpu);
  tp_work_resume(gpu);
  tp_courier_stop(gpu);
  tp_staging_stop_copiers(&gpu->staging);
  /* What a lost context had has gone with it. With none current the GL calls below do nothing, and
   * only host memory is freed. */
  TpContext context = gpu->context;
  if (tp_gpu_probe(gpu) < 0) tp_context_bind(&(TpBinding){0});
  if (gpu->lost == TP_LOST_TO_TERMINATE) context.handle = NULL;
  tp_staging_delete_slots(&gpu->staging);
  tp_sharing_stop(gpu);
  tp_cuda_trim(gpu);
  tp_programs_clear(&gpu->programs);
  tp_pool_clear(gpu);
  tp_meetings_clear(&gpu->meetings);
  glDeleteBuffers(1, &gpu->relay);
  glFinish();
  tp_context_close(&context);
}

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
  tp_loss_start(gpu);
  tp_sharing_start(gpu);
  if (tp_gl_check("opening the device") == 0) return 0;
  stop_gl(gpu);
  return -1;
}

TpGpu *tp_gpu_served(void) { return served; }

void tp_gpu_set_runner(TpGpu *gpu) { served = gpu; }

bool tp_gpu_run_next(TpGpu *gpu) {
  TpCommand *command = tp_queue_pop(&gpu->queue);
  if (!command) return false;
  int64_t now_ns = tp_now_ns();
  if (now_ns - gpu->probed_ns >= PROBE_INTERVAL_NS) {
    tp_gpu_probe(gpu);
    gpu->probed_ns = now_ns;
  }
  tp_work_drop_unwanted(gpu);
  command->run(gpu, command);
  tp_fences_poll(gpu, 0);
  return true;
}

static void give_turns(TpGpu *gpu) {
  tp_context_bind(&(TpBinding){0});
  tp_queue_park(&gpu->queue);
  if (gpu->lost) return;
  /* A terminated context that was not current is freed at once, and another may have its handle. */
  bool bound = tp_context_bind(&(TpBinding){gpu->context});
  if (bound && (tp_gpu_probe_reset(gpu) < 0 || tp_sharing_finds_marker(gpu))) return;
  tp_gpu_lose(gpu, TP_LOST_TO_TERMINATE);
  tp_context_bind(&(TpBinding){0});
}

static void serve(TpGpu *gpu) {
  for (;;) {
    bool worked = false;
    while (gpu->queue.turns_wanted == 0 && tp_gpu_run_next(gpu)) worked = true;
    if (worked && !gpu->lost) tp_pacing_flush(gpu);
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
  tp_gpu_set_runner(start.gpu);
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
  tp_courier_init(&gpu->courier);
  tp_mutex_init(&gpu->sharing.guests_lock);
  tp_pool_init(&gpu->pool);
  tp_programs_init(&gpu->programs);
  tp_list_init(&gpu->fences);
  tp_list_init(&gpu->downloads);
  tp_list_init(&gpu->stalled);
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
    if (running && status < 0) tp_thread_join(start.gpu->thread);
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
    tp_thread_join(gpu->thread);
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
  tp_courier_destroy(&gpu->courier);
  tp_mutex_destroy(&gpu->sharing.guests_lock);
  tp_future_release(gpu->stopped);
  tp_failure_release(gpu->stray_index);
  tp_failure_release(gpu->shortage);
  free(gpu);
}

const TpGpuInfo *tp_gpu_info(const TpGpu *gpu) { return &gpu->info; }

int tp_gpu_check(const TpGpu *gpu) {
  if (tp_fork_guard() < 0) return -1;
  if (gpu->queue.state != TP_QUEUE_OPEN) return tp_fail(TP_ERROR_DEVICE, "the device is closed");
  return tp_gpu_check_not_lost(gpu);
}

bool tp_gpu_is_backlogged(const TpGpu *gpu) { return gpu->queue.length > MAX_BACKLOG; }

int tp_gpu_run_function(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument) {
  if (tp_gpu_check_not_lost(gpu) < 0) return -1;
  tp_work_drop_unwanted(gpu);
  return function(gpu, argument) < 0 ? tp_gpu_diagnose(gpu) : 0;
}

typedef struct {
  TpCommand command;
  TpRefs refs;
  /* By the GL thread to run it, or by its caller to call it off: the argument is on its stack. */
  atomic_bool taken;
  int (*function)(TpGpu *gpu, void *argument);
  void *argument;
  TpFuture *future;
} Call;

static void free_call(Call *call) {
  tp_future_release(call->future);
  free(call);
}

static void run_call(TpGpu *gpu, TpCommand *command) {
  Call *call = (Call *)command;
  if (!atomic_exchange(&call->taken, true))
    tp_future_finish(call->future, tp_gpu_run_function(gpu, call->function, call->argument));
  if (tp_refs_drop(&call->refs)) free_call(call);
}

static int wait_for_call(Call *call) {
  if (tp_future_await(call->future) == 0) return tp_future_status(call->future);
  if (atomic_exchange(&call->taken, true) && !tp_fork_happened())
    while (!tp_future_wait(call->future, INT32_MAX)) continue;
  return -1;
}

int tp_gpu_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument) {
  Call *call = tp_allocate(sizeof *call);
  if (!call) return -1;
  *call = (Call){{.run = run_call}, 2, false, function, argument, tp_future_create(NULL)};
  bool queued = call->future && tp_queue_push(&gpu->queue, &call->command, TP_RUN_NOW) == 0;
  int status = queued ? wait_for_call(call) : -1;
  if (!queued || tp_refs_drop(&call->refs)) free_call(call);
  return status;
}
