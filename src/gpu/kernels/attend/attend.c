/* Attention in one kernel, whose scores never leave a workgroup. */
#include <string.h>

#include "gpu/kernels/job.h"

enum {
  /* As in attend.glsl. */
  GROUP_SIZE = 128,
  ROWS = 16,
  /* Of a query, key or value. */
  MAX_LENGTH = 128,
  /* One group walks all the keys, and llvmpipe ends its loops after 65535 iterations. */
  MAX_ROWS = 1 << 15,
  MAX_ROWS_IN_SOFTWARE = 1 << 12,
  SHARED_BYTES = 4 * (ROWS * (GROUP_SIZE + MAX_LENGTH + 1) + GROUP_SIZE),
};

bool tp_gpu_attends(const TpGpu *gpu, int32_t rows, int32_t length) {
  const TpCaps *caps = &gpu->caps;
  return caps->shared_memory && !tp_caps_has_few_registers(caps) &&
         caps->shared_bytes >= SHARED_BYTES && length % 4 == 0 && length <= MAX_LENGTH &&
         rows >= ROWS && rows <= (gpu->info.adapter.software ? MAX_ROWS_IN_SOFTWARE : MAX_ROWS);
}

/* Returns the number of heads in all. Offsets and strides count texels. */
static int64_t describe_operands(TpLaunch *launch, const TpAttend *attend) {
  const TpView *query = &attend->operands[0].view;
  int rank = query->rank - 2;
  int32_t axes[TP_MAX_RANK][4] = {{0}}, offsets[4] = {0}, row_strides[4] = {0};
  int64_t heads = 1;
  for (int axis = 0; axis < rank; axis++) heads *= axes[axis][3] = query->shape[axis];
  for (int i = 0; i < TP_COUNT_OF(attend->operands); i++) {
    const TpView *view = &attend->operands[i].view;
    tp_launch_source(launch, attend->operands[i].storage);
    for (int axis = 0; axis < rank; axis++) axes[axis][i] = view->strides[axis] / 4;
    offsets[i] = (int32_t)(view->offset / 4);
    row_strides[i] = view->strides[rank] / 4;
  }
  tp_launch_define(launch, "BATCH_RANK", rank);
  tp_launch_table(launch, "u_batch_axes", axes, rank);
  tp_launch_table(launch, "u_offsets", offsets, 1);
  tp_launch_table(launch, "u_row_strides", row_strides, 1);
  return heads;
}

static int run_attend(const TpJob *job) {
  const TpAttend *attend = job->arguments;
  const TpView *query = &attend->operands[0].view, *value = &attend->operands[2].view;
  int last = query->rank - 1;
  int32_t queries = query->shape[last - 1], keys = value->shape[last - 1], scale_bits = 0;
  int depth = query->shape[last], features = value->shape[last];
  memcpy(&scale_bits, &attend->scale, sizeof scale_bits);

  TpLaunch launch;
  tp_launch_init(&launch, "attend", job->output, TP_FLOAT32);
  launch.group_size = GROUP_SIZE;
  launch.shared_bytes = SHARED_BYTES;
  int64_t heads = describe_operands(&launch, attend);
  tp_launch_define(&launch, "DEPTH_QUADS", depth / 4);
  tp_launch_define(&launch, "SLICE_SHIFT", (int)tp_max(2, tp_log2_up(features / 4)));
  tp_launch_define(&launch, "MASK_ROWS", !job->expr ? 0 : attend->mask_has_rows ? ROWS : 1);
  tp_launch_define(&launch, "MASK_IS_ADDED", job->expr && tp_expr_dtype(job->expr) == TP_FLOAT32);
  tp_launch_param(&launch, "u_queries", queries);
  tp_launch_param(&launch, "u_keys", keys);
  tp_launch_param(&launch, "u_feature_quads", features / 4);
  tp_launch_param(&launch, "u_last_seen", tp_max(-queries, tp_min(attend->last_seen, keys)));
  tp_launch_param(&launch, "u_scale", scale_bits);
  if (job->expr) tp_launch_expression(&launch, job->expr, 1);
  tp_launch_part(&launch, tp_glsl_attend);
  int64_t per_score = depth + features + (job->expr ? tp_expr_work(job->expr) : 0);
  return tp_launch_groups(&launch, heads * tp_divide_up(queries, ROWS),
                          ROWS * tp_round_up(keys, GROUP_SIZE) * per_score);
}

int tp_gpu_attend(TpStorage *output, const TpExpr *mask, const TpAttend *attend,
                  TpProfile *profile) {
  TpStorage *inputs[] = {attend->operands[0].storage, attend->operands[1].storage,
                         attend->operands[2].storage};
  return tp_job_submit(&(TpJob){run_attend, output, mask, attend, sizeof *attend, inputs, 3},
                       profile);
}
