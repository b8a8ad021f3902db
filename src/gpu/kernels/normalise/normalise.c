/* The kernel for softmax and layer norm. A team (a subset of a workgroup's invocations) keeps a row
 * in its registers while it finds the row's statistics, and a group holds one or more teams. */
#include <string.h>

#include "gpu/kernels/job.h"

enum {
  /* Short rows take smaller teams rather than fewer quads each, and so share a shader. */
  MIN_QUADS = 4,
  /* So little work is quickest with one quad each, which spreads it over the most groups. */
  MAX_SMALL_ELEMENTS = 1 << 17,
  /* More would not fit in registers. */
  MAX_QUADS = 20,
};

const char *const tp_row_op_names[TP_ROW_OP_COUNT] = {"softmax", "log_softmax", "attention",
                                                      "layer_norm"};

/* The texels that a row can touch. */
static int64_t row_quads(int64_t length) {
  return length % 4 == 0 ? length / 4 : tp_divide_up(length + 3, 4);
}

/* Unaligned rows go at least four to a workgroup, so that each workgroup's output is 16-byte
 * aligned. */
static int64_t largest_team(const TpGpu *gpu, int64_t length) {
  return gpu->caps.group_size / (length % 4 == 0 ? 1 : 4);
}

bool tp_gpu_normalises(const TpGpu *gpu, int32_t length) {
  int quads = tp_caps_has_few_registers(&gpu->caps) ? MIN_QUADS : MAX_QUADS;
  return gpu->caps.shared_memory && length >= 4 &&
         row_quads(length) <= quads * largest_team(gpu, length);
}

static int run_normalise(const TpJob *job) {
  const TpNormalise *normalise = job->arguments;
  int64_t length = normalise->length;
  int largest_shift = tp_log2_down(largest_team(job->output->gpu, length));
  bool is_small =
      row_quads(length) <= 1 << largest_shift && normalise->rows * length <= MAX_SMALL_ELEMENTS;
  int min_quads = is_small ? 1 : MIN_QUADS;
  int team_shift =
      (int)tp_min(tp_log2_up(tp_divide_up(row_quads(length), min_quads)), largest_shift);
  int32_t epsilon_bits = 0;
  memcpy(&epsilon_bits, &normalise->epsilon, sizeof epsilon_bits);

  TpLaunch launch;
  tp_launch_init(&launch, tp_row_op_names[normalise->op], job->output, TP_FLOAT32);
  int64_t quads = tp_max(tp_divide_up(row_quads(length), 1 << team_shift), min_quads);
  tp_launch_define(&launch, "QUADS", (int)quads);
  tp_launch_define(&launch, "FILLS_QUADS", quads > MIN_QUADS);
  tp_launch_define(&launch, "LARGEST_TEAM_SHIFT", largest_shift);
  tp_launch_define(&launch, "SHARES_TEXELS", length % 4 != 0);
  tp_launch_define(&launch, "IS_LAYER_NORM", normalise->op == TP_ROW_LAYER_NORM);
  tp_launch_define(&launch, "IS_LOGARITHM", normalise->op == TP_ROW_LOG_SOFTMAX);
  tp_launch_define(&launch, "IS_ATTENTION", normalise->op == TP_ROW_ATTENTION);
  tp_launch_define(&launch, "IS_AFFINE", normalise->scale != NULL);
  tp_launch_param(&launch, "u_rows", normalise->rows);
  tp_launch_param(&launch, "u_length", length);
  tp_launch_param(&launch, "u_team_shift", team_shift);
  tp_launch_param(&launch, "u_epsilon", epsilon_bits);
  if (normalise->scale) {
    tp_launch_source(&launch, normalise->scale);
    tp_launch_source(&launch, normalise->bias);
  }
  tp_launch_expression(&launch, job->expr, 4);
  tp_launch_part(&launch, tp_glsl_normalise);
  launch.shared_bytes = 2LL * launch.group_size * (int64_t)sizeof(float);
  return tp_launch_groups(&launch, tp_divide_up(normalise->rows, launch.group_size >> team_shift),
                          4 * quads * launch.group_size * (tp_expr_work(job->expr) + 8));
}

int tp_gpu_normalise(TpStorage *output, const TpExpr *expr, const TpNormalise *normalise,
                     TpProfile *profile) {
  TpStorage *inputs[] = {normalise->scale, normalise->bias};
  return tp_job_submit(&(TpJob){run_normalise, output, expr, normalise, sizeof *normalise, inputs,
                                normalise->scale ? 2 : 0},
                       profile);
}
