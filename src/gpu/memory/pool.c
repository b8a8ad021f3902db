#include "gpu/memory/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/state.h"

/* Idle objects may hold as much as the program has had in use at once, within these bounds. */
#define MIN_IDLE_BYTES (64 * TP_MIB)
#define MAX_IDLE_BYTES (2 * TP_GIB)

/* Drivers round small objects up to a page or more, so their count is bounded too. */
enum { MAX_IDLE_OBJECTS = 2048 };

/* A kernel must wait for a barrier to write an object that was used since the last one, and a
 * barrier takes as long as a small kernel. So the pool passes over up to so many such objects, and
 * so many bytes of them, even if it must then make another. */
enum { MAX_PASSED_OBJECTS = 11 };
#define MAX_PASSED_BYTES (4 * TP_MIB)
/* So many barriers take far longer than making an object again does. */
enum { STALE_EPOCHS = 4096 };

void tp_pool_init(TpPool *pool) {
  tp_list_init(&pool->live);
  tp_list_init(&pool->idle);
  for (int i = 0; i < TP_POOL_BUCKETS; i++) tp_list_init(&pool->buckets[i]);
}

static TpLink *bucket_of(TpPool *pool, const TpObject *object) {
  uint32_t hash = ((uint32_t)object->rows * 32 + (uint32_t)object->shift) * 2654435761U;
  return &pool->buckets[(hash >> 16) % TP_POOL_BUCKETS];
}

static void delete_object(TpObject *object) {
  tp_object_delete(object);
  free(object);
}

static void leave_idle(TpPool *pool, TpObject *object) {
  tp_list_remove(&object->bucket);
  pool->idle_bytes -= tp_object_bytes(object);
  pool->idle_count--;
}

static void trim(TpPool *pool, int64_t bytes) {
  while (pool->idle_bytes > bytes || pool->idle_count > MAX_IDLE_OBJECTS) {
    TpObject *oldest = TP_CONTAINER_OF(tp_list_take_first(&pool->idle), TpObject, age);
    leave_idle(pool, oldest);
    delete_object(oldest);
  }
}

static bool is_alike(const TpObject *a, const TpObject *b) {
  return a->shift == b->shift && a->rows == b->rows && a->is_buffer == b->is_buffer &&
         memcmp(&a->contents, &b->contents, sizeof a->contents) == 0;
}

/* The newest idle object that is alike, passing over up to `passes` that kernels may be using. */
static TpObject *reuse(TpGpu *gpu, const TpObject *wanted, int passes) {
  TpLink *bucket = bucket_of(gpu->pool, wanted);
  for (TpLink *link = bucket->previous; link != bucket; link = link->previous) {
    TpObject *object = TP_CONTAINER_OF(link, TpObject, bucket);
    if (!is_alike(object, wanted)) continue;
    if (tp_object_was_used_since(object, gpu->full_epoch) && passes-- > 0) continue;
    tp_list_remove(&object->age);
    leave_idle(gpu->pool, object);
    return object;
  }
  return NULL;
}

/* An object with no name or memory. */
static TpObject *describe(const TpObject *wanted) {
  TpObject *object = tp_allocate(sizeof *object);
  if (object) *object = *wanted;
  return object;
}

static TpObject *create(const TpObject *wanted) {
  TpObject *object = describe(wanted);
  if (!object) return NULL;
  tp_object_create(object);
  if (tp_gl_check("making a tensor") == 0) return object;
  /* Drivers also refuse a size that they cannot hold as an invalid one. */
  if (tp_error_kind() != TP_ERROR_LOST)
    tp_fail(TP_ERROR_MEMORY, "out of GPU memory: %" PRId64 " bytes were needed",
            tp_object_bytes(object));
  delete_object(object);
  return NULL;
}

int64_t tp_pool_footprint(const TpGpu *gpu, int64_t bytes) {
  TpObject object = tp_object_class(gpu, bytes, gpu->info.backend == TP_BACKEND_BUFFER);
  return tp_object_bytes(&object);
}

int tp_pool_check_limit(int64_t limit, int64_t used, int64_t wanted) {
  if (limit == 0 || used + wanted <= limit) return 0;
  return tp_fail(TP_ERROR_MEMORY,
                 "out of GPU memory: %" PRId64 " bytes were needed beside the %" PRId64
                 " in use, and memory_limit is %" PRId64,
                 wanted, used, limit);
}

/* Keeps the idle objects within their bounds, with room under the limit for `coming` bytes. */
static void keep_bounds(TpPool *pool, int64_t coming) {
  int64_t bytes = tp_min(tp_max(pool->peak_bytes, MIN_IDLE_BYTES), MAX_IDLE_BYTES);
  if (pool->limit) bytes = tp_min(bytes, tp_max(0, pool->limit - pool->live_bytes - coming));
  trim(pool, bytes);
}

bool tp_pool_free_idle(TpGpu *gpu) {
  if (gpu->pool->idle_count == 0) return false;
  trim(gpu->pool, 0);
  /* A deleted object keeps its memory until the work that uses it has run. */
  glFinish();
  return true;
}

static TpObject *make_live(TpPool *pool, TpObject *object) {
  if (!object) return NULL;
  tp_list_append(&pool->live, &object->age);
  pool->live_bytes += tp_object_bytes(object);
  pool->peak_bytes = tp_max(pool->peak_bytes, pool->live_bytes);
  return object;
}

/* Whether one more idle object would push out none that the program still uses. */
static bool has_room_to_spare(const TpGpu *gpu) {
  const TpPool *pool = gpu->pool;
  if (pool->limit) return false;
  if (pool->idle_bytes < MIN_IDLE_BYTES / 2 && pool->idle_count < MAX_IDLE_OBJECTS / 2) return true;
  const TpObject *oldest = TP_CONTAINER_OF(pool->idle.next, TpObject, age);
  return oldest->read_epoch + STALE_EPOCHS < gpu->epoch &&
         oldest->written_epoch + STALE_EPOCHS < gpu->epoch;
}

TpObject *tp_pool_take(TpGpu *gpu, int64_t bytes, bool is_buffer) {
  TpPool *pool = gpu->pool;
  TpObject wanted = tp_object_class(gpu, bytes, is_buffer);
  if (gpu->is_rehearsing) return describe(&wanted);
  if (tp_pool_check_limit(pool->limit, pool->live_bytes, tp_object_bytes(&wanted)) < 0) return NULL;
  int64_t passes = tp_min(MAX_PASSED_OBJECTS, MAX_PASSED_BYTES / tp_object_bytes(&wanted));
  TpObject *object = reuse(gpu, &wanted, gpu->caps.prefer_fragment ? 0 : (int)passes);
  if (!object && !has_room_to_spare(gpu)) object = reuse(gpu, &wanted, 0);
  if (!object) {
    keep_bounds(pool, tp_object_bytes(&wanted));
    object = create(&wanted);
  }
  if (!object) {
    if (!tp_pool_free_idle(gpu)) glFinish();
    object = create(&wanted);
  }
  return make_live(pool, object);
}

TpObject *tp_pool_recall(TpGpu *gpu, int64_t bytes, const TpContents *contents) {
  TpObject wanted = tp_object_class(gpu, bytes, gpu->info.backend == TP_BACKEND_BUFFER);
  wanted.contents = *contents;
  return gpu->is_rehearsing ? NULL : make_live(gpu->pool, reuse(gpu, &wanted, 0));
}

void tp_pool_give(TpGpu *gpu, TpObject *object) {
  if (gpu->is_rehearsing) {
    free(object);
    return;
  }
  TpPool *pool = gpu->pool;
  tp_list_remove(&object->age);
  pool->live_bytes -= tp_object_bytes(object);
  tp_list_append(&pool->idle, &object->age);
  tp_list_append(bucket_of(pool, object), &object->bucket);
  pool->idle_bytes += tp_object_bytes(object);
  pool->idle_count++;
  keep_bounds(pool, 0);
}

void tp_pool_clear(TpGpu *gpu) {
  TpPool *pool = gpu->pool;
  trim(pool, 0);
  while (!tp_list_is_empty(&pool->live))
    delete_object(TP_CONTAINER_OF(tp_list_take_first(&pool->live), TpObject, age));
  pool->live_bytes = 0;
}

void tp_pool_empty(TpPool *pool) { trim(pool, 0); }

void tp_pool_set_limit(TpGpu *gpu, int64_t bytes) {
  gpu->pool->limit = bytes;
  if (!gpu->lost) keep_bounds(gpu->pool, 0);
}
