/* The internals of a storage, and moving its bytes. The functions are for the GL thread. */
#ifndef TP_GPU_MEMORY_STORAGE_H
#define TP_GPU_MEMORY_STORAGE_H

#include "gpu/api/storage.h"
#include "gpu/memory/pool.h"
#include "gpu/runtime/state.h"

/* What a device knows of all its storages. */
typedef struct TpStorages {
  atomic_int failed_count, stalled_count;
  TpGap before_claims;
  /* The memory that callers' storages will take once the queue has run, and the limit on it. */
  _Atomic int64_t claimed_bytes, memory_limit;
  /* Only the GL thread touches the rest. */
  TpGap before_own;
  TpLink stalled;         /* work that waits for memory, oldest first */
  struct TpWork *running; /* or NULL */
  TpFailure *shortage;    /* why work last stalled */
  TpLink unverified;      /* storages with pending checks */
  GLuint upload_buffer;   /* see tp_upload_buffer_fill() */
} TpStorages;

struct TpStorage {
  TpCommand release;
  TpRefs refs;
  /* How many of `refs` callers hold. When the last goes, the footprint stops counting against the
   * memory limit: the queue's order frees the memory before any later work needs it. */
  TpRefs claims;
  TpGpu *gpu;
  int64_t bytes, footprint;
  uint64_t serial;
  /* Only the GL thread touches the rest. */
  TpObject *object; /* NULL until written */
  TpFailure *failure;
  int stalled_reads, stalled_writes; /* by work that waits for memory */
  /* A bit for each index check that it was computed from, and whose answer has yet to arrive. */
  uint64_t pending_checks;
  TpLink unverified; /* in the device's list while any check is pending */
  TpObject borrowed; /* what `object` points to, if the bytes are the caller's */
};

/* Any thread may call the next three functions. A pin is a reference for queued work, which does
 * not count against the memory limit. */
void tp_storage_pin(TpStorage *storage);
void tp_storage_unpin(TpStorage *storage);
/* Turns a reference that a caller retained into a pin. */
void tp_storage_unclaim(TpStorage *storage);

/* Gives the storage its object, if it has none yet. Fails if the storage has failed. */
int tp_storage_prepare(TpStorage *storage);
void tp_storage_unprepare(TpStorage *storage);
/* A prepared storage for intermediate results. */
TpStorage *tp_storage_scratch(TpGpu *gpu, int64_t bytes);
/* Scratch that still has these contents, or NULL. It must not be written. */
TpStorage *tp_storage_recall(TpGpu *gpu, int64_t bytes, const TpContents *contents);
/* Scratch in a buffer of 32-bit words on either backend, for atomics and scattered stores. */
TpStorage *tp_words_scratch(TpGpu *gpu, int64_t count);
/* Both are prepared, and equally large. */
void tp_storage_swap_objects(TpStorage *a, TpStorage *b);
/* Whether such a buffer is within the device's limits. */
bool tp_words_fit(const TpGpu *gpu, int64_t count);
int tp_storage_status(const TpStorage *storage);
/* Keeps this thread's error in the storage if the status is negative. */
void tp_storage_record_status(TpStorage *storage, int status);
void tp_storage_add_checks(TpStorage *storage, uint64_t checks);
/* Ends a check, and with a negative status fails the storages that depend on it. */
void tp_storages_end_check(TpGpu *gpu, uint64_t check, int status);

/* Fills the device's upload buffer and returns it. Copy from it before the next call. Host data
 * must reach a pooled buffer this way: NVIDIA's glBufferSubData overtakes shaders that have yet to
 * use the old contents. */
GLuint tp_upload_buffer_fill(TpGpu *gpu, const void *data, int64_t bytes);

/* Records that a copy which may not have finished reads or writes the object, so that a later
 * kernel's stores wait for it. See shader/barriers.c. */
void tp_record_transfer(TpGpu *gpu, TpObject *object);

/* These copy `bytes`, rounded up to whole texels, at `offset`, which must be the start of a row. */
int tp_storage_write(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes from);
/* Only a texture can be read into host memory, and that waits for the GPU. After a read into a
 * buffer, either hold the storage until the GPU has finished, or call tp_record_transfer(). */
int tp_storage_read(TpStorage *storage, int64_t offset, int64_t bytes, TpBytes to);

#endif
