/* GL contexts, under EGL or GLX, made and switched without letting libepoxy abort. */
#ifndef TP_GPU_PLATFORM_CONTEXT_H
#define TP_GPU_PLATFORM_CONTEXT_H

#include "gpu/api/device.h"

/* A context, and what it takes to make another like it. */
typedef struct {
  bool glx, es;
  void *display, *config, *handle;
  int version;                       /* 43 for 4.3 */
  bool lose_on_reset, robust_access; /* contexts share only if they agree on these */
  void *surface;                     /* its own, if EGL cannot make it current without one */
} TpContext;

/* What is current on a thread. With no context, `context.handle` is NULL. */
typedef struct {
  TpContext context;
  uintptr_t draw, read; /* surfaces, or 0 */
  unsigned egl_api;     /* the one that eglBindAPI() has chosen, or 0 */
} TpBinding;

/* Whether this thread has any context. Quicker than tp_context_current(). */
bool tp_context_is_current(void);
TpBinding tp_context_current(void);
/* False unless the current context is an EGL one that has not been destroyed. */
bool tp_context_current_egl(TpBinding *binding);
bool tp_context_bind(const TpBinding *binding);
/* Fills in the handle, and under EGL the config and the surface; the other fields say what to make.
 * `share` may be NULL. */
bool tp_context_create(TpContext *context, void *share);
/* False once anyone has terminated its display, which all users of a device share. */
bool tp_context_is_alive(const TpContext *context);
void tp_context_destroy(const TpContext *context);
/* Releases `context`, which is current on this thread, and destroys it if it has a handle. */
void tp_context_close(const TpContext *context);

/* Fails unless `host`, which is current, has the functions that sharing calls in it. */
int tp_context_check_host(const TpContext *host);

/* The next three functions create a context, make it current on this thread, and describe it. */
int tp_context_open(int adapter, TpLevel level, TpContext *context, TpAdapter *described);
/* `level` is only a ceiling, since what can share with the application's `host` decides. */
int tp_context_open_shared(const TpContext *host, TpLevel level, TpContext *context,
                           TpAdapter *described);
/* Makes the context that the fields describe, if the driver can. */
bool tp_context_try(TpContext *context, void *share, TpLevel level, TpAdapter *described);

#endif
