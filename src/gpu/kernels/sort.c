/* The sort family. Its portable form is a merge sort, in which each output finds its place in the
 * two runs by a binary search. */
#include "gpu/kernels/order_parts.h"

void tp_launch_keys(TpLaunch *launch, TpStorage *elements, TpDType dtype, bool descending) {
  static const char *const less_by_words[] = {"key_less_1", "key_less_2", "key_less_4"};
  const TpPacking *packing = tp_packing(dtype);
  tp_launch_alias(launch, "KEY", packing->bits);
  tp_launch_alias(launch, "TO_KEY", tp_library_find("sort_key", dtype));
  tp_launch_alias(launch, "KEY_LESS", less_by_words[tp_dtype_size(dtype) / 8]);
  tp_launch_alias(launch, "PICK_ELEMENT", packing->pick);
  tp_launch_define(launch, "ELEMENT_SHIFT", packing->shift);
  tp_launch_param(launch, "u_flip", descending ? -1 : 0);
  tp_launch_source(launch, elements);
  tp_launch_part(launch, tp_glsl_keys);
}

/* `runs` holds sorted runs of `sorted` items. In the first pass it is the input. */
static int merge_runs(TpStorage *output, TpStorage *input, TpStorage *runs, const TpSort *sort,
                      int64_t sorted) {
  TpDType dtype = sort->gives_positions ? TP_INT32 : sort->dtype;
  TpLaunch launch;
  tp_launch_init(&launch, "sort merge", output, dtype);
  tp_launch_keys(&launch, sort->gives_positions ? input : runs, sort->dtype, sort->descending);
  if (sort->gives_positions) tp_launch_source(&launch, runs);
  tp_launch_define(&launch, "GIVES_POSITIONS", sort->gives_positions);
  tp_launch_param(&launch, "u_length", sort->length);
  tp_launch_param(&launch, "u_sorted", sorted);
  tp_launch_part(&launch, tp_glsl_sort_merge);
  int64_t work = 16L * (2 * tp_log2_up(sorted) + tp_packing(dtype)->lanes);
  return tp_launch_runs(&launch, 1 << TP_MAX_RUN_SHIFT, 0, work);
}

static int sort_by_merging(TpStorage *output, TpStorage *input, const TpSort *sort) {
  int passes = tp_log2_up(sort->length);
  /* The passes take turns to write these, and the last writes the output. */
  TpStorage *targets[] = {output, passes > 1 ? tp_storage_scratch(output->gpu, output->bytes) : NULL};
  int status = passes > 1 && !targets[1] ? -1 : 0;
  TpStorage *runs = input;
  for (int pass = 0; pass < passes && status == 0; pass++) {
    TpStorage *target = targets[(passes - 1 - pass) % 2];
    status = merge_runs(target, input, runs, sort, (int64_t)1 << pass);
    runs = target;
  }
  tp_storage_release(targets[1]);
  return status;
}

static int run_sort(const TpJob *job) {
  return sort_by_merging(job->output, job->inputs[0], job->arguments);
}

int tp_gpu_sort(TpStorage *output, TpStorage *input, const TpSort *sort, TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_sort, output, NULL, sort, sizeof *sort, &input, 1}, profile);
}
