/* The caller's side of sharing: recognising its context, lending it one, and the fences. These are
 * the only GL calls that are made in a context of the caller's. */
#include <epoxy/egl.h>
#include <stdlib.h>

#include "gpu/interop/gl/state.h"

struct TpGuest {
  TpGuest *next;
  TpGpu *gpu; /* held while the guest is in use */
  TpContext context;
  TpBinding displaced;
  EGLenum displaced_api; /* it decides what kind of context the caller makes next */
  int depth;             /* of nested entries on its thread */
};

static _Thread_local TpGuest *entered_guests; /* innermost first */

bool tp_gpu_shares_current(const TpGpu *gpu) {
  return tp_gpu_check(gpu) == 0 && tp_context_is_current() && tp_context_is_alive(&gpu->context) &&
         tp_group_marker_is_visible(&gpu->group_marker);
}

void tp_sharing_start(TpGpu *gpu) {
  TpSharing *sharing = gpu->sharing;
  /* This overrides the filters of a caller's texture, which could leave it incomplete. */
  glGenSamplers(1, &sharing->sampler);
  glSamplerParameteri(sharing->sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glSamplerParameteri(sharing->sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glGenFramebuffers(2, sharing->framebuffers);
  glFinish();
}

static void destroy_guest(const TpGpu *gpu, TpGuest *guest) {
  if (gpu->lost != TP_LOST_TO_TERMINATE) tp_context_destroy(&guest->context);
  free(guest);
}

void tp_sharing_stop(TpGpu *gpu) {
  TpSharing *sharing = gpu->sharing;
  tp_exports_clear(gpu);
  glDeleteSamplers(1, &sharing->sampler);
  for (int i = 0; i < TP_MAX_STAND_INS; i++) glDeleteTextures(1, &sharing->stand_ins[i].name);
  tp_mutex_lock(&sharing->guests_lock);
  while (sharing->idle_guests) {
    TpGuest *guest = sharing->idle_guests;
    sharing->idle_guests = guest->next;
    destroy_guest(gpu, guest);
  }
  tp_mutex_unlock(&sharing->guests_lock);
}

/* A context is current on one thread at most, so each thread needs its own. The one used last comes
 * first, so that a single thread finds its framebuffers and vertex arrays again. */
static TpGuest *take_guest(TpGpu *gpu) {
  tp_mutex_lock(&gpu->sharing->guests_lock);
  TpGuest *guest = gpu->sharing->idle_guests;
  if (guest) gpu->sharing->idle_guests = guest->next;
  tp_mutex_unlock(&gpu->sharing->guests_lock);
  if (guest) return guest;
  guest = tp_allocate(sizeof *guest);
  if (!guest) return NULL;
  guest->context = gpu->context;
  if (tp_context_create(&guest->context, gpu->context.handle)) return guest;
  free(guest);
  tp_fail(TP_ERROR_DEVICE, "the driver would not make a context that shares with the device");
  return NULL;
}

static void return_guest(TpGpu *gpu, TpGuest *guest) {
  tp_mutex_lock(&gpu->sharing->guests_lock);
  if (gpu->queue.state == TP_QUEUE_OPEN) {
    guest->next = gpu->sharing->idle_guests;
    gpu->sharing->idle_guests = guest;
  } else {
    destroy_guest(gpu, guest);
  }
  tp_mutex_unlock(&gpu->sharing->guests_lock);
}

static void restore_displaced(const TpGuest *guest) {
  tp_context_bind(&guest->displaced);
  if (guest->displaced_api != EGL_NONE) eglBindAPI(guest->displaced_api);
}

TpGuest *tp_gpu_enter_guest(TpGpu *gpu) {
  if (tp_gpu_check(gpu) < 0 || tp_gpu_probe(gpu) < 0) return NULL;
  TpBinding displaced = tp_context_current();
  if (entered_guests && entered_guests->gpu == gpu &&
      entered_guests->context.handle == displaced.context.handle) {
    entered_guests->depth++;
    return entered_guests;
  }
  TpGuest *guest = take_guest(gpu);
  if (!guest) return NULL;
  guest->displaced = displaced;
  guest->displaced_api = epoxy_has_egl() ? eglQueryAPI() : EGL_NONE;
  if (!tp_context_bind(&(TpBinding){guest->context})) {
    restore_displaced(guest);
    return_guest(gpu, guest);
    tp_fail(TP_ERROR_DEVICE, "the driver would not make the device's context current");
    return NULL;
  }
  tp_refs_add(&gpu->refs);
  guest->next = entered_guests;
  guest->gpu = gpu;
  guest->depth = 1;
  entered_guests = guest;
  return guest;
}

int tp_gpu_leave_guest(TpGuest *guest) {
  TpGuest **place = &entered_guests;
  TpGuest *later = NULL; /* entered just after this one */
  for (; *place && *place != guest; place = &later->next) later = *place;
  if (!*place)
    return tp_fail(TP_ERROR_DEVICE, "gl_context() must be left on the thread that entered it");
  if (--guest->depth > 0) return 0;
  *place = guest->next;
  TpGpu *gpu = guest->gpu;
  if (tp_fork_happened()) return 0;
  if (later) {
    /* Tasks can leave out of order. The later block keeps its context, and restores for both. */
    later->displaced = guest->displaced;
    later->displaced_api = guest->displaced_api;
  } else if (!gpu->display_closed) {
    /* No fence can be placed in this context once it has been left. */
    tp_gpu_follow_caller(gpu);
    restore_displaced(guest);
  }
  if (gpu->display_closed)
    free(guest);
  else
    return_guest(gpu, guest);
  tp_gpu_release(gpu);
  return 0;
}

static GLsync place_fence(void) {
  GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  /* Another context would wait for ever for a fence that is not on its way. With no memory for a
   * fence, this thread waits instead. */
  if (fence)
    glFlush();
  else
    glFinish();
  return fence;
}

/* The GPU waits; this thread does not. */
static void follow_fence(GLsync fence) {
  if (!fence) return;
  glWaitSync(fence, 0, GL_TIMEOUT_IGNORED);
  glDeleteSync(fence);
}

typedef struct {
  TpCommand command;
  GLsync fence;
} Follow;

static void run_follow(TpGpu *gpu, TpCommand *command) {
  if (!gpu->lost) follow_fence(((Follow *)command)->fence);
  free(command);
}

int tp_gpu_follow_caller(TpGpu *gpu) {
  if (!tp_gpu_shares_current(gpu)) return 0;
  Follow *follow = tp_allocate(sizeof *follow);
  if (!follow) return -1;
  *follow = (Follow){{.run = run_follow}, place_fence()};
  if (tp_queue_push(&gpu->queue, &follow->command, TP_RUN_SOON) == 0) return 0;
  glDeleteSync(follow->fence);
  free(follow);
  return -1;
}

typedef struct {
  int (*function)(TpGpu *gpu, void *argument);
  void *argument;
  bool wants_fence;
  GLsync fence;
} FencedCall;

static int run_fenced(TpGpu *gpu, void *argument) {
  FencedCall *call = argument;
  int status = call->function(gpu, call->argument);
  if (status < 0) tp_gpu_diagnose(gpu);
  if (status < 0 && tp_error_kind() == TP_ERROR_MEMORY && tp_pool_relieve(gpu))
    status = call->function(gpu, call->argument);
  if (!call->wants_fence) return status;
  call->fence = place_fence();
  if (!call->fence && status == 0) tp_gl_check("making a fence");
  return status;
}

/* A software driver makes a copy wait inside GL for all earlier work, past any interrupt. */
static int wait_for_software(TpGpu *gpu) {
  if (!gpu->info.adapter.software || gpu->caps.runs_on_caller) return 0;
  TpFuture *finished = tp_gpu_finish(gpu);
  int status = finished ? tp_future_await(finished) : -1;
  tp_future_release(finished);
  return status;
}

int tp_share_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument) {
  if (wait_for_software(gpu) < 0) return -1;
  FencedCall call = {function, argument, tp_gpu_shares_current(gpu)};
  int status = (call.wants_fence ? tp_gpu_call_on_caller : tp_gpu_call)(gpu, run_fenced, &call);
  follow_fence(call.fence);
  return status;
}
