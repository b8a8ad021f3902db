/* The search family: a binary search for each value of a fused expression, and compaction. */
#include "gpu/kernels/sort/sort_parts.h"

/* With fewer flags set than one in this many, searching for them reads less than visiting all. */
enum { SPARSE_RATIO = 32 };

static int search_for(TpStorage *output, TpStorage *sorted, const TpExpr *values,
                      const TpSearch *search) {
  TpLaunch launch;
  tp_launch_init(&launch, "search", output, TP_INT32);
  tp_launch_keys(&launch, sorted, tp_expr_dtype(values), false);
  tp_launch_param(&launch, "u_length", search->length);
  tp_launch_param(&launch, "u_after_equals", search->after_equals);
  tp_launch_expression(&launch, values, 4);
  tp_launch_part(&launch, tp_glsl_search);
  return tp_launch_all(&launch, 4 * (tp_expr_work(values) + 16L * tp_log2_up(search->length)));
}

static int run_search(const TpJob *job) {
  return search_for(job->output, job->inputs[0], job->expr, job->arguments);
}

int tp_gpu_search(TpStorage *output, TpStorage *sorted, const TpExpr *values,
                  const TpSearch *search, TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_search, output, values, search, sizeof *search, &sorted, 1},
                       profile);
}

/* The position of set flag number i is where the running count first exceeds i. */
static int compact_by_search(TpStorage *output, TpStorage *counts, int32_t length, int32_t total) {
  TpView all = tp_view_flat(total);
  TpExpr numbers;
  tp_expr_init(&numbers, &all);
  tp_expr_add_input(&numbers, (TpInput){TP_INPUT_ADDRESS, TP_INT32}, &all);
  tp_expr_simplify(&numbers);
  return search_for(output, counts, &numbers, &(TpSearch){length, .after_equals = true});
}

static int compact_by_stores(TpStorage *output, TpStorage *counts, int32_t length, int32_t total) {
  TpStorage *positions = tp_words_scratch(output->gpu, total);
  if (!positions) return -1;
  TpLaunch launch;
  tp_launch_init(&launch, "compact", positions, TP_INT32);
  tp_launch_define(&launch, "STORES_WORDS", true);
  tp_launch_param(&launch, "u_length", length);
  tp_launch_param(&launch, "u_total", total);
  tp_launch_source(&launch, counts);
  tp_launch_part(&launch, tp_glsl_compact);
  int64_t group_flags = 4L * launch.group_size;
  int status = tp_launch_groups(&launch, tp_divide_up(length, group_flags), 8 * group_flags);
  if (status == 0) status = tp_words_copy(output, positions, 0);
  tp_storage_release(positions);
  return status;
}

static int run_compact(const TpJob *job) {
  const TpGpu *gpu = job->output->gpu;
  TpStorage *counts = job->inputs[0];
  int32_t length = (int32_t)(counts->bytes / 4), total = (int32_t)(job->output->bytes / 4);
  return gpu->caps.compute && total > length / SPARSE_RATIO && tp_words_fit(gpu, total)
             ? compact_by_stores(job->output, counts, length, total)
             : compact_by_search(job->output, counts, length, total);
}

int tp_gpu_compact(TpStorage *output, TpStorage *counts, TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_compact, output, .inputs = &counts, .input_count = 1}, profile);
}
