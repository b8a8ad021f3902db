/* The GLX side of context.h. Nothing here loads GLX or Xlib unless the application has. */
#ifndef TP_GPU_PLATFORM_GLX_H
#define TP_GPU_PLATFORM_GLX_H

#include "gpu/platform/context.h"

bool tp_glx_is_current(void);
/* The next two functions need a current context. */
TpBinding tp_glx_current(void);
void tp_glx_release(void);
bool tp_glx_bind(const TpBinding *binding);
void *tp_glx_create(const TpContext *context, void *share);
void tp_glx_destroy(const TpContext *context);

/* Closing an X display frees the driver under every context on it, so their owners are told first.
 */
typedef void TpDisplayClosing(void *owner);
int tp_glx_watch_display(void *display, TpDisplayClosing *closing, void *owner);
/* False if the owner was not watching, or has already been notified. */
bool tp_glx_unwatch_display(const void *owner);

#endif
