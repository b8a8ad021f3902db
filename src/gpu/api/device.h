/* The GPU as the layers above see it. Any thread may call these. Unless it says that it blocks, a
 * function only queues its work for the device's GL thread, which runs it in order. Those that
 * block behind queued work can be interrupted (core/interrupt.h). */
#ifndef TP_GPU_API_DEVICE_H
#define TP_GPU_API_DEVICE_H

#include "core/expr.h"
#include "core/fork.h"
#include "core/future.h"
#include "core/profile.h"

typedef struct TpGpu TpGpu;

typedef enum { TP_BACKEND_TEXTURE, TP_BACKEND_BUFFER } TpBackend;
typedef enum { TP_LEVEL_ES30, TP_LEVEL_ES31, TP_LEVEL_GL, TP_LEVEL_BEST } TpLevel;

extern const char *const tp_level_names[TP_LEVEL_BEST];

enum {
  TP_MAX_ADAPTERS = 32,
  /* The samplers that ES 3.0 guarantees. */
  TP_MAX_SOURCES = 16,
};

typedef struct {
  char name[128];
  char driver[128];
  TpLevel level;
  bool software;
} TpAdapter;

typedef struct {
  TpAdapter adapter; /* with the level in use */
  TpBackend backend;
  bool has_scattered_stores; /* a kernel can use atomics, and store to the storage that it reads */
  bool misrounds_floats;     /* its float32 sums or products are not the nearest, as ES allows */
  int max_sources;           /* storages that one kernel may read */
  int max_texture_side;
  int64_t max_bytes; /* of one storage */
} TpGpuInfo;

typedef struct {
  int adapter; /* an index into tp_gpu_list_adapters(), or -1 for the first GPU that works */
  TpBackend backend;
  TpLevel level;
  bool min_limits;
} TpGpuOptions;

/* The choices that `python -m tensorpy --tune` makes. gpu/platform/caps.h describes them, and
 * tensorpy/_tuning/stored.py lists the values that the kernels are right for. */
typedef struct {
  bool prefer_fragment, shared_memory, reduces_in_one_kernel;
  int layer_width, group_size, matmul_blocks;
  bool large_submissions; /* lifts the bounds that small GPUs need; false leaves the default */
} TpChoices;

typedef struct {
  int64_t live_bytes, pooled_bytes, peak_bytes;
} TpMemory;

typedef enum {
  TP_DOUBLES_UNKNOWN,
  TP_DOUBLES_ABSENT,
  TP_DOUBLES_EMULATED, /* each function then takes seconds to compile */
  TP_DOUBLES_NATIVE,
} TpDoubles;

/* Which of the driver's own operators a probe has found right. For each that is not, the GLSL
 * library has a slower way that relies on nothing. */
typedef struct {
  bool fuses_floats, fuses_doubles;     /* fma() rounds once, and `precise` is obeyed */
  bool divides_floats, divides_doubles; /* and takes square roots */
  bool rounds_doubles;                  /* in sums and products */
  bool widens_halves;                   /* to float32, with their subnormals */
} TpArithmetic;

/* The parts of messages that differ between operating systems. */
typedef struct {
  const char *device_source, *host_systems;
  const char *missing_gpu_advice;
  const char *other_gpu_advice; /* to follow a sentence, or empty if every GPU is listed */
} TpWording;

extern const TpWording tp_wording;

/* Devices */

/* Fills in the adapters that work, hardware first, and returns their count. Blocks. */
int tp_gpu_list_adapters(TpAdapter adapters[TP_MAX_ADAPTERS]);
/* Blocks. */
TpGpu *tp_gpu_open(const TpGpuOptions *options);
/* Replaces the driver's default choices, as far as the device allows. For a device that has just
 * been opened, and has no storages. Blocks. */
int tp_gpu_set_choices(TpGpu *gpu, TpChoices choices);
TpChoices tp_gpu_choices(const TpGpu *gpu);
/* Finishes the queued work and frees the device's memory. Blocks; may be called again. */
void tp_gpu_close(TpGpu *gpu);
/* Makes queued kernels fail instead of running, for when nobody is left to read their results. */
void tp_gpu_abandon(TpGpu *gpu);
/* Drops the reference that tp_gpu_open() gave. The device must be closed. */
void tp_gpu_release(TpGpu *gpu);
const TpGpuInfo *tp_gpu_info(const TpGpu *gpu);
/* Fails if the device is closed or lost, or was inherited through a fork. */
int tp_gpu_check(const TpGpu *gpu);
/* Fails if the device is lost, after asking the driver whether it still has the context. */
int tp_gpu_probe(TpGpu *gpu);
/* Unknown until tp_gpu_measure_doubles(), which blocks, has succeeded. */
TpDoubles tp_gpu_doubles(const TpGpu *gpu);
int tp_gpu_measure_doubles(TpGpu *gpu);
/* The doubles must not be unknown. */
TpArithmetic tp_gpu_arithmetic(const TpGpu *gpu);
/* Whether the GLSL library has this op for this dtype. */
bool tp_gpu_has_function(TpOp op, TpDType dtype);

/* The print_shaders flag, for the work that is queued afterwards. */
int tp_gpu_print_shaders(TpGpu *gpu, bool prints);

/* Done when the GL thread has taken all that is queued now. */
TpFuture *tp_gpu_drain(TpGpu *gpu);
/* Done when the device has run all that is queued now. */
TpFuture *tp_gpu_finish(TpGpu *gpu);
/* Queueing never blocks, so callers keep the queue bounded: while this is true, they drain it. */
bool tp_gpu_is_backlogged(const TpGpu *gpu);

/* Whether so much work is waiting for memory that more is refused. Draining retries that work. */
bool tp_gpu_refuses_work(const TpGpu *gpu);

/* Bounds the memory of storages, live and pooled, for the work that follows. 0 is no bound. Calls
 * of this and of tp_storage_create() must be serialised. */
int tp_gpu_limit_memory(TpGpu *gpu, int64_t bytes);
/* Whether work has stalled for want of memory, or the limit is near enough that it may. */
bool tp_gpu_is_short_of_memory(const TpGpu *gpu);
TpMemory tp_gpu_memory(const TpGpu *gpu);
/* Blocks. */
int tp_gpu_empty_pool(TpGpu *gpu);

#endif
