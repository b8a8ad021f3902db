/* GL contexts: finding the adapters, and making contexts on them without letting libepoxy abort. */
#ifndef TP_GPU_CONTEXT_H
#define TP_GPU_CONTEXT_H

#include "gpu/gpu.h"

typedef struct {
  void *display;
  void *handle;
  bool es;
} TpContext;

/* Makes a context current on this thread, and describes it. */
int tp_context_open(int adapter, TpLevel level, TpContext *context, TpAdapter *described);
/* The context must be current on this thread. */
void tp_context_close(TpContext *context);

#endif
