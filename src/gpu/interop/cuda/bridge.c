/* Every transfer passes through one GL buffer that is registered with CUDA, since registering takes
 * far longer than copying. */
#include "gpu/interop/cuda/bridge.h"
#include "gpu/interop/cuda/driver.h"
#include "gpu/kernels/job.h"
#include "gpu/memory/work.h"
#include "gpu/runtime/calls.h"
#include "gpu/runtime/pacing.h"

/* Each chunk makes the GPU switch context twice, which takes as long as copying 200 MiB. The
 * smallest size is a whole number of rows of any texture. */
#define MAX_BRIDGE_BYTES (256 * TP_MIB)
#define MIN_BRIDGE_BYTES TP_MIB

typedef struct {
  TpStorage *storage;
  uint64_t address;
  bool to_cuda;
  TpProfile *profile;
} Transfer;

static void drop_bridge(TpGpu *gpu) {
  TpCudaBridge *bridge = gpu->cuda;
  /* Unregistering needs the GL context. */
  if (bridge->resource && !gpu->lost && tp_cu.cuCtxPushCurrent(bridge->cuda->context) == 0) {
    tp_cu.cuGraphicsUnregisterResource(bridge->resource);
    tp_cuda_leave();
  }
  glDeleteBuffers(1, &bridge->buffer);
  bridge->resource = NULL;
  bridge->bytes = bridge->buffer = 0;
}

void tp_cuda_trim(TpGpu *gpu) {
  if (!gpu->cuda->cuda) return;
  drop_bridge(gpu);
  tp_cuda_memory_empty_pool();
}

static int64_t bridge_bytes_for(const TpGpu *gpu, int64_t bytes) {
  int64_t most = MAX_BRIDGE_BYTES;
  if (gpu->caps.compute) most = tp_min(most, gpu->caps.max_block_bytes);
  if (gpu->pool->limit) most = tp_min(most, gpu->pool->limit / 16 + 1);
  return tp_max(MIN_BRIDGE_BYTES, (int64_t)1 << tp_min(tp_log2_up(bytes), tp_log2_down(most)));
}

static int widen_bridge(TpGpu *gpu, int64_t bytes) {
  TpCudaBridge *bridge = gpu->cuda;
  if (bridge->bytes >= bytes) return 0;
  drop_bridge(gpu);
  glGenBuffers(1, &bridge->buffer);
  glBindBuffer(GL_COPY_WRITE_BUFFER, bridge->buffer);
  glBufferData(GL_COPY_WRITE_BUFFER, bytes, NULL, GL_DYNAMIC_COPY);
  glBindBuffer(GL_COPY_WRITE_BUFFER, 0);
  if (tp_gl_check("making a buffer for CUDA") < 0 ||
      TP_CU(cuGraphicsGLRegisterBuffer, &bridge->resource, bridge->buffer, 0) < 0) {
    drop_bridge(gpu);
    return -1;
  }
  bridge->bytes = bytes;
  return 0;
}

/* A kernel moves a texture many times as fast as GL's pixel transfers do. */
static int copy_by_kernel(TpGpu *gpu, const Transfer *transfer, int64_t offset, int64_t bytes) {
  TpObject buffer = {gpu->cuda->buffer, .is_buffer = true};
  TpStorage bridge = {.gpu = gpu, .bytes = bytes, .object = &buffer};
  int64_t skipped = offset / TP_TEXEL_BYTES, first = transfer->to_cuda ? 0 : skipped;
  TpLaunch launch;
  tp_launch_init(&launch, transfer->to_cuda ? "to_cuda" : "from_cuda",
                 transfer->to_cuda ? &bridge : transfer->storage, TP_UINT32);
  tp_launch_source(&launch, transfer->to_cuda ? transfer->storage : &bridge);
  tp_launch_param(&launch, "u_distance", transfer->to_cuda ? skipped : -skipped);
  tp_launch_part(&launch, tp_glsl_copy_texels);
  gpu->profile = transfer->profile;
  int status = tp_launch_texels(&launch, first, first + tp_divide_up(bytes, TP_TEXEL_BYTES), 1);
  gpu->profile = NULL;
  /* A bound buffer outlives its deletion. */
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, transfer->to_cuda ? 0 : 1, 0);
  return status;
}

static int copy_in_gl(TpGpu *gpu, const Transfer *transfer, int64_t offset, int64_t bytes) {
  if (!gpu->caps.prefer_fragment && !transfer->storage->object->is_buffer)
    return copy_by_kernel(gpu, transfer, offset, bytes);
  return transfer->to_cuda
             ? tp_storage_read(transfer->storage, offset, bytes, (TpBytes){gpu->cuda->buffer})
             : tp_storage_write(transfer->storage, offset, bytes, (TpBytes){gpu->cuda->buffer});
}

/* Mapping orders the stream after GL's earlier commands, and unmapping GL's later ones after it. */
static int copy_in_cuda(TpGpu *gpu, const Transfer *transfer, int64_t offset, int64_t bytes) {
  void **resource = &gpu->cuda->resource, *stream = gpu->cuda->cuda->copies;
  uint64_t bridge = 0, memory = transfer->address + offset;
  if (gpu->caps.compute) tp_gl_barrier(gpu, GL_ALL_BARRIER_BITS);
  if (TP_CU(cuGraphicsMapResources, 1, resource, stream) < 0) return -1;
  int status = TP_CU(cuGraphicsResourceGetMappedPointer, &bridge, &(size_t){0}, *resource);
  if (status == 0)
    status = TP_CU(cuMemcpyDtoDAsync, transfer->to_cuda ? memory : bridge,
                   transfer->to_cuda ? bridge : memory, (size_t)bytes, stream);
  int unmapped = tp_cu.cuGraphicsUnmapResources(1, resource, stream);
  return status < 0 ? -1 : tp_cu_check("cuGraphicsUnmapResources", unmapped);
}

static int cross(TpGpu *gpu, const Transfer *transfer) {
  int64_t total = transfer->storage->bytes;
  int status = widen_bridge(gpu, bridge_bytes_for(gpu, total));
  for (int64_t offset = 0; status == 0 && offset < total; offset += gpu->cuda->bytes) {
    int64_t bytes = tp_min(gpu->cuda->bytes, total - offset);
    status = (transfer->to_cuda ? copy_in_gl : copy_in_cuda)(gpu, transfer, offset, bytes);
    if (status == 0)
      status = (transfer->to_cuda ? copy_in_cuda : copy_in_gl)(gpu, transfer, offset, bytes);
  }
  if (!gpu->lost) glFlush();
  int finished = tp_cu.cuStreamSynchronize(gpu->cuda->cuda->copies);
  if (status < 0 || tp_cu_check("cuStreamSynchronize", finished) < 0) return -1;
  return tp_gpu_probe_reset(gpu);
}

static int run_transfer(TpGpu *gpu, void *argument) {
  const Transfer *transfer = argument;
  if ((transfer->to_cuda ? tp_work_verify : tp_storage_prepare)(transfer->storage) < 0 ||
      tp_cuda_enter(gpu->cuda->cuda) < 0)
    return -1;
  int status = cross(gpu, transfer);
  if (status < 0 && tp_error_kind() == TP_ERROR_MEMORY && tp_pool_free_idle(gpu))
    status = cross(gpu, transfer);
  tp_cuda_leave();
  return status;
}

static int find_on_gl_thread(TpGpu *gpu, void *unused) {
  gpu->cuda->cuda = tp_cuda_of_current(gpu->info.adapter.name);
  return gpu->cuda->cuda ? 0 : -1;
}

int tp_gpu_find_cuda(TpGpu *gpu, const TpCuda **cuda) {
  if (tp_gpu_check(gpu) < 0 || (!gpu->cuda->cuda && tp_gpu_call(gpu, find_on_gl_thread, NULL) < 0))
    return -1;
  *cuda = gpu->cuda->cuda;
  return 0;
}

static int give_back_memory(TpGpu *gpu, void *unused) {
  tp_pool_empty(gpu->pool);
  tp_cuda_trim(gpu);
  return 0;
}

int tp_gpu_export_cuda(TpGpu *gpu, TpStorage *storage, TpProfile *profile, TpCudaMemory **result) {
  const TpCuda *cuda = NULL;
  int64_t bytes = storage ? storage->bytes : 0;
  if (tp_gpu_find_cuda(gpu, &cuda) < 0) return -1;
  TpCudaMemory *memory = tp_cuda_memory_take(cuda, bytes);
  if (!memory && tp_error_kind() == TP_ERROR_MEMORY &&
      tp_gpu_call(gpu, give_back_memory, NULL) == 0)
    memory = tp_cuda_memory_take(cuda, bytes);
  if (!memory) return -1;
  if (bytes > 0 &&
      tp_gpu_call(gpu, run_transfer, &(Transfer){storage, memory->address, true, profile}) < 0) {
    tp_cuda_memory_release(memory);
    return -1;
  }
  *result = memory;
  return 0;
}

int tp_gpu_import_cuda(TpStorage *output, uint64_t address, TpProfile *profile) {
  const TpCuda *cuda = NULL;
  if (tp_gpu_find_cuda(output->gpu, &cuda) < 0 || tp_cuda_enter(cuda) < 0) return -1;
  /* On this thread, so that a slow producer does not hold up the device's other users. */
  int status = TP_CU(cuStreamSynchronize, cuda->arrivals);
  tp_cuda_leave();
  if (status < 0) return -1;
  return tp_gpu_call(output->gpu, run_transfer, &(Transfer){output, address, false, profile});
}
