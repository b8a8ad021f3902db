/* The GL objects behind storages, and their reuse. For the GL thread. */
#ifndef TP_GPU_POOL_H
#define TP_GPU_POOL_H

#include <epoxy/gl.h>

#include "gpu/gpu.h"

enum { TP_TEXEL_BYTES = 16, TP_POOL_BUCKETS = 256 };

/* An RGBA32UI texture of `1 << shift` by `rows` texels, or a buffer with the same bytes. */
typedef struct {
  GLuint name;
  bool is_buffer;
  int shift, rows;
  bool is_borrowed;                   /* a caller's buffer, in no pool... */
  int64_t offset;                     /* ...with the values from here on */
  uint64_t used_epoch, written_epoch; /* see pacing.c */
  TpLink age;                         /* in `live` or `idle` */
  TpLink bucket;                      /* while idle */
} TpObject;

typedef struct {
  TpLink live, idle; /* oldest first */
  TpLink buckets[TP_POOL_BUCKETS];
  int idle_count;
  int64_t limit;                                      /* on live and idle bytes together, or 0 */
  _Atomic int64_t live_bytes, idle_bytes, peak_bytes; /* any thread may read these */
} TpPool;

void tp_pool_init(TpPool *pool);
/* An object of at least this many bytes, whose contents are undefined. */
TpObject *tp_pool_take(TpGpu *gpu, int64_t bytes, bool is_buffer);
void tp_pool_give(TpGpu *gpu, TpObject *object);
/* Gives the idle objects' memory back to the driver. False if there were none. */
bool tp_pool_relieve(TpGpu *gpu);
/* Deletes every object, live ones too. */
void tp_pool_clear(TpGpu *gpu);

/* Any thread may call these two. The memory that a storage of this size takes. */
int64_t tp_pool_footprint(const TpGpu *gpu, int64_t bytes);
int tp_pool_check_limit(int64_t limit, int64_t used, int64_t wanted);

/* A new texture with one level, nearest filtering and clamped edges, left bound. */
GLuint tp_texture_create(GLenum internal_format, int rows, int columns);

#endif
