/* Carries a kernel's arguments to the GL thread. */
#include <stdlib.h>
#include <string.h>

#include "gpu/kernels/job.h"
#include "gpu/memory/work.h"

/* One allocation: this struct, the inputs (the expression's included), the arguments, and then the
 * expression. */
typedef struct {
  TpWork work;
  TpJob job;
  TpProfile *profile;
  TpStorage *inputs[];
} QueuedJob;

static void free_job(TpWork *work) {
  QueuedJob *queued = (QueuedJob *)work;
  const TpExpr *expr = queued->job.expr;
  for (int i = 0; expr && i < expr->call_count; i++) tp_custom_release(expr->calls[i].op);
  tp_profile_release(queued->profile);
  free(queued);
}

static int run_job(TpWork *work) {
  QueuedJob *queued = (QueuedJob *)work;
  TpGpu *gpu = work->output->gpu;
  gpu->profile = queued->profile;
  int status = queued->job.run(&queued->job);
  gpu->profile = NULL;
  return status;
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
  *queued = (QueuedJob){.job = *job, .profile = tp_profile_retain(profile)};
  if (job->arguments)
    queued->job.arguments = memcpy(memory + arguments_at, job->arguments, job->argument_bytes);
  if (expr) queued->job.expr = memcpy(memory + expr_at, expr, tp_expr_bytes(expr));
  queued->job.inputs = queued->inputs;
  for (int i = 0; i < job->input_count; i++) queued->inputs[i] = job->inputs[i];
  for (int i = 0; i < expr_inputs; i++)
    if (expr->inputs[i].storage)
      queued->inputs[queued->job.input_count++] = expr->inputs[i].storage;
  for (int i = 0; expr && i < expr->call_count; i++) tp_custom_retain(expr->calls[i].op);

  queued->work = (TpWork){.run = run_job,
                          .free = free_job,
                          .output = job->output,
                          .inputs = queued->inputs,
                          .input_count = queued->job.input_count};
  return tp_work_submit(&queued->work);
}
