#include "gpu/pool.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/device.h"

/* Idle objects may hold as much as the program has had in use at once, within these bounds. */
#define MIN_IDLE_BYTES (64 * TP_MIB)
#define MAX_IDLE_BYTES (2 * TP_GIB)

enum {
  /* Drivers round small objects up to a page or more, so their count is bounded too. */
  MAX_IDLE_OBJECTS = 2048,
  /* A workgroup covers a tile 16 texels wide. */
  MIN_SHIFT = 4,
  /* Size classes between powers of two: at most a sixteenth of an object is unused. */
  CLASS_BITS = 4,
};

void tp_pool_init(TpPool *pool) {
  tp_list_init(&pool->live);
  tp_list_init(&pool->idle);
  for (int i = 0; i < TP_POOL_BUCKETS; i++) tp_list_init(&pool->buckets[i]);
}

static int64_t object_bytes(const TpObject *object) {
  return ((int64_t)object->rows << object->shift) * TP_TEXEL_BYTES;
}

/* Near-square, because GPUs tile textures and neighbouring rows of a matrix then share tiles. */
static TpObject choose_class(const TpGpu *gpu, int64_t bytes, bool is_buffer) {
  int64_t texels = tp_divide_up(tp_max(bytes, 1), TP_TEXEL_BYTES);
  int shift = (int)tp_max(MIN_SHIFT, (tp_log2_up(texels) + 1) / 2);
  if (!is_buffer) shift = (int)tp_min(shift, tp_log2_down(gpu->info.max_texture_side));
  int64_t rows = tp_divide_up(texels, (int64_t)1 << shift);
  rows = tp_round_up(rows, (int64_t)1 << tp_max(0, tp_log2_up(rows) - 1 - CLASS_BITS));
  if (!is_buffer) {
    /* llvmpipe compiles a shader again for each mix of power-of-two and other heights. */
    if ((rows & (rows - 1)) == 0) rows = tp_max(rows + 1, 3);
    rows = tp_min(rows, gpu->info.max_texture_side);
  }
  return (TpObject){.is_buffer = is_buffer, .shift = shift, .rows = (int)rows};
}

static TpLink *bucket_of(TpPool *pool, const TpObject *object) {
  uint32_t hash = ((uint32_t)object->rows * 32 + (uint32_t)object->shift) * 2654435761U;
  return &pool->buckets[(hash >> 16) % TP_POOL_BUCKETS];
}

static void delete_object(TpObject *object) {
  if (object->is_buffer)
    glDeleteBuffers(1, &object->name);
  else
    glDeleteTextures(1, &object->name);
  free(object);
}

static void leave_idle(TpPool *pool, TpObject *object) {
  tp_list_remove(&object->bucket);
  pool->idle_bytes -= object_bytes(object);
  pool->idle_count--;
}

static void trim(TpPool *pool, int64_t bytes) {
  while (pool->idle_bytes > bytes || pool->idle_count > MAX_IDLE_OBJECTS) {
    TpObject *oldest = TP_CONTAINER_OF(tp_list_take_first(&pool->idle), TpObject, age);
    leave_idle(pool, oldest);
    delete_object(oldest);
  }
}

static TpObject *reuse(TpPool *pool, const TpObject *wanted) {
  TpLink *bucket = bucket_of(pool, wanted);
  for (TpLink *link = bucket->previous; link != bucket; link = link->previous) {
    TpObject *object = TP_CONTAINER_OF(link, TpObject, bucket);
    if (object->shift != wanted->shift || object->rows != wanted->rows ||
        object->is_buffer != wanted->is_buffer)
      continue;
    tp_list_remove(&object->age);
    leave_idle(pool, object);
    return object;
  }
  return NULL;
}

GLuint tp_texture_create(GLenum internal_format, int rows, int columns) {
  GLuint name = 0;
  glGenTextures(1, &name);
  glBindTexture(GL_TEXTURE_2D, name);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  glTexStorage2D(GL_TEXTURE_2D, 1, internal_format, columns, rows);
  return name;
}

static TpObject *create(const TpObject *wanted) {
  TpObject *object = tp_allocate(sizeof *object);
  if (!object) return NULL;
  *object = *wanted;
  if (object->is_buffer) {
    glGenBuffers(1, &object->name);
    glBindBuffer(GL_COPY_WRITE_BUFFER, object->name);
    glBufferData(GL_COPY_WRITE_BUFFER, object_bytes(object), NULL, GL_DYNAMIC_COPY);
  } else {
    object->name = tp_texture_create(GL_RGBA32UI, object->rows, 1 << object->shift);
  }
  if (tp_gl_check("making a tensor") == 0) return object;
  /* Drivers also refuse a size that they cannot hold as an invalid one. */
  if (tp_error_kind() != TP_ERROR_LOST)
    tp_fail(TP_ERROR_MEMORY, "out of GPU memory: %" PRId64 " bytes were needed",
            object_bytes(object));
  delete_object(object);
  return NULL;
}

int64_t tp_pool_footprint(const TpGpu *gpu, int64_t bytes) {
  TpObject object = choose_class(gpu, bytes, gpu->info.backend == TP_BACKEND_BUFFER);
  return object_bytes(&object);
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

bool tp_pool_relieve(TpGpu *gpu) {
  if (gpu->pool.idle_count == 0) return false;
  trim(&gpu->pool, 0);
  /* A deleted object keeps its memory until the work that uses it has run. */
  glFinish();
  return true;
}

TpObject *tp_pool_take(TpGpu *gpu, int64_t bytes, bool is_buffer) {
  TpPool *pool = &gpu->pool;
  TpObject wanted = choose_class(gpu, bytes, is_buffer);
  if (tp_pool_check_limit(pool->limit, pool->live_bytes, object_bytes(&wanted)) < 0) return NULL;
  TpObject *object = reuse(pool, &wanted);
  if (!object) {
    keep_bounds(pool, object_bytes(&wanted));
    object = create(&wanted);
  }
  if (!object) {
    if (!tp_pool_relieve(gpu)) glFinish();
    object = create(&wanted);
  }
  if (!object) return NULL;
  tp_list_append(&pool->live, &object->age);
  pool->live_bytes += object_bytes(object);
  pool->peak_bytes = tp_max(pool->peak_bytes, pool->live_bytes);
  return object;
}

void tp_pool_give(TpGpu *gpu, TpObject *object) {
  TpPool *pool = &gpu->pool;
  tp_list_remove(&object->age);
  pool->live_bytes -= object_bytes(object);
  tp_list_append(&pool->idle, &object->age);
  tp_list_append(bucket_of(pool, object), &object->bucket);
  pool->idle_bytes += object_bytes(object);
  pool->idle_count++;
  keep_bounds(pool, 0);
}

void tp_pool_clear(TpGpu *gpu) {
  TpPool *pool = &gpu->pool;
  trim(pool, 0);
  while (!tp_list_is_empty(&pool->live))
    delete_object(TP_CONTAINER_OF(tp_list_take_first(&pool->live), TpObject, age));
  pool->live_bytes = 0;
}

static int empty_pool(TpGpu *gpu, void *unused) {
  trim(&gpu->pool, 0);
  tp_cuda_trim(gpu);
  return 0;
}

int tp_gpu_empty_pool(TpGpu *gpu) { return tp_gpu_call(gpu, empty_pool, NULL); }

typedef struct {
  TpCommand command;
  int64_t bytes;
} NewLimit;

static void apply_limit(TpGpu *gpu, TpCommand *command) {
  gpu->pool.limit = ((NewLimit *)command)->bytes;
  if (!gpu->lost) keep_bounds(&gpu->pool, 0);
  free(command);
}

int tp_gpu_limit_memory(TpGpu *gpu, int64_t bytes) {
  if (bytes == gpu->memory_limit) return 0;
  NewLimit *change = tp_allocate(sizeof *change);
  if (!change) return -1;
  *change = (NewLimit){{.run = apply_limit}, bytes};
  if (tp_queue_push(&gpu->queue, &change->command, TP_RUN_SOON) < 0) {
    free(change);
    return -1;
  }
  gpu->memory_limit = bytes;
  return 0;
}

bool tp_gpu_is_short_of_memory(const TpGpu *gpu) {
  /* Until then, there is room for a copy of every tensor. */
  return gpu->stalled_count > 0 ||
         (gpu->memory_limit && gpu->claimed_bytes > gpu->memory_limit / 2);
}

TpMemory tp_gpu_memory(const TpGpu *gpu) {
  return (TpMemory){gpu->pool.live_bytes, gpu->pool.idle_bytes, gpu->pool.peak_bytes};
}
