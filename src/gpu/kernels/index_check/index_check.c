/* The check of indices that are on the device. The GL thread waits for one flag, so that the caller
 * need not, and the error then travels with the storages like any other. */
#include <stdlib.h>
#include <string.h>

#include "gpu/api/scatter.h"
#include "gpu/kernels/job.h"

static int read_flag(TpStorage *flag, bool *is_set) {
  GLuint relay = tp_buffer_relay(flag->gpu, NULL, TP_TEXEL_BYTES);
  if (tp_storage_read(flag, 0, TP_TEXEL_BYTES, (TpBytes){relay}) < 0) return -1;
  glBindBuffer(GL_COPY_WRITE_BUFFER, relay);
  const uint8_t *bytes = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, TP_TEXEL_BYTES, GL_MAP_READ_BIT);
  if (!bytes) return tp_fail(TP_ERROR_DEVICE, "checking indices failed");
  *is_set = bytes[0] != 0;
  glUnmapBuffer(GL_COPY_WRITE_BUFFER);
  return 0;
}

static int run_guard(const TpJob *job) {
  TpGpu *gpu = job->output->gpu;
  bool is_stray = false;
  if (read_flag(job->inputs[0], &is_stray) < 0) return -1;
  uint32_t zeros[4] = {0};
  if (!is_stray) return tp_storage_write(job->output, 0, sizeof zeros, (TpBytes){.address = zeros});
  tp_record(TP_ERROR_INDEX, "%s", (const char *)job->arguments);
  tp_failure_release(gpu->stray_index);
  gpu->stray_index = tp_failure_capture();
  return -1;
}

static void count_guard_done(TpGpu *gpu, TpCommand *command) {
  gpu->queued_guards--;
  free(command);
}

int tp_gpu_guard(TpStorage *output, TpStorage *flag, const char *message) {
  TpGpu *gpu = output->gpu;
  TpJob job = {run_guard, output, NULL, message, strlen(message) + 1, &flag, 1};
  TpCommand *done = tp_allocate(sizeof *done);
  if (done && tp_job_submit(&job, NULL) == 0) {
    done->run = count_guard_done;
    gpu->queued_guards++;
    if (tp_queue_push(&gpu->queue, done, TP_RUN_SOON) == 0) return 0;
  }
  free(done);
  return -1;
}

bool tp_gpu_has_queued_guards(const TpGpu *gpu) { return gpu->queued_guards > 0; }

bool tp_gpu_has_failures(const TpGpu *gpu) { return gpu->failed_storages > 0; }

static int check_guards(TpGpu *gpu, void *unused) {
  const TpFailure *failure = gpu->stray_index;
  return failure && !tp_failure_was_reported(failure) ? tp_fail_with(failure) : 0;
}

int tp_gpu_check_guards(TpGpu *gpu) {
  return gpu->stray_index ? tp_gpu_call(gpu, check_guards, NULL) : 0;
}
