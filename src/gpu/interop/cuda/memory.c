/* Exported CUDA memory, and its reuse: allocating and freeing take longer than the copy.
 *
 * A consumer releases memory while its kernels are still queued, on streams unknown here. So the
 * whole context is waited for before a block is used again or freed. */
#include <stdlib.h>

#include "gpu/interop/cuda/driver.h"

#define MAX_IDLE_BYTES (512 * TP_MIB)

enum {
  MAX_IDLE_BLOCKS = 32,
  /* Size classes between powers of two, as for textures. */
  CLASS_BITS = 4,
  ALIGNMENT = 256,
};

static TpMutex lock = TP_MUTEX_INIT;
static TpLink idle = {&idle, &idle}; /* oldest first */
static int64_t idle_bytes;
static int idle_count;

static TpCudaMemory *leave_idle(TpLink *link) {
  TpCudaMemory *memory = TP_CONTAINER_OF(link, TpCudaMemory, idle);
  tp_list_remove(link);
  idle_bytes -= memory->capacity;
  idle_count--;
  return memory;
}

/* Errors are ignored, and not recorded: at exit the driver may have gone, with the memory. */
static void destroy(TpCudaMemory *memory) {
  if (memory->address && tp_cu.cuCtxPushCurrent(memory->cuda->context) == 0) {
    tp_cu.cuCtxSynchronize();
    tp_cu.cuMemFree(memory->address);
    tp_cuda_leave();
  }
  free(memory);
}

static void trim(int64_t bytes) {
  for (;;) {
    tp_mutex_lock(&lock);
    bool over = idle_bytes > bytes || idle_count > MAX_IDLE_BLOCKS;
    TpCudaMemory *oldest = over ? leave_idle(tp_list_take_first(&idle)) : NULL;
    tp_mutex_unlock(&lock);
    if (!oldest) return;
    destroy(oldest);
  }
}

void tp_cuda_memory_empty_pool(void) { trim(0); }

void tp_cuda_memory_release(TpCudaMemory *memory) {
  if (!memory || !tp_refs_drop(&memory->refs) || tp_fork_happened()) return;
  if (!memory->address || memory->capacity > MAX_IDLE_BYTES) {
    destroy(memory);
    return;
  }
  tp_mutex_lock(&lock);
  tp_list_append(&idle, &memory->idle);
  idle_bytes += memory->capacity;
  idle_count++;
  tp_mutex_unlock(&lock);
  trim(MAX_IDLE_BYTES);
}

static TpCudaMemory *reuse(const TpCuda *cuda, int64_t capacity) {
  TpCudaMemory *found = NULL;
  tp_mutex_lock(&lock);
  for (TpLink *link = idle.next; link != &idle && !found; link = link->next) {
    const TpCudaMemory *memory = TP_CONTAINER_OF(link, TpCudaMemory, idle);
    if (memory->cuda == cuda && memory->capacity == capacity) found = leave_idle(link);
  }
  tp_mutex_unlock(&lock);
  return found;
}

static int make_ready(TpCudaMemory *memory) {
  if (tp_cuda_enter(memory->cuda) < 0) return -1;
  int status = memory->address ? tp_cu_check("cuCtxSynchronize", tp_cu.cuCtxSynchronize())
                               : TP_CU(cuMemAlloc, &memory->address, (size_t)memory->capacity);
  tp_cuda_leave();
  return status;
}

TpCudaMemory *tp_cuda_memory_take(const TpCuda *cuda, int64_t bytes) {
  int64_t step = (int64_t)1 << tp_max(0, tp_log2_up(bytes) - 1 - CLASS_BITS);
  int64_t capacity = tp_round_up(bytes, tp_max(step, ALIGNMENT));
  TpCudaMemory *memory = reuse(cuda, capacity);
  if (!memory) memory = tp_allocate(sizeof *memory);
  if (!memory) return NULL;
  atomic_init(&memory->refs, 1);
  memory->cuda = cuda;
  memory->capacity = capacity;
  if (capacity == 0 || make_ready(memory) == 0) return memory;
  destroy(memory);
  return NULL;
}

static int copy_all(const TpCudaMemory *to, const TpCudaMemory *from) {
  void *stream = from->cuda->copies;
  if (tp_cuda_enter(from->cuda) < 0) return -1;
  int status = tp_cu_check("cuCtxSynchronize", tp_cu.cuCtxSynchronize());
  if (status == 0)
    status = TP_CU(cuMemcpyDtoDAsync, to->address, from->address, (size_t)from->capacity, stream);
  if (status == 0) status = TP_CU(cuStreamSynchronize, stream);
  tp_cuda_leave();
  return status;
}

int tp_cuda_memory_copy(const TpCudaMemory *memory, TpCudaMemory **result) {
  *result = tp_fork_check() == 0 ? tp_cuda_memory_take(memory->cuda, memory->capacity) : NULL;
  if (*result && (!memory->address || copy_all(*result, memory) == 0)) return 0;
  tp_cuda_memory_release(*result);
  *result = NULL;
  return -1;
}
