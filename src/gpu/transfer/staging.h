/* The bounded rings of buffers that transfers pass through, and the threads that copy between
 * them and ordinary memory while the device moves other chunks. */
#ifndef TP_GPU_TRANSFER_STAGING_H
#define TP_GPU_TRANSFER_STAGING_H

#include "gpu/memory/storage.h"
#include "gpu/runtime/fence.h"

/* A whole number of rows of any storage, and long enough for DMA to reach its full rate. */
#define TP_CHUNK_BYTES (4 * TP_MIB)

enum {
  /* Eight threads copy at about the rate of the bus; the ring has a slot for each, and as many
   * again for the device. */
  TP_MAX_COPIERS = 8,
  TP_RING_SLOTS = 2 * TP_MAX_COPIERS,
};

typedef struct TpSlot {
  TpCommand command;
  TpFence fence;
  TpLink link; /* in its ring while free, or among the copiers' or the read context's jobs */
  TpGpu *gpu;
  GLuint buffer; /* 0 for an upload slot in ordinary memory */
  void *memory;  /* NULL while a download slot is not mapped */
  void (*copy)(struct TpSlot *slot);
  /* The chunk that it carries. */
  void *transfer;
  int64_t offset, bytes;
  const TpObject *source; /* what the read context has yet to read, or NULL */
} TpSlot;

typedef struct {
  TpSlot slots[TP_RING_SLOTS];
  atomic_int created;
  TpLink free;
} TpRing;

typedef struct TpStaging {
  TpMutex lock; /* guards the jobs, the copiers and the upload ring's free list */
  TpCondition job_added, slot_freed;
  TpLink jobs;
  TpThread copiers[TP_MAX_COPIERS];
  int copier_count;
  bool stopping;
  TpRing up, down;
  TpLink downloads; /* those with chunks still to request, oldest first; for the GL thread */
} TpStaging;

void tp_staging_init(TpStaging *staging);
void tp_staging_destroy(TpStaging *staging);
/* Has a copier thread call `slot->copy`, or this thread if none can be started. */
void tp_staging_copy(TpSlot *slot);

/* The rest is for the GL thread. */

/* Gives a slot its buffer. `access` is GL_MAP_READ_BIT or GL_MAP_WRITE_BIT. */
int tp_slot_create_buffer(TpGpu *gpu, TpSlot *slot, int64_t bytes, GLbitfield access);
/* Between map and unmap, `slot->memory` has the `slot->bytes` that a finished read has put
 * there. */
int tp_slot_map(TpSlot *slot);
void tp_slot_unmap(TpSlot *slot);

/* A new slot, which is in no list. The ring must not be full. */
TpSlot *tp_staging_add_slot(TpGpu *gpu, TpRing *ring);
/* No transfer may be under way. */
void tp_staging_stop_copiers(TpStaging *staging);
void tp_staging_delete_slots(TpStaging *staging);

#endif
