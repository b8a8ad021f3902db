/* Copies between storages and CUDA memory that stay on the GPU. Any thread may call these. They
 * block until the copy is complete, so the result is ready for every stream, also for consumers
 * that ask for no ordering, and the source may be changed or freed. */
#ifndef TP_GPU_API_CUDA_H
#define TP_GPU_API_CUDA_H

#include "gpu/api/storage.h"

/* A CUDA device. */
typedef struct {
  int ordinal;
  void *context;  /* the primary one, which PyTorch, CuPy and JAX use */
  void *copies;   /* a stream that never waits for another's work */
  void *arrivals; /* a stream for producers to order after their work */
} TpCuda;

/* CUDA memory, which needs no GL device once it is filled. */
typedef struct {
  TpLink idle;
  TpRefs refs;
  const TpCuda *cuda;
  uint64_t address; /* 0 if there are no bytes */
  int64_t capacity;
} TpCudaMemory;

/* Finds the CUDA device that is the same GPU. */
int tp_gpu_find_cuda(TpGpu *gpu, const TpCuda **cuda);
/* The storage is NULL if it would be empty. */
int tp_gpu_export_cuda(TpGpu *gpu, TpStorage *storage, TpProfile *profile, TpCudaMemory **result);
/* Copies from CUDA memory, after the work on the `arrivals` stream. */
int tp_gpu_import_cuda(TpStorage *output, uint64_t address, TpProfile *profile);

/* A block from the pool, or a new one. Its contents are undefined. */
TpCudaMemory *tp_cuda_memory_take(const TpCuda *cuda, int64_t bytes);
/* Makes a copy, after the queued work of every stream. */
int tp_cuda_memory_copy(const TpCudaMemory *memory, TpCudaMemory **result);
/* Streams may still be using the memory. Safe at exit, and in a forked child. */
void tp_cuda_memory_release(TpCudaMemory *memory);
void tp_cuda_memory_empty_pool(void);

#endif
