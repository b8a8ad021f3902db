/* Makes Mesa's EGL look like a driver with fewer extensions, and refuses what they would allow. It
 * replaces libepoxy's pointers, so the extension must have made a context before. */
#include <epoxy/egl.h>
#include <stdatomic.h>
#include <string.h>

atomic_long live_surfaces, default_displays;

static char hidden[256];

// clang-format off
#define EGL_FUNCTIONS(X) \
  X(eglQueryString) X(eglGetDisplay) X(eglCreateContext) X(eglMakeCurrent) \
  X(eglCreatePbufferSurface) X(eglDestroySurface)
// clang-format on

#define X(name) static __typeof__(epoxy_##name) real_##name;
EGL_FUNCTIONS(X)
#undef X

static const char *fake_eglQueryString(EGLDisplay display, EGLint name) {
  static _Thread_local char lists[2][8192];
  const char *text = real_eglQueryString(display, name);
  if (!text || name != EGL_EXTENSIONS) return text;
  char *list = strcpy(lists[display != EGL_NO_DISPLAY], text), names[sizeof hidden], *rest;
  for (char *one = strtok_r(strcpy(names, hidden), " ", &rest); one;
       one = strtok_r(NULL, " ", &rest))
    for (char *at; (at = strstr(list, one));) memset(at, ' ', strlen(one));
  return list;
}

static EGLDisplay fake_eglGetDisplay(EGLNativeDisplayType native) {
  default_displays++;
  return real_eglGetDisplay(native);
}

static EGLContext fake_eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext share,
                                        const EGLint *attributes) {
  if (!config && strstr(hidden, "EGL_KHR_no_config_context")) return EGL_NO_CONTEXT;
  return real_eglCreateContext(display, config, share, attributes);
}

static EGLBoolean fake_eglMakeCurrent(EGLDisplay display, EGLSurface draw, EGLSurface read,
                                      EGLContext context) {
  if (context && !draw && strstr(hidden, "EGL_KHR_surfaceless_context")) return EGL_FALSE;
  return real_eglMakeCurrent(display, draw, read, context);
}

static EGLSurface fake_eglCreatePbufferSurface(EGLDisplay display, EGLConfig config,
                                               const EGLint *attributes) {
  live_surfaces++;
  return real_eglCreatePbufferSurface(display, config, attributes);
}

static EGLBoolean fake_eglDestroySurface(EGLDisplay display, EGLSurface surface) {
  live_surfaces--;
  return real_eglDestroySurface(display, surface);
}

/* `extensions` are separated by spaces. */
void hide(const char *extensions) {
  strcpy(hidden, extensions);
#define X(name) real_##name = epoxy_##name, epoxy_##name = fake_##name;
  EGL_FUNCTIONS(X)
#undef X
}
