/* Carries a kernel's arguments to the GL thread, once or from a saved copy. */
#include <stdlib.h>
#include <string.h>

#include "gpu/api/saved_jobs.h"
#include "gpu/kernels/job.h"
#include "gpu/memory/work.h"

/* One allocation: this struct, room for the inputs (the expression's included), the arguments, and
 * then the expression. */
typedef struct {
  TpWork work;
  TpJob job;
  TpProfile *profile;
  TpStorage **arguments; /* as words, any of which may be an input */
  TpExpr *expr;
  TpStorage *inputs[];
} JobCopy;

/* Its storages may be gone, and their addresses only tell where the arguments name them. */
struct TpSavedJob {
  JobCopy *copy;
  int named_count;
  struct {
    int word, input;
  } named[];
};

static _Thread_local TpJobSaver *current_saver;

static int expr_input_count(const TpJob *job) { return job->expr ? job->expr->input_count : 0; }

static JobCopy *copy_job(const TpJob *job) {
  const TpExpr *expr = job->expr;
  size_t arguments_at =
      sizeof(JobCopy) + sizeof(TpStorage *) * (size_t)(job->input_count + expr_input_count(job));
  size_t expr_at = (size_t)tp_round_up((int64_t)(arguments_at + job->argument_bytes), 8);
  char *memory = malloc(expr_at + (expr ? tp_expr_bytes(expr) : 0));
  if (!memory) return NULL;

  JobCopy *copy = (JobCopy *)memory;
  *copy = (JobCopy){.job = *job};
  copy->arguments = (TpStorage **)(memory + arguments_at);
  if (job->arguments) memcpy(memory + arguments_at, job->arguments, job->argument_bytes);
  copy->expr = expr ? (TpExpr *)(memory + expr_at) : NULL;
  if (expr) tp_expr_copy(copy->expr, expr);
  copy->job.arguments = (const void *)copy->arguments;
  copy->job.expr = copy->expr;
  copy->job.inputs = copy->inputs;
  for (int i = 0; i < job->input_count; i++) copy->inputs[i] = job->inputs[i];
  for (int i = 0; expr && i < expr->call_count; i++) tp_custom_retain(expr->calls[i].op);
  return copy;
}

static void free_job(TpWork *work) {
  JobCopy *copy = (JobCopy *)work;
  for (int i = 0; copy->expr && i < copy->expr->call_count; i++)
    tp_custom_release(copy->expr->calls[i].op);
  tp_profile_release(copy->profile);
  tp_gpu_free_later(copy);
}

static int run_job(TpWork *work) {
  JobCopy *copy = (JobCopy *)work;
  TpGpu *gpu = work->output->gpu;
  TpProfile *outer = gpu->profile;
  gpu->profile = copy->profile;
  int status = copy->job.run(&copy->job);
  gpu->profile = outer;
  return status;
}

static int submit_copy(JobCopy *copy, TpProfile *profile) {
  int count = copy->job.input_count;
  for (int i = 0; i < expr_input_count(&copy->job); i++)
    if (copy->expr->inputs[i].storage) copy->inputs[count++] = copy->expr->inputs[i].storage;
  copy->profile = tp_profile_retain(profile);
  copy->work = (TpWork){.command.keeps_bindings = true,
                        .run = run_job,
                        .free = free_job,
                        .output = copy->job.output,
                        .inputs = copy->inputs,
                        .input_count = count,
                        .needs_rehearsal = true};
  return tp_work_submit(&copy->work);
}

static TpSavedJob *create_saved(const TpJob *job) {
  int words = (int)(job->argument_bytes / sizeof(TpStorage *));
  TpSavedJob *saved = tp_allocate(sizeof *saved + sizeof *saved->named * (size_t)words);
  if (saved) saved->copy = copy_job(job);
  if (!saved || !saved->copy) {
    free(saved);
    return NULL;
  }
  /* A search that goes on from the last input found takes linear time for a concat's pieces. */
  for (int word = 0, input = 0; word < words; word++) {
    for (int tried = 0; tried < job->input_count; tried++, input = (input + 1) % job->input_count) {
      if (saved->copy->arguments[word] != job->inputs[input]) continue;
      saved->named[saved->named_count].word = word;
      saved->named[saved->named_count++].input = input;
      break;
    }
  }
  return saved;
}

static void save(const TpJob *job) {
  int count = job->input_count + expr_input_count(job);
  TpJobInput *inputs = tp_allocate(sizeof *inputs * (size_t)(count + 1));
  for (int i = 0; inputs && i < job->input_count; i++) inputs[i].storage = job->inputs[i];
  for (int i = 0; inputs && i < expr_input_count(job); i++)
    inputs[job->input_count + i] =
        (TpJobInput){job->expr->inputs[i].storage, job->expr->inputs[i].values};
  current_saver(inputs ? create_saved(job) : NULL, job->output, inputs, count);
  free(inputs);
}

int tp_job_submit(const TpJob *job, TpProfile *profile) {
  JobCopy *copy = copy_job(job);
  if (!copy) return tp_fail_no_memory();
  if (submit_copy(copy, profile) < 0) return -1;
  if (current_saver) save(job);
  return 0;
}

void tp_gpu_save_jobs(TpJobSaver *saver) { current_saver = saver; }

int tp_saved_job_submit(const TpSavedJob *job, TpStorage *output, const TpJobInput *inputs,
                        TpProfile *profile) {
  JobCopy *copy = copy_job(&job->copy->job);
  if (!copy) return tp_fail_no_memory();
  copy->job.output = output;
  for (int i = 0; i < copy->job.input_count; i++) copy->inputs[i] = inputs[i].storage;
  for (int i = 0; i < job->named_count; i++)
    copy->arguments[job->named[i].word] = inputs[job->named[i].input].storage;
  inputs += copy->job.input_count;
  for (int i = 0; i < expr_input_count(&copy->job); i++) {
    copy->expr->inputs[i].storage = inputs[i].storage;
    if (inputs[i].values) tp_expr_replace_values(copy->expr, i, inputs[i].values);
  }
  return submit_copy(copy, profile);
}

void tp_saved_job_free(TpSavedJob *job) {
  if (job) free_job(&job->copy->work);
  free(job);
}
