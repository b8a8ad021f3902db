#include "gpu/platform/context.h"

#include <epoxy/egl.h>
#include <epoxy/gl.h>
#include <stdio.h>
#include <string.h>

#include "gl_functions.h"
#include "gpu/platform/glx.h"

/* libepoxy aborts if a library that it needs does not load, so each is tried first. */
static bool api_loads(const TpContext *context) {
  if (context->es && !context->glx) return tp_dynamic_load("libGLESv2.so.2");
  return tp_dynamic_load("libOpenGL.so.0") || tp_dynamic_load("libGL.so.1");
}

static bool egl_is_current(void) {
  return epoxy_has_egl() && eglGetCurrentContext() != EGL_NO_CONTEXT;
}

bool tp_context_is_current(void) { return egl_is_current() || tp_glx_is_current(); }

bool tp_context_current_egl(TpBinding *binding) {
  if (!egl_is_current()) return false;
  *binding = (TpBinding){{.display = eglGetCurrentDisplay(), .handle = eglGetCurrentContext()},
                         (uintptr_t)eglGetCurrentSurface(EGL_DRAW),
                         (uintptr_t)eglGetCurrentSurface(EGL_READ),
                         eglQueryAPI()};
  TpContext *context = &binding->context;
  EGLint api = 0;
  bool alive = eglQueryContext(context->display, context->handle, EGL_CONTEXT_CLIENT_TYPE, &api);
  context->es = api == EGL_OPENGL_ES_API;
  return alive;
}

TpBinding tp_context_current(void) {
  TpBinding binding = {0};
  if (tp_context_current_egl(&binding)) return binding;
  return tp_glx_is_current() ? tp_glx_current() : (TpBinding){0};
}

static void release_current(void) {
  if (egl_is_current())
    eglMakeCurrent(eglGetCurrentDisplay(), EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  else if (tp_glx_is_current())
    tp_glx_release();
}

bool tp_context_bind(const TpBinding *binding) {
  const TpContext *context = &binding->context;
  /* libglvnd refuses to go straight from one window system to the other. */
  if (!context->handle || context->glx == egl_is_current()) release_current();
  if (!context->handle) return true;
  if (context->glx) return tp_glx_bind(binding);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the surfaces came from EGL as pointers.
  EGLSurface draw = (EGLSurface)binding->draw, read = (EGLSurface)binding->read;
  if (!draw) draw = read = context->surface;
  return eglBindAPI(context->es ? EGL_OPENGL_ES_API : EGL_OPENGL_API) &&
         eglMakeCurrent(context->display, draw, read, context->handle) &&
         (!binding->egl_api || eglBindAPI(binding->egl_api));
}

/* libepoxy looks a function up at its first call, and aborts if someone has terminated the display
 * by then, which another thread may do at any moment. */
static void look_up_functions(void) {
  const char *client = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  if (!client || !strstr(client, "EGL_KHR_client_get_all_proc_addresses")) return;
#define LOOK_UP(name)                                                                              \
  if (eglGetProcAddress(#name)) epoxy_##name = (__typeof__(epoxy_##name))eglGetProcAddress(#name);
  TP_GL_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
}

/* Nothing is drawn to a surface, so a config and a surface are made only if the driver insists. */
static bool prepare_surface(TpContext *context) {
  EGLDisplay display = context->display;
  bool needs_surface = !epoxy_has_egl_extension(display, "EGL_KHR_surfaceless_context");
  context->config = context->surface = NULL;
  if (!needs_surface && epoxy_has_egl_extension(display, "EGL_KHR_no_config_context")) return true;
  EGLint wanted[] = {EGL_RENDERABLE_TYPE, context->es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
                     EGL_SURFACE_TYPE, needs_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE};
  EGLint found = 0, size[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
  if (!eglChooseConfig(display, wanted, &context->config, 1, &found) || found == 0) return false;
  if (needs_surface) context->surface = eglCreatePbufferSurface(display, context->config, size);
  return !needs_surface || context->surface;
}

static void *create_egl(TpContext *context, void *share) {
  static TpOnce once = TP_ONCE_INIT;
  tp_once(&once, look_up_functions);
  if (!prepare_surface(context)) return NULL;
  EGLint attributes[9] = {EGL_CONTEXT_MAJOR_VERSION, context->version / 10,
                          EGL_CONTEXT_MINOR_VERSION, context->version % 10};
  EGLint *next = attributes + 4;
  if (context->lose_on_reset) {
    *next++ = context->es ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
                          : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_KHR;
    *next++ = EGL_LOSE_CONTEXT_ON_RESET;
  }
  if (context->robust_access) {
    *next++ = context->es ? EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT : EGL_CONTEXT_OPENGL_ROBUST_ACCESS;
    *next++ = EGL_TRUE;
  }
  *next = EGL_NONE;
  EGLenum api = eglQueryAPI();
  void *handle = eglBindAPI(context->es ? EGL_OPENGL_ES_API : EGL_OPENGL_API)
                     ? eglCreateContext(context->display, context->config, share, attributes)
                     : NULL;
  eglBindAPI(api);
  if (!handle && context->surface) eglDestroySurface(context->display, context->surface);
  return handle;
}

bool tp_context_create(TpContext *context, void *share) {
  context->handle = !api_loads(context) ? NULL
                    : context->glx      ? tp_glx_create(context, share)
                                        : create_egl(context, share);
  return context->handle != NULL;
}

bool tp_context_is_alive(const TpContext *context) {
  EGLint api = 0;
  return context->glx ||
         eglQueryContext(context->display, context->handle, EGL_CONTEXT_CLIENT_TYPE, &api);
}

void tp_context_destroy(const TpContext *context) {
  if (context->glx)
    tp_glx_destroy(context);
  else
    eglDestroyContext(context->display, context->handle);
  if (context->surface) eglDestroySurface(context->display, context->surface);
}

void tp_context_close(const TpContext *context) {
  release_current();
  if (context->handle) tp_context_destroy(context);
  if (!context->glx) eglReleaseThread();
}

/* A layer such as zink, ANGLE or D3D12 has the name of the driver under it in its own, and lavapipe
 * calls itself llvmpipe. */
static bool is_software(const char *renderer) {
  static const char *const names[] = {"llvmpipe", "softpipe", "SwiftShader",
                                      "Microsoft Basic Render"};
  for (int i = 0; i < TP_COUNT_OF(names); i++)
    if (strstr(renderer, names[i])) return true;
  return false;
}

bool tp_context_try(TpContext *context, void *share, TpLevel level, TpAdapter *described) {
  if (!tp_context_create(context, share)) return false;
  if (!tp_context_bind(&(TpBinding){*context})) {
    tp_context_destroy(context);
    return false;
  }
  *described = (TpAdapter){.level = level};
  snprintf(described->name, sizeof described->name, "%s", (const char *)glGetString(GL_RENDERER));
  snprintf(described->driver, sizeof described->driver, "%s",
           (const char *)glGetString(GL_VERSION));
  described->software = is_software(described->name);
  return true;
}

int tp_context_check_host(const TpContext *host) {
  if (host->es) return 0;
  if (!api_loads(host))
    return tp_fail(TP_ERROR_DEVICE, "neither libOpenGL.so.0 nor libGL.so.1 could be loaded");
  if (epoxy_gl_version() >= 32 || epoxy_has_gl_extension("GL_ARB_sync")) return 0;
  return tp_fail(TP_ERROR_DEVICE, "the current context has no fences, which sharing needs: it must "
                                  "offer OpenGL 3.2 or GL_ARB_sync");
}

int tp_context_open_shared(const TpContext *host, TpLevel level, TpContext *context,
                           TpAdapter *described) {
  /* NVIDIA shares only within an API, so the host's comes first. Desktop 3.3 has all that level
   * es30 uses. Mesa's desktop GL stops at 3.1 on a Raspberry Pi or a Mali, but shares with ES. */
  static const struct {
    bool es;
    int version;
    TpLevel level;
  } choices[] = {{false, 43, TP_LEVEL_GL},
                 {false, 33, TP_LEVEL_ES30},
                 {true, 31, TP_LEVEL_ES31},
                 {true, 30, TP_LEVEL_ES30}};
  for (int i = 0; i < TP_COUNT_OF(choices); i++) {
    /* Querying the application's context for its robustness could leave a GL error there, so every
     * combination is tried. */
    for (int robustness = 0; robustness < 4 && (choices[i].es || !host->es); robustness++) {
      *context = *host;
      context->es = choices[i].es;
      context->version = choices[i].version;
      context->lose_on_reset = robustness & 1;
      context->robust_access = robustness & 2;
      if (tp_context_try(context, host->handle, tp_min(level, choices[i].level), described))
        return 0;
    }
  }
  return tp_fail(
      TP_ERROR_DEVICE,
      "the driver would not make an %s context that shares with the current one; it must "
      "offer one, and the current context must not be a no-error one",
      host->es ? "OpenGL ES 3.0" : "OpenGL 3.3 or OpenGL ES 3.0");
}
