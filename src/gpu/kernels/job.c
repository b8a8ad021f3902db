/* Carries a kernel's arguments to the GL thread, and its error to its output. */
#include <stdlib.h>
#include <string.h>

#include "gpu/kernels/kernels.h"

/* Followed by the inputs, the expression's among them, then the arguments and the expression. */
typedef struct {
  TpCommand command;
  TpJob job;
  TpProfile *profile;
  TpStorage *inputs[];
} QueuedJob;

static void free_job(QueuedJob *queued) {
  for (int i = 0; i < queued->job.input_count; i++) tp_storage_release(queued->inputs[i]);
  const TpExpr *expr = queued->job.expr;
  for (int i = 0; expr && i < expr->call_count; i++) tp_custom_release(expr->calls[i].op);
  tp_storage_release(queued->job.output);
  tp_profile_release(queued->profile);
  free(queued);
}

static void run_job(TpGpu *gpu, TpCommand *command) {
  QueuedJob *queued = (QueuedJob *)command;
  const TpJob *job = &queued->job;
  int status = gpu->abandoned ? tp_fail(TP_ERROR_DEVICE, "the device is closed") : 0;
  for (int i = 0; i < job->input_count && status == 0; i++)
    status = tp_storage_status(job->inputs[i]);
  if (status == 0) status = tp_storage_prepare(job->output);
  gpu->profile = queued->profile;
  if (status == 0) status = job->run(job);
  gpu->profile = NULL;
  tp_storage_settle(job->output, status);
  free_job(queued);
}

int tp_job_submit(const TpJob *job, TpProfile *profile) {
  const TpExpr *expr = job->expr;
  int expr_inputs = expr ? expr->input_count : 0;
  size_t arguments_at =
      sizeof(QueuedJob) + sizeof(TpStorage *) * (size_t)(job->input_count + expr_inputs);
  size_t expr_at = (size_t)tp_round_up((int64_t)(arguments_at + job->argument_bytes), 8);
  char *memory = malloc(expr_at + (expr ? tp_expr_bytes(expr) : 0));
  if (!memory) return tp_fail_no_memory();

  QueuedJob *queued = (QueuedJob *)memory;
  *queued = (QueuedJob){{.run = run_job}, *job, tp_profile_retain(profile)};
  tp_storage_retain(job->output);
  if (job->arguments)
    queued->job.arguments = memcpy(memory + arguments_at, job->arguments, job->argument_bytes);
  if (expr) queued->job.expr = memcpy(memory + expr_at, expr, tp_expr_bytes(expr));
  queued->job.inputs = queued->inputs;
  for (int i = 0; i < job->input_count; i++) queued->inputs[i] = tp_storage_retain(job->inputs[i]);
  for (int i = 0; i < expr_inputs; i++)
    if (expr->inputs[i].storage)
      queued->inputs[queued->job.input_count++] = tp_storage_retain(expr->inputs[i].storage);
  for (int i = 0; expr && i < expr->call_count; i++) tp_custom_retain(expr->calls[i].op);

  if (tp_queue_push(&job->output->gpu->queue, &queued->command, TP_RUN_SOON) == 0) return 0;
  free_job(queued);
  return -1;
}
