/* A storage from the inside, and moving its bytes. The functions are for the GL thread. */
#ifndef TP_GPU_MEMORY_STORAGE_H
#define TP_GPU_MEMORY_STORAGE_H

#include "gpu/memory/pool.h"
#include "gpu/runtime/queue.h"

struct TpStorage {
  TpCommand release;
  TpRefs refs;
  /* Of those, the callers'. With the last, its footprint stops counting against the memory limit:
   * the queue's order frees the memory before any later work needs it. */
  TpRefs claims;
  TpGpu *gpu;
  int64_t bytes, footprint;
  /* Only the GL thread touches the rest. */
  TpObject *object; /* NULL until written */
  TpFailure *failure;
  int stalled_reads, stalled_writes; /* by work that waits for memory */
  TpObject borrowed;                 /* what `object` points to, if the bytes are the caller's */
};

/* Any thread may call these three. A pin is a reference for queued work, which claims no memory. */
void tp_storage_pin(TpStorage *storage);
void tp_storage_unpin(TpStorage *storage);
/* Turns a reference that a caller retained into a pin. */
void tp_storage_unclaim(TpStorage *storage);

/* Gives the storage its object, if it has none yet. Fails if the storage has failed. */
int tp_storage_prepare(TpStorage *storage);
void tp_storage_unprepare(TpStorage *storage);
/* A prepared storage for intermediate results. */
TpStorage *tp_storage_scratch(TpGpu *gpu, int64_t bytes);
/* The same in a buffer of 32-bit words on either backend, for atomics and scattered stores. */
TpStorage *tp_words_scratch(TpGpu *gpu, int64_t count);
int tp_storage_status(const TpStorage *storage);
/* Keeps this thread's error in the storage if the status is negative. */
void tp_storage_settle(TpStorage *storage, int status);

/* A buffer with these bytes, to copy from before the next call. Host data must reach a pooled
 * buffer this way: NVIDIA's glBufferSubData overtakes shaders that have yet to use the old
 * contents. */
GLuint tp_buffer_relay(TpGpu *gpu, const void *data, int64_t bytes);

/* These copy `bytes`, rounded up to whole texels, at `offset`, which must begin a row. */
int tp_storage_write(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes from);
/* Only a texture can be read into host memory, and that waits for the GPU. */
int tp_storage_read(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes to);

#endif
