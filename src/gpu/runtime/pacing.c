#include "gpu/runtime/pacing.h"

#include <math.h>

enum {
  /* Work that takes a large GPU about as long as a flush does. */
  MIN_FLUSHED_WORK = 1 << 24,
  /* Where flushes go by launches: how many an idle GPU waits for, and how many more each time. */
  FIRST_LAUNCHES = 2,
  FURTHER_LAUNCHES = 4,
  /* Work that takes a small GPU well under a millisecond. */
  MAX_IDLE_WORK = 1 << 18,
  /* The first submissions on a GPU of unknown speed: 70 ms at a billion operations a second. */
  FIRST_TIMED_WORK = 1 << 26,
  /* Submissions shrink no further, and less work than this says little about speed. */
  MIN_TIMED_WORK = 1 << 22,
  /* Submissions grow to the first time and shrink to the second. Both are far below 500 ms, because
   * an operation of one kernel may take tens of times as long as one of the kernel that was timed.
   */
  WANTED_SUBMISSION_NS = 10000000,
  MAX_SUBMISSION_NS = 50000000,
  /* A shorter time counts as this, so a submission is at most 20 times the work that was timed. */
  MIN_TRUSTED_NS = 500000,
};

void tp_gl_barrier(TpGpu *gpu, GLbitfield access) {
  if (!(gpu->needed_barriers & access)) return;
  glMemoryBarrier(access);
  gpu->needed_barriers &= ~access;
}

static int64_t work_per_submission(const TpGpu *gpu) {
  int64_t most = gpu->caps.work_per_submission, learnt = gpu->pacing.learnt_work;
  return gpu->caps.times_submissions ? tp_min(most, learnt ? learnt : FIRST_TIMED_WORK) : most;
}

int64_t tp_pacing_units_per_submission(const TpGpu *gpu, TpCost each) {
  int64_t units = tp_max(1, work_per_submission(gpu) / tp_max(each.work, 1));
  if (!gpu->caps.shared_bytes_per_submission || !each.shared_bytes) return units;
  /* Mali rounds both a group's bytes and the number of groups up to powers of two. */
  int64_t groups = gpu->caps.shared_bytes_per_submission >> tp_log2_up(each.shared_bytes);
  return tp_min(units, groups);
}

static void own_fence_reached(TpGpu *gpu, TpFence *fence, int status) {
  if (gpu->pacing.pending == fence) gpu->pacing.pending = NULL;
}

/* This flushes too. */
static void insert_own_fence(TpGpu *gpu) {
  TpPacing *pacing = &gpu->pacing;
  pacing->pending = &pacing->fences[pacing->pending == &pacing->fences[0]];
  pacing->pending->reached = own_fence_reached;
  tp_fence_insert(gpu, pacing->pending);
}

static int check_open(TpGpu *gpu) {
  return gpu->abandoned ? tp_fail(TP_ERROR_DEVICE, "the device is closed") : tp_gpu_probe(gpu);
}

/* A fence that fails takes GL's errors, so a kernel's must be taken first. */
static int check_before_fence(TpGpu *gpu) {
  return check_open(gpu) < 0 ? -1 : tp_gl_check("a kernel");
}

int tp_gpu_end_submission(TpGpu *gpu) {
  bool is_timed = gpu->caps.times_submissions;
  if (is_timed) gpu->flushed_work = gpu->issued_work;
  /* llvmpipe would queue minutes of work, which nothing could then cancel. */
  if (gpu->info.adapter.software)
    glFinish();
  else
    glFlush();
  if (is_timed && !gpu->pacing.pending) {
    if (check_before_fence(gpu) < 0) return -1;
    insert_own_fence(gpu);
  }
  return check_open(gpu);
}

/* The driver keeps a dispatch's shared memory until it has run, so flushing alone would free none.
 * This waits for all but the last submission, which keeps the GPU busy meanwhile. */
static int release_shared_memory(TpGpu *gpu) {
  if (check_before_fence(gpu) < 0) return -1;
  TpFence *earlier = gpu->pacing.pending;
  insert_own_fence(gpu);
  if (earlier) tp_fence_wait(gpu, earlier);
  gpu->pacing.shared_bytes = 0;
  return check_open(gpu);
}

int tp_pacing_admit(TpGpu *gpu, TpCost cost) {
  TpPacing *pacing = &gpu->pacing;
  int64_t most_shared = gpu->caps.shared_bytes_per_submission;
  if (most_shared && pacing->shared_bytes + cost.shared_bytes > most_shared &&
      release_shared_memory(gpu) < 0)
    return -1;
  int64_t unflushed = (int64_t)(gpu->issued_work - gpu->flushed_work);
  if (gpu->caps.times_submissions && unflushed > 0 &&
      unflushed + cost.work > work_per_submission(gpu) && tp_gpu_end_submission(gpu) < 0)
    return -1;
  if (!pacing->begun_ns) pacing->begun_ns = tp_now_ns();
  pacing->shared_bytes += cost.shared_bytes;
  gpu->issued_work += cost.work;
  return 0;
}

void tp_pacing_note_inserted(TpGpu *gpu, TpFence *fence) {
  fence->begun_ns = gpu->pacing.begun_ns;
  fence->inserted_ns = tp_now_ns();
  fence->pending_ns = gpu->pacing.begun_ns = 0;
}

/* Fences are polled, so the time of the work since the fence before is known only within bounds.
 * Submissions grow by the upper bound and shrink by the lower, so that neither a late poll nor an
 * idle GPU changes them. */
static void resize_submissions(TpGpu *gpu, const TpFence *fence, double work, int64_t now_ns) {
  TpPacing *pacing = &gpu->pacing;
  int64_t longest_ns = now_ns - tp_max(fence->begun_ns, pacing->reached_after_ns);
  int64_t shortest_ns = fence->pending_ns - tp_max(fence->inserted_ns, pacing->reached_before_ns);
  double size = (double)work_per_submission(gpu);
  size = fmax(size, work * WANTED_SUBMISSION_NS / (double)tp_max(longest_ns, MIN_TRUSTED_NS));
  if (shortest_ns > MAX_SUBMISSION_NS)
    size = fmin(size, work * MAX_SUBMISSION_NS / (double)shortest_ns);
  size = fmin(size, (double)gpu->caps.work_per_submission);
  pacing->learnt_work = tp_max((int64_t)size, MIN_TIMED_WORK);
}

void tp_pacing_note_reached(TpGpu *gpu, const TpFence *fence) {
  /* A wait for a later fence, or a direct read, may have shown this already. */
  if (fence->work < gpu->finished_work) return;
  int64_t now_ns = tp_now_ns();
  uint64_t work = fence->work - gpu->finished_work;
  if (gpu->caps.times_submissions && work >= MIN_TIMED_WORK)
    resize_submissions(gpu, fence, (double)work, now_ns);
  gpu->finished_work = fence->work;
  gpu->pacing.reached_after_ns = tp_max(gpu->pacing.reached_after_ns, fence->pending_ns);
  gpu->pacing.reached_before_ns = now_ns;
}

void tp_pacing_flush_if_idle(TpGpu *gpu) {
  /* An idle GPU would otherwise wait until the whole queue had been issued. A busy one loses
   * several microseconds to each flush, so their intervals grow with what it has to do. */
  TpPacing *pacing = &gpu->pacing;
  bool is_idle = gpu->flushed_work == gpu->finished_work;
  int most = gpu->caps.launches_per_flush;
  if (!most) {
    if (is_idle && gpu->issued_work - gpu->flushed_work >= MIN_FLUSHED_WORK) tp_pacing_flush(gpu);
    return;
  }
  if (is_idle) pacing->launches_due = FIRST_LAUNCHES;
  if (++pacing->launches < pacing->launches_due) return;
  tp_pacing_flush(gpu);
  pacing->launches_due = (int)tp_min(most, pacing->launches_due + FURTHER_LAUNCHES);
}

void tp_pacing_flush(TpGpu *gpu) {
  gpu->pacing.launches = 0;
  gpu->flushed_work = gpu->issued_work;
  glFlush();
}

bool tp_pacing_is_nearly_idle(const TpGpu *gpu) {
  return gpu->issued_work - gpu->finished_work < MAX_IDLE_WORK && tp_list_is_empty(&gpu->fences);
}
