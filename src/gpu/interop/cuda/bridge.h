/* The buffer through which storages and CUDA memory are copied. */
#ifndef TP_GPU_INTEROP_CUDA_BRIDGE_H
#define TP_GPU_INTEROP_CUDA_BRIDGE_H

#include "gpu/api/cuda.h"

/* What a device keeps for copies to and from CUDA. */
typedef struct TpCudaBridge {
  _Atomic(const TpCuda *) cuda; /* NULL until it is first asked for */
  /* Only the GL thread touches the rest: a buffer that both APIs see. */
  uint32_t buffer;
  void *resource;
  int64_t bytes;
} TpCudaBridge;

/* For the GL thread: frees the bridge's buffer, and the CUDA memory that is kept for reuse. */
void tp_cuda_trim(TpGpu *gpu);

#endif
