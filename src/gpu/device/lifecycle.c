/* Opening and closing a device: the one place that knows all of its parts. */
#include <stdlib.h>

#include "gpu/interop/cuda/bridge.h"
#include "gpu/interop/gl/state.h"
#include "gpu/kernels/probe/probe.h"
#include "gpu/memory/reduction_scratch.h"
#include "gpu/memory/work.h"
#include "gpu/runtime/loop.h"
#include "gpu/shader/program.h"
#include "gpu/transfer/index_check.h"
#include "gpu/transfer/read_context.h"

typedef struct {
  TpGpu gpu;
  TpThread thread;
  TpFuture *stopped;
  TpStorages storages;
  TpPool pool;
  TpReductionScratch reduction_scratch;
  TpStaging staging;
  TpReadContext read_context;
  TpIndexChecks index_checks;
  TpPrograms programs;
  TpSharing sharing;
  TpCudaBridge cuda;
} Device;

static Device *device_of(TpGpu *gpu) { return TP_CONTAINER_OF(gpu, Device, gpu); }

typedef struct {
  TpGpu *gpu;
  const TpGpuOptions *options;
  const TpContext *host; /* to share with, or NULL */
  TpFuture *started;
} Start;

/* On NVIDIA's driver, a process has crashed while several threads each set up a context. */
static TpMutex context_lock = TP_MUTEX_INIT;

/* Returns the context, for the caller to close. */
static TpContext stop_gl(TpGpu *gpu) {
  tp_gpu_abandon(gpu);
  tp_work_resume(gpu);
  tp_read_context_stop(gpu);
  tp_staging_stop_copiers(gpu->staging);
  /* A lost context's objects are already gone. With no context current, or with that one, the GL
   * calls below do nothing, and only host memory is freed. */
  TpContext context = gpu->context;
  if (tp_gpu_probe(gpu) < 0 && !context.system->calls_need_a_context)
    tp_context_bind(&(TpBinding){0});
  if (gpu->lost == TP_LOST_TO_TERMINATE) context.handle = NULL;
  tp_staging_delete_slots(gpu->staging);
  tp_index_checks_stop(gpu->index_checks);
  tp_sharing_stop(gpu);
  tp_group_marker_delete(&gpu->group_marker);
  tp_cuda_trim(gpu);
  tp_programs_clear(gpu->programs);
  tp_pool_clear(gpu);
  tp_reduction_scratch_clear(gpu->reduction_scratch);
  glDeleteBuffers(1, &gpu->storages->upload_buffer);
  glFinish();
  return context;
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
  /* Windows resets the GPU after 2 s, and a driver's name does not tell a laptop from a server. */
  gpu->caps.times_submissions |= gpu->context.system->resets_long_submissions;
  /* These stay bound for the life of the context. */
  glGenFramebuffers(1, &gpu->framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, gpu->framebuffer);
  glGenVertexArrays(1, &gpu->vertex_array);
  glBindVertexArray(gpu->vertex_array);
  glGenQueries(1, &gpu->timer);
  glGenBuffers(1, &gpu->storages->upload_buffer);
  glDisable(GL_DITHER);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
  tp_loss_start(gpu);
  tp_group_marker_create(&gpu->group_marker);
  tp_sharing_start(gpu);
  gpu->doubles = tp_caps_doubles(adapter);
  if (tp_gl_check("opening the device") == 0) {
    tp_probe_floats(gpu);
    return 0;
  }
  TpContext context = stop_gl(gpu);
  tp_context_close(&context);
  return -1;
}

static void *run_gl_thread(void *argument) {
  Start start = *(Start *)argument;
  tp_gpu_set_served(start.gpu);
  tp_mutex_lock(&context_lock);
  int status = start_gl(start.gpu, start.options, start.host);
  tp_mutex_unlock(&context_lock);
  tp_future_finish(start.started, status);
  tp_future_release(start.started);
  if (status < 0) return NULL;
  tp_gpu_serve(start.gpu);
  TpContext context = stop_gl(start.gpu);
  tp_mutex_lock(&context_lock);
  tp_context_close(&context);
  tp_mutex_unlock(&context_lock);
  return NULL;
}

static void destroy(TpGpu *gpu) {
  tp_gpu_free_spent(gpu);
  tp_queue_destroy(&gpu->queue);
  tp_staging_destroy(gpu->staging);
  tp_read_context_destroy(gpu->read_context);
  tp_mutex_destroy(&gpu->sharing->contexts_lock);
  tp_failure_release(gpu->index_checks->latest_error);
  tp_failure_release(gpu->storages->shortage);
  tp_future_release(device_of(gpu)->stopped);
  free(device_of(gpu));
}

static TpGpu *create_gpu(void) {
  Device *device = tp_fork_check() == 0 ? tp_allocate(sizeof *device) : NULL;
  if (!device) return NULL;
  TpGpu *gpu = &device->gpu;
  *gpu = (TpGpu){.refs = 1,
                 .storages = &device->storages,
                 .pool = &device->pool,
                 .reduction_scratch = &device->reduction_scratch,
                 .staging = &device->staging,
                 .read_context = &device->read_context,
                 .index_checks = &device->index_checks,
                 .programs = &device->programs,
                 .sharing = &device->sharing,
                 .cuda = &device->cuda,
                 .before_command = tp_work_drop_unwanted,
                 .destroy = destroy};
  tp_queue_init(&gpu->queue);
  tp_list_init(&gpu->fences);
  tp_list_init(&gpu->storages->stalled);
  tp_list_init(&gpu->storages->unverified);
  tp_pool_init(gpu->pool);
  tp_staging_init(gpu->staging);
  tp_read_context_init(gpu->read_context);
  tp_list_init(&gpu->index_checks->waiters);
  tp_programs_init(gpu->programs);
  tp_mutex_init(&gpu->sharing->contexts_lock);
  device->stopped = tp_future_create(NULL);
  if (device->stopped) return gpu;
  tp_gpu_release(gpu);
  return NULL;
}

static TpGpu *open_gpu(const TpGpuOptions *options, const TpContext *host) {
  Start start = {create_gpu(), options, host, tp_future_create(NULL)};
  int status = start.gpu && start.started ? 0 : -1;
  if (status == 0) {
    tp_future_retain(start.started);
    status = tp_thread_start(&device_of(start.gpu)->thread, "tensorpy-gl", run_gl_thread, &start);
    bool running = status == 0;
    if (running) status = tp_future_join(start.started);
    if (running && status < 0) tp_thread_join(device_of(start.gpu)->thread);
    if (!running) tp_future_release(start.started);
  }
  tp_future_release(start.started);
  if (status == 0) return start.gpu;
  tp_gpu_release(start.gpu);
  return NULL;
}

TpGpu *tp_gpu_open(const TpGpuOptions *options) { return open_gpu(options, NULL); }

/* The watch on the display holds a reference. */
static void close_with_display(void *owner) {
  TpGpu *gpu = owner;
  tp_gpu_close(gpu);
  gpu->display_closed = true;
  tp_gpu_release(gpu);
}

static TpGpu *open_beside(const TpGpuOptions *options, const TpBinding *host) {
  if (!host->context.system->shares_only_when_idle) return open_gpu(options, &host->context);
  tp_context_bind(&(TpBinding){0});
  TpGpu *gpu = open_gpu(options, &host->context);
  if (tp_context_bind(host)) return gpu;
  if (gpu) tp_gpu_close(gpu);
  tp_gpu_release(gpu);
  tp_fail(TP_ERROR_DEVICE, "the caller's context could not be made current again");
  return NULL;
}

TpGpu *tp_gpu_open_shared(const TpGpuOptions *options) {
  TpBinding binding = tp_context_current();
  TpContext host = binding.context;
  if (!host.handle) {
    tp_fail(TP_ERROR_DEVICE, "no %s context is current on this thread; make one current first",
            tp_wording.host_systems);
    return NULL;
  }
  if (tp_context_check_host(&host) < 0) return NULL;
  TpGpu *gpu = open_beside(options, &binding);
  if (!gpu || !host.system->watch_display) return gpu;
  tp_refs_add(&gpu->refs);
  if (host.system->watch_display(host.display, close_with_display, gpu) == 0) return gpu;
  tp_gpu_release(gpu);
  tp_gpu_close(gpu);
  tp_gpu_release(gpu);
  return NULL;
}

static int set_choices(TpGpu *gpu, void *choices) {
  tp_caps_set_choices(&gpu->caps, &gpu->info, *(TpChoices *)choices);
  return 0;
}

int tp_gpu_set_choices(TpGpu *gpu, TpChoices choices) {
  return tp_gpu_call(gpu, set_choices, &choices);
}

TpChoices tp_gpu_choices(const TpGpu *gpu) { return tp_caps_choices(&gpu->caps); }

void tp_gpu_close(TpGpu *gpu) {
  if (tp_fork_happened()) return;
  Device *device = device_of(gpu);
  if (tp_queue_begin_close(&gpu->queue)) {
    tp_thread_join(device->thread);
    tp_future_finish(device->stopped, 0);
    const TpWindowSystem *system = gpu->context.system;
    if (system->unwatch_display && system->unwatch_display(gpu)) tp_gpu_release(gpu);
  }
  tp_future_join(device->stopped);
}

static int empty_pools(TpGpu *gpu, void *unused) {
  tp_pool_empty(gpu->pool);
  tp_cuda_trim(gpu);
  return 0;
}

int tp_gpu_empty_pool(TpGpu *gpu) { return tp_gpu_call(gpu, empty_pools, NULL); }
