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
  int max_sources; /* storages that one kernel may read */
  int max_texture_side;
  int64_t max_bytes; /* of one storage */
} TpGpuInfo;

typedef struct {
  int adapter; /* an index into tp_gpu_list_adapters(), or -1 for the first GPU that works */
  TpBackend backend;
  TpLevel level;
  bool min_limits;
} TpGpuOptions;

typedef struct {
  int64_t live_bytes, pooled_bytes, peak_bytes;
} TpMemory;

/* Devices */

/* Fills in the adapters that work, hardware first, and returns their count. Blocks. */
int tp_gpu_list_adapters(TpAdapter adapters[TP_MAX_ADAPTERS]);
/* Blocks. */
TpGpu *tp_gpu_open(const TpGpuOptions *options);
/* Finishes the queued work and frees the device's memory. Blocks; may be called again. */
void tp_gpu_close(TpGpu *gpu);
/* Makes queued kernels fail instead of running, for when nobody is left to read their results. */
void tp_gpu_abandon(TpGpu *gpu);
/* Drops the reference that tp_gpu_open() gave. The device must be closed. */
void tp_gpu_release(TpGpu *gpu);
const TpGpuInfo *tp_gpu_info(const TpGpu *gpu);
/* Fails if the device is closed or lost, or was inherited through a fork. */
int tp_gpu_check(const TpGpu *gpu);
/* Fails if the device is lost, after asking EGL whether it still has the context. */
int tp_gpu_probe(TpGpu *gpu);
/* Whether shaders here can do arithmetic in this dtype at all, and this op in particular. */
bool tp_gpu_computes(const TpGpu *gpu, TpDType dtype);
bool tp_gpu_supports(const TpGpu *gpu, TpOp op, TpDType dtype);

/* Done when the GL thread has taken all that is queued now. */
TpFuture *tp_gpu_drain(TpGpu *gpu);
/* Done when the device has run all that is queued now. */
TpFuture *tp_gpu_finish(TpGpu *gpu);
/* Queueing never blocks, so callers keep the queue bounded: while this holds, they drain it. */
bool tp_gpu_is_backlogged(const TpGpu *gpu);

/* While this holds, so much work waits for memory that more is refused. Draining tries it again. */
bool tp_gpu_is_choked(const TpGpu *gpu);

/* Bounds the memory of storages, live and pooled, for the work that follows. 0 is no bound.
 * Callers of this, and of tp_storage_create(), take turns. */
int tp_gpu_limit_memory(TpGpu *gpu, int64_t bytes);
/* Whether work has stalled for want of memory, or the limit is near enough that it may. */
bool tp_gpu_is_short_of_memory(const TpGpu *gpu);
TpMemory tp_gpu_memory(const TpGpu *gpu);
/* Blocks. */
int tp_gpu_empty_pool(TpGpu *gpu);

/* Storage: the bytes of one flat array. Work that fails leaves its error in the storage that it
 * was to write, and work that reads such a storage fails in turn. Work that only lacks memory is
 * tried again (work.h). */

/* Fails past the device's limits. Memory is counted now, and taken at the first write. */
TpStorage *tp_storage_create(TpGpu *gpu, int64_t bytes);
TpStorage *tp_storage_retain(TpStorage *storage);
void tp_storage_release(TpStorage *storage);
int tp_gpu_check_bytes(const TpGpu *gpu, int64_t bytes);

/* Transfers */

int tp_gpu_upload(TpStorage *output, TpHost *values, TpProfile *profile);
/* Blocks until the output has memory and all of `data` has been copied, on its way there. */
int tp_gpu_upload_staged(TpStorage *output, const void *data, TpProfile *profile);
/* The future's values are the storage's bytes. It must not be written until the future is done.
 * `in_background` says that the caller will go on with other work. */
TpFuture *tp_gpu_download(TpStorage *storage, bool in_background, TpProfile *profile);
/* Done when the storage is computed, with the error of the work that wrote it. */
TpFuture *tp_gpu_finish_storage(TpStorage *storage);

/* Kernels. Each copies its arguments and retains the storages in them. */

/* A strided view of a storage. */
typedef struct {
  TpStorage *storage;
  TpView view;
} TpOperand;

typedef struct {
  TpReduction reduction;
  /* The expression's elements are (outer, length, inner); the middle axis is reduced. */
  int32_t outer, length, inner;
} TpReduce;

/* Each pair is (rows, columns). Tap k of output i reads input i * stride + k * dilation - before,
 * or zero outside the image. */
typedef struct {
  int32_t window[2], stride[2], dilation[2], before[2], output[2];
} TpWindows;

/* (batch..., m, k) @ (batch..., k, n), with equal batch shapes and no empty axis.
 *
 * With a window that is not zero it is a convolution. A is (groups, images, height, width,
 * channels), and each window of it is one row; B is (groups, taps * channels, n); the result is
 * (images, output rows, output columns, groups, n). */
typedef struct {
  TpDType dtype;
  TpOperand a, b;
  TpWindows windows;
} TpMatmul;

/* One input of a concat, seen as rows of `length` elements. */
typedef struct {
  TpStorage *storage;
  int32_t length, offset, row_stride, column_stride;
} TpPiece;

int tp_gpu_map(TpStorage *output, const TpExpr *expr, TpProfile *profile);
/* Stores a windowed expression in `target`, in place. Its flat input must read `target`. */
int tp_gpu_write(TpStorage *target, const TpExpr *expr, TpProfile *profile);
/* An argmin or argmax needs one source more than its expression. */
int tp_gpu_reduce(TpStorage *output, const TpExpr *expr, const TpReduce *reduce,
                  TpProfile *profile);
/* `epilogue` reads the product through TP_INPUT_PRODUCT, and leaves two sources free. */
int tp_gpu_matmul(TpStorage *output, const TpExpr *epilogue, const TpMatmul *matmul,
                  TpProfile *profile);
/* Joins the pieces, none of them empty, side by side. */
int tp_gpu_concat(TpStorage *output, TpDType dtype, int32_t rows, const TpPiece *pieces, int count,
                  TpProfile *profile);

#endif
