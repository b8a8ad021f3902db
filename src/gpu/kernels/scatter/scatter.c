/* The scatter family. Elements that share a texel cannot be stored one by one, so a scatter either
 * tallies which value each element takes, for a gather to fetch, or has its positions sorted. */
#include "gpu/kernels/map/map.h"

/* Tallies the slots from `first` on that fit in `slots`, which is a buffer. */
static int tally_range(TpStorage *slots, const TpJob *job, int64_t first) {
  TpLaunch launch;
  tp_launch_init(&launch, "clear", slots, TP_INT32);
  tp_launch_part(&launch, tp_glsl_clear);
  /* This keeps it from running as a fragment shader, which cannot write a buffer. */
  launch.in_place = true;
  if (tp_launch_all(&launch, 1) < 0) return -1;

  int64_t count = tp_view_count(&job->expr->space);
  int64_t per_group = 4 * (int64_t)slots->gpu->caps.group_size;
  tp_launch_init(&launch, "tally", slots, TP_INT32);
  tp_launch_define(&launch, "COUNTS", *(const TpTally *)job->arguments == TP_TALLY_COUNT);
  tp_launch_param(&launch, "u_count", count);
  tp_launch_param(&launch, "u_first_slot", first);
  tp_launch_param(&launch, "u_slot_count", slots->bytes / 4);
  tp_launch_expression(&launch, job->expr, 4);
  tp_launch_part(&launch, tp_glsl_tally);
  return tp_launch_groups(&launch, tp_divide_up(count, per_group),
                          per_group * (tp_expr_work(job->expr) + 16));
}

static int copy_range(TpStorage *output, int64_t offset, TpStorage *slots) {
  TpView all = tp_view_flat((int32_t)(output->bytes / 4));
  all.offset = (int32_t)(-offset / 4);
  TpExpr read;
  tp_expr_init_read(&read, slots, TP_INT32, &all);
  int64_t end = tp_min(offset + slots->bytes, output->bytes);
  return tp_map_range("copy", output, &read, offset / TP_TEXEL_BYTES,
                      tp_divide_up(end, TP_TEXEL_BYTES));
}

/* Atomics need a buffer, and a texture may be larger than any buffer that a shader can use. */
static int run_tally(const TpJob *job) {
  TpStorage *output = job->output;
  TpGpu *gpu = output->gpu;
  if (output->object->is_buffer) return tally_range(output, job, 0);
  int64_t step = tp_min(output->bytes, (int64_t)1 << tp_log2_down(gpu->caps.max_block_bytes));
  TpStorage *slots = tp_words_scratch(gpu, step / 4);
  int status = slots ? 0 : -1;
  for (int64_t offset = 0; offset < output->bytes && status == 0; offset += step) {
    status = tally_range(slots, job, offset / 4);
    if (status == 0) status = copy_range(output, offset, slots);
  }
  tp_storage_release(slots);
  return status;
}

int tp_gpu_tally(TpStorage *output, const TpExpr *positions, TpTally tally, TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_tally, output, positions, &tally, sizeof tally}, profile);
}

static int run_scatter(const TpJob *job) {
  const TpScatter *scatter = job->arguments;
  const TpPacking *packing = tp_packing(scatter->dtype);
  TpLaunch launch;
  tp_launch_init(&launch, "scatter", job->output, scatter->dtype);
  launch.in_place = job->output == scatter->old;
  for (int i = 0; i < job->input_count; i++) tp_launch_source(&launch, job->inputs[i]);
  tp_launch_define(&launch, "IN_PLACE", launch.in_place);
  tp_launch_alias(&launch, "PICK", packing->pick);
  tp_launch_param(&launch, "u_count", scatter->count);
  tp_launch_part(&launch, tp_glsl_scatter);
  int64_t work = 4L * (tp_log2_up(scatter->count) + 1) * packing->lanes;
  if (!launch.in_place) return tp_launch_all(&launch, work);
  int group_size = launch.gpu->caps.group_size;
  return tp_launch_groups(&launch, tp_divide_up(scatter->count, group_size), work * group_size);
}

int tp_gpu_scatter(TpStorage *output, const TpScatter *scatter, TpProfile *profile) {
  TpStorage *inputs[] = {scatter->old, scatter->positions, scatter->values};
  return tp_job_submit(&(TpJob){run_scatter, output, NULL, scatter, sizeof *scatter, inputs, 3},
                       profile);
}
