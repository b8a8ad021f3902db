/* Finding the devices that EGL offers, and opening a context on one. */
#include <assert.h>
#include <epoxy/egl.h>
#include <string.h>

#include "core/fork.h"
#include "gpu/platform/context.h"

#define INSTALL_HINT                                                                               \
  "install your GPU's driver, or Mesa for software rendering (Debian and Ubuntu: "                 \
  "apt install libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0 libgles2)"

#define LOADING_HINT                                                                               \
  ". If one is installed, EGL_LOG_LEVEL=debug shows why it does not load; an older libstdc++, "    \
  "such as a conda environment's, is a common cause"

const char *const tp_level_names[TP_LEVEL_BEST] = {"es30", "es31", "gl"};

/* One of the two is set. A listed device's driver is not started until it is opened. */
typedef struct {
  EGLDeviceEXT listed;
  EGLDisplay display;
} Candidate;

typedef struct {
  int count;
  Candidate devices[TP_MAX_ADAPTERS];
  TpAdapter adapters[TP_MAX_ADAPTERS];
  TpFailure *failure; /* of a probe on another thread */
} AdapterList;

static bool lists_extension(const char *extensions, const char *name) {
  size_t length = strlen(name);
  for (const char *at = extensions ? strstr(extensions, name) : NULL; at;
       at = strstr(at + length, name))
    if (at[length] == ' ' || at[length] == '\0') return true;
  return false;
}

/* From ANGLE's extensions, which libepoxy's headers lack. */
enum {
  PLATFORM_ANGLE = 0x3202,
  ANGLE_TYPE = 0x3203,
  ANGLE_TYPE_VULKAN = 0x3450,
  ANGLE_NATIVE_PLATFORM = 0x348F,
};

static bool starts(EGLDisplay display) {
  /* All users of a device share its display, so it is never terminated. */
  return display != EGL_NO_DISPLAY && eglInitialize(display, NULL, NULL);
}

/* For a driver that lists no devices, such as Arm's libmali or ANGLE. These displays are ways to
 * one GPU, so only the first that starts is taken. */
static EGLDisplay find_unlisted_display(const char *client) {
  static const EGLint vulkan[] = {ANGLE_TYPE, ANGLE_TYPE_VULKAN, ANGLE_NATIVE_PLATFORM,
                                  EGL_PLATFORM_SURFACELESS_MESA, EGL_NONE};
  EGLDisplay display = EGL_NO_DISPLAY;
  /* ANGLE's other displays run on libEGL.so.1, which is ANGLE itself here, and deadlock. */
  if (lists_extension(client, "EGL_ANGLE_platform_angle")) {
    display = eglGetPlatformDisplayEXT(PLATFORM_ANGLE, NULL, vulkan);
    return starts(display) ? display : EGL_NO_DISPLAY;
  }
  if (lists_extension(client, "EGL_MESA_platform_surfaceless"))
    display = eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
  if (starts(display)) return display;
  display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
  return starts(display) ? display : EGL_NO_DISPLAY;
}

/* Every device that EGL lists, whether or not it works, with Mesa's software device last. */
static int find_devices(Candidate devices[TP_MAX_ADAPTERS]) {
  if (!epoxy_has_egl())
    return tp_fail(TP_ERROR_DEVICE, "libEGL.so.1 could not be loaded: " INSTALL_HINT);
  const char *client = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  EGLDeviceEXT listed[TP_MAX_ADAPTERS];
  EGLint count = 0;
  if (lists_extension(client, "EGL_EXT_platform_device") &&
      lists_extension(client, "EGL_EXT_device_base"))
    eglQueryDevicesEXT(TP_MAX_ADAPTERS, listed, &count);
  if (count == 0) {
    devices[0] = (Candidate){.display = find_unlisted_display(client)};
    if (devices[0].display != EGL_NO_DISPLAY) return 1;
    return tp_fail(TP_ERROR_DEVICE, "no EGL driver was found: " INSTALL_HINT LOADING_HINT);
  }
  int placed = 0;
  for (int software = 0; software < 2; software++)
    for (int i = 0; i < count; i++)
      if (lists_extension(eglQueryDeviceStringEXT(listed[i], EGL_EXTENSIONS),
                          "EGL_MESA_device_software") == software)
        devices[placed++] = (Candidate){.listed = listed[i]};
  return placed;
}

static bool open_device(Candidate device, TpLevel wanted, TpContext *context, TpAdapter *adapter) {
  static const int versions[TP_LEVEL_BEST] = {30, 31, 43};
  EGLDisplay display = device.listed
                           ? eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device.listed, NULL)
                           : device.display;
  if (!starts(display)) return false;
  for (int level = TP_LEVEL_GL; level >= TP_LEVEL_ES30; level--) {
    if (wanted != TP_LEVEL_BEST && (TpLevel)level != wanted) continue;
    *context =
        (TpContext){.es = level != TP_LEVEL_GL, .display = display, .version = versions[level]};
    /* Reset notification must be requested, and not every driver supports it. */
    context->lose_on_reset = true;
    if (tp_context_try(context, NULL, level, adapter)) return true;
    context->lose_on_reset = false;
    if (tp_context_try(context, NULL, level, adapter)) return true;
  }
  return false;
}

/* Replaces this thread's current context. */
static int probe_adapters(AdapterList *list) {
  Candidate devices[TP_MAX_ADAPTERS];
  int count = find_devices(devices);
  int hardware = 0;
  list->count = 0;
  for (int i = 0; i < count; i++) {
    TpContext context;
    TpAdapter adapter;
    if (!open_device(devices[i], TP_LEVEL_BEST, &context, &adapter)) continue;
    tp_context_close(&context);
    /* Mesa renders in software on a card that it has no driver for, so the order can change. */
    int place = adapter.software ? list->count : hardware++;
    for (int moved = list->count++; moved > place; moved--) {
      list->devices[moved] = list->devices[moved - 1];
      list->adapters[moved] = list->adapters[moved - 1];
    }
    list->devices[place] = devices[i];
    list->adapters[place] = adapter;
  }
  return count < 0 ? -1 : 0;
}

static void *probe_on_thread(void *argument) {
  AdapterList *list = argument;
  list->failure = probe_adapters(list) < 0 ? tp_failure_capture() : NULL;
  return NULL;
}

int tp_gpu_list_adapters(TpAdapter adapters[TP_MAX_ADAPTERS]) {
  /* A thread of its own leaves the caller's current context alone. */
  AdapterList list;
  TpThread thread;
  if (tp_fork_check() < 0 || tp_thread_start(&thread, "tensorpy-list", probe_on_thread, &list) < 0)
    return -1;
  tp_thread_join(thread);
  if (list.failure) {
    tp_fail_with(list.failure);
    tp_failure_release(list.failure);
    return -1;
  }
  memcpy(adapters, list.adapters, sizeof *adapters * (size_t)list.count);
  return list.count;
}

static int open_listed(int index, TpLevel level, TpContext *context, TpAdapter *adapter) {
  AdapterList list;
  if (probe_adapters(&list) < 0) return -1;
  if (index >= list.count)
    return tp_fail(TP_ERROR_VALUE, "there is no device %d: EGL offers %d", index, list.count);
  if (open_device(list.devices[index], level, context, adapter)) return 0;
  return tp_fail(TP_ERROR_DEVICE, "%s (%s) does not offer level '%s'", list.adapters[index].name,
                 list.adapters[index].driver,
                 tp_level_names[level == TP_LEVEL_BEST ? TP_LEVEL_ES30 : level]);
}

static int open_first(TpLevel level, TpContext *context, TpAdapter *adapter) {
  Candidate devices[TP_MAX_ADAPTERS];
  int count = find_devices(devices);
  if (count < 0) return -1;
  int software = -1;
  for (int i = 0; i < count; i++) {
    if (!open_device(devices[i], level, context, adapter)) continue;
    if (!adapter->software || i == count - 1) return 0;
    tp_context_close(context);
    software = i;
  }
  if (software >= 0 && open_device(devices[software], level, context, adapter)) return 0;
  const char *const needs[] = {"OpenGL ES 3.0", "OpenGL ES 3.1", "OpenGL 4.3",
                               "OpenGL 4.3 or OpenGL ES 3.0"};
  return tp_fail(TP_ERROR_DEVICE,
                 "none of the %d EGL devices gave an %s context: " INSTALL_HINT LOADING_HINT, count,
                 needs[level]);
}

int tp_context_open(int adapter, TpLevel level, TpContext *context, TpAdapter *described) {
  assert(level <= TP_LEVEL_BEST);
  return adapter < 0 ? open_first(level, context, described)
                     : open_listed(adapter, level, context, described);
}
