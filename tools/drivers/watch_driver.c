/* Preloaded before one of Mesa's drm-shims. It counts the memory that the driver asks of the
 * kernel, and prints the compiler's statistics. */
#include <dlfcn.h>
#include <epoxy/egl.h>
#include <epoxy/gl.h>
#include <linux/ioctl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  DRM_IOCTL_TYPE = 'd',
  DRM_FIRST_DRIVER_COMMAND = 0x40,
  /* Smaller buffers hold commands and descriptors. */
  MIN_COUNTED_BYTES = 1 << 16,
};

/* What compile_kernels.py reads, by name. */
atomic_long allocated_bytes;

/* The argument of each driver's command to make a buffer begins with its size. These hosts are
 * little-endian and the buffers are below 4 GiB, so the first word will do. */
int ioctl(int file, unsigned long request, void *argument) {
  int (*real)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
  long command = strtol(getenv("DRIVER_ALLOCATION_COMMAND"), NULL, 10);
  if (_IOC_TYPE(request) == DRM_IOCTL_TYPE &&
      (long)_IOC_NR(request) == DRM_FIRST_DRIVER_COMMAND + command &&
      *(uint32_t *)argument >= MIN_COUNTED_BYTES)
    allocated_bytes += *(uint32_t *)argument;
  return real(file, request, argument);
}

static PFNEGLGETPROCADDRESSPROC look_up;

static void print_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                          const char *message, const void *unused) {
  fprintf(stderr, "%s\n", message);
}

/* Mesa gives its statistics as debug messages. */
static GLuint create_program(void) {
  ((PFNGLDEBUGMESSAGECALLBACKPROC)look_up("glDebugMessageCallback"))(print_message, NULL);
  PFNGLDEBUGMESSAGECONTROLPROC choose =
      (PFNGLDEBUGMESSAGECONTROLPROC)look_up("glDebugMessageControl");
  choose(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, NULL, GL_FALSE);
  choose(GL_DEBUG_SOURCE_SHADER_COMPILER, GL_DEBUG_TYPE_OTHER, GL_DONT_CARE, 0, NULL, GL_TRUE);
  PFNGLENABLEPROC enable = (PFNGLENABLEPROC)look_up("glEnable");
  enable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
  enable(GL_DEBUG_OUTPUT);
  return ((PFNGLCREATEPROGRAMPROC)look_up("glCreateProgram"))();
}

/* Some shims report a reset that never happened. */
static GLenum deny_reset(void) { return GL_NO_ERROR; }

static __eglMustCastToProperFunctionPointerType look_up_or_replace(const char *name) {
  if (strcmp(name, "eglGetProcAddress") == 0) return (void (*)(void))look_up_or_replace;
  if (strcmp(name, "glCreateProgram") == 0) return (void (*)(void))create_program;
  return strstr(name, "glGetGraphicsResetStatus") ? (void (*)(void))deny_reset : look_up(name);
}

/* Call it before the extension makes a context, which is when it looks up GL's functions. */
void install(void) {
  look_up = dlsym(dlopen("libEGL.so.1", RTLD_NOW), "eglGetProcAddress");
  void **entry = dlsym(dlopen("libepoxy.so.0", RTLD_NOW), "epoxy_eglGetProcAddress");
  *entry = (void *)look_up_or_replace;
}
