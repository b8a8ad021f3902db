/* A second context, on a thread of its own, that reads chunks into staging slots. NVIDIA runs one
 * context's commands in order, but gives another's reads to a copy engine, beside the kernels. */
#ifndef TP_GPU_TRANSFER_READ_CONTEXT_H
#define TP_GPU_TRANSFER_READ_CONTEXT_H

#include "gpu/platform/context.h"
#include "gpu/transfer/staging.h"

typedef struct TpReadContext {
  TpMutex lock; /* guards `waiting` and `stopping` */
  TpCondition changed;
  TpLink waiting; /* slots */
  bool stopping;
  bool was_tried;
  TpContext context; /* has a handle while the thread runs */
  TpThread thread;
} TpReadContext;

void tp_read_context_init(TpReadContext *reader);
void tp_read_context_destroy(TpReadContext *reader);

/* The rest is for the GL thread. */

/* Whether the device has a read context, which this starts if it can. */
bool tp_read_context_start(TpGpu *gpu);
/* Fills the slot from `slot->source`, whose writes must have finished, and queues its command.
 * `slot->source` is then NULL, unless the read failed. */
void tp_read_context_fetch(TpSlot *slot);
/* No read may be under way. */
void tp_read_context_stop(TpGpu *gpu);

#endif
