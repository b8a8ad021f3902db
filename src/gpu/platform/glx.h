/* The GLX side of context.h. Nothing here loads GLX or Xlib unless the host has. */
#ifndef TP_GPU_PLATFORM_GLX_H
#define TP_GPU_PLATFORM_GLX_H

#include "gpu/platform/context.h"

bool tp_glx_is_current(void);
/* These two need a current context. */
TpBinding tp_glx_current(void);
void tp_glx_release(void);
bool tp_glx_bind(const TpBinding *binding);
void *tp_glx_create(const TpContext *context, void *share);
void tp_glx_destroy(const TpContext *context);

/* Closing an X display frees the driver under every context on it, so the device closes first. */
int tp_glx_close_with_display(TpGpu *gpu, void *display);
void tp_glx_forget(const TpGpu *gpu);

#endif
