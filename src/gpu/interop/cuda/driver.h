/* The few calls of NVIDIA's libcuda that CUDA interop makes. The library is loaded on first use, so
 * that neither building nor running needs it. */
#ifndef TP_GPU_INTEROP_CUDA_DRIVER_H
#define TP_GPU_INTEROP_CUDA_DRIVER_H

#include "gpu/api/cuda.h"

enum {
  TP_CU_OUT_OF_MEMORY = 2,
  TP_CU_STREAM_NON_BLOCKING = 1,
  TP_CU_GL_DEVICE_LIST_ALL = 1,
};

/* Name, the version in its symbol, and parameters. Handles are `void *`, and 0 is success. */
#define TP_CU_FUNCTIONS(X)                                                                         \
  X(cuInit, "", unsigned flags)                                                                    \
  X(cuGetErrorString, "", int result, const char **text)                                           \
  X(cuGLGetDevices, "_v2", unsigned *count, int *devices, unsigned room, int list)                 \
  X(cuDevicePrimaryCtxRetain, "", void **context, int device)                                      \
  X(cuCtxPushCurrent, "_v2", void *context)                                                        \
  X(cuCtxPopCurrent, "_v2", void **context)                                                        \
  X(cuCtxSynchronize, "", void)                                                                    \
  X(cuStreamCreate, "", void **stream, unsigned flags)                                             \
  X(cuStreamSynchronize, "", void *stream)                                                         \
  X(cuMemAlloc, "_v2", uint64_t *address, size_t bytes)                                            \
  X(cuMemFree, "_v2", uint64_t address)                                                            \
  X(cuMemcpyDtoDAsync, "_v2", uint64_t to, uint64_t from, size_t bytes, void *stream)              \
  X(cuGraphicsGLRegisterBuffer, "", void **resource, unsigned buffer, unsigned flags)              \
  X(cuGraphicsUnregisterResource, "", void *resource)                                              \
  X(cuGraphicsMapResources, "", unsigned count, void **resources, void *stream)                    \
  X(cuGraphicsUnmapResources, "", unsigned count, void **resources, void *stream)                  \
  X(cuGraphicsResourceGetMappedPointer, "_v2", uint64_t *address, size_t *bytes, void *resource)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator.
#define TP_CU_MEMBER(name, version, ...) int (*name)(__VA_ARGS__);
  TP_CU_FUNCTIONS(TP_CU_MEMBER)
#undef TP_CU_MEMBER
} TpCu;

/* Filled in before the first TpCuda is made. */
extern TpCu tp_cu;

/* Calls the driver, and fails unless it succeeds. */
#define TP_CU(name, ...) tp_cu_check(#name, tp_cu.name(__VA_ARGS__))
int tp_cu_check(const char *name, int result);

/* The CUDA device behind this thread's GL context, whose renderer has this name. */
const TpCuda *tp_cuda_of_current(const char *renderer);
/* Makes the device's context current on this thread, until the matching leave. */
int tp_cuda_enter(const TpCuda *cuda);
void tp_cuda_leave(void);

#endif
