#include "gpu/kernels/reduce/reduce_plan.h"

enum {
  /* Steps that one invocation takes in series; twice as many if that finishes the reduction. */
  SEGMENT = 32,
  /* Shorter rows would leave most of a group idle. */
  MIN_SHARED_LENGTH = 128,
  /* With few results a GPU is idle anyway, and what counts is the steps that wait for each other.
   */
  MAX_FEW_RESULTS = 8192,
  MIN_SHARED_LENGTH_OF_FEW = 32,
  /* Below this, the wide form of columns saves less than its shader costs to compile. */
  MIN_WIDE_ELEMENTS = 1 << 18,
  /* This many invocations keep a large GPU's memory busy. */
  WANTED_INVOCATIONS = 1 << 17,
  /* Work for fewer waits on latency alone, so it is spread as thinly as it can be. */
  FEW_INVOCATIONS = 1 << 15,
  /* The steps that a team's member takes otherwise, unless the row is too long for that. */
  TEAM_SERIES = 8,
  /* From this size on, more forms and longer shaders repay their compile time. */
  MIN_TUNED_ELEMENTS = 1 << 18,
  /* From this size on, a GPU's rate of fetches is the limit for elements of one or two bytes. */
  MIN_FETCH_BOUND_ELEMENTS = 1 << 21,
  /* Loads that a column has in flight, which reduce_columns.glsl writes out. */
  UNROLL = 8,
  /* The shared form writes out four steps or, past this work for each, two: those compile sooner
   * and run as fast. */
  MAX_UNROLLED_WORK = 4,
  /* On a GPU a further pass costs as much as this many steps in series. */
  MAX_SERIES = 128,
  /* Steps in series in a one-kernel reduction. More workgroups cost it no further pass, so they can
   * be short, which balances the load. */
  ONE_KERNEL_SERIES = 32,
  /* Every level has four storage blocks, and the output and the reduction scratch may take two. */
  MAX_BUFFERS_BESIDE_SCRATCH = 2,
};

TpDType tp_pass_dtype(const TpPass *pass) {
  return tp_reductions[pass->reduce->reduction].gives_index ? TP_INT64 : tp_expr_dtype(pass->expr);
}

static int64_t element_count(const TpPass *pass) {
  return (int64_t)pass->reduce->outer * pass->steps * pass->reduce->inner;
}

/* The most steps in series that leave enough invocations. */
static int64_t busy_segment(int64_t all_steps) {
  return tp_divide_up(all_steps, WANTED_INVOCATIONS);
}

static bool is_plain_read(const TpPass *pass) {
  return pass->expr->step_count == 1 && !tp_reductions[pass->reduce->reduction].gives_index;
}

/* Whether there are registers for several steps at once. */
static bool overlaps_steps(const TpGpu *gpu, const TpPass *pass) {
  return !tp_caps_has_few_registers(&gpu->caps) || is_plain_read(pass);
}

/* Whether runs of eight elements would take fewer fetches than quads, to some purpose. */
static bool takes_eights(const TpGpu *gpu, const TpPass *pass) {
  const TpExpr *expr = pass->expr;
  if (!pass->is_tuned || !gpu->caps.has_many_registers || pass->candidates ||
      element_count(pass) < MIN_FETCH_BOUND_ELEMENTS)
    return false;
  int last = expr->space.rank - 1;
  bool reads_narrow = false;
  for (const TpInput *input = expr->inputs; input < expr->inputs + expr->input_count; input++) {
    if (tp_input_is_strided(input) && last > 0 && expr->space.shape[last] % 8 != 0) return false;
    reads_narrow |= input->kind == TP_INPUT_STORAGE && tp_dtype_size(input->dtype) <= 2 &&
                    (input->flat || input->strides[last] == 1);
  }
  return reads_narrow;
}

static void plan_columns(const TpGpu *gpu, TpPass *pass) {
  const TpReduce *reduce = pass->reduce;
  int64_t steps = pass->steps;
  /* A plain read keeps memory busy with few invocations. */
  int64_t longest =
      is_plain_read(pass) ? tp_min(busy_segment(element_count(pass) / 2), 2LL * MAX_SERIES) : 0;
  int64_t segment = !pass->is_tuned || pass->candidates ? SEGMENT : tp_max(2LL * SEGMENT, longest);
  int64_t last_segment = pass->is_tuned && !pass->candidates ? MAX_SERIES : 2LL * SEGMENT;
  int lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  if (pass->is_tuned && element_count(pass) / lanes < WANTED_INVOCATIONS * segment / 4) {
    /* Shorter segments leave less of the GPU idle. An invocation has four lanes at a time. */
    segment = SEGMENT / (lanes > 4 ? 2 : 1);
    last_segment /= tp_divide_up(lanes, 4);
  }
  pass->form = TP_PASS_COLUMNS;
  pass->chunks = steps <= last_segment ? 1 : tp_divide_up(steps, segment);
  int width = (int)tp_min(lanes, 4);
  bool wide = !pass->candidates && element_count(pass) >= MIN_WIDE_ELEMENTS &&
              (reduce->inner % width == 0 ||
               (pass->chunks > 1 && (reduce->outer == 1 || steps * reduce->inner % width == 0)));
  if (wide && reduce->inner % width) pass->chunks = tp_round_up(pass->chunks, width);
  if (lanes >= 4 && reduce->inner % 8 == 0 && takes_eights(gpu, pass)) width = 8;
  pass->width = wide ? width : 1;
  pass->unroll = pass->is_tuned && overlaps_steps(gpu, pass) ? UNROLL : 1;
  pass->segment = tp_divide_up(steps, pass->chunks);
  pass->results = pass->chunks;
}

/* A group has at least as many teams as a texel has lanes. */
static int64_t team_size(const TpGpu *gpu, const TpPass *pass, int64_t steps) {
  int64_t largest = gpu->caps.group_size / tp_max(2, tp_packing(tp_pass_dtype(pass))->lanes);
  int64_t series = tp_min(TEAM_SERIES, tp_divide_up(pass->reduce->outer * steps, FEW_INVOCATIONS));
  return 1LL << tp_log2_down(tp_max(4, tp_min(largest, steps / series)));
}

static bool suits_one_kernel(const TpGpu *gpu, const TpPass *pass) {
  const TpExpr *expr = pass->expr;
  bool reads_buffers = false;
  for (int i = 0; i < expr->input_count; i++)
    reads_buffers |= expr->inputs[i].storage && expr->inputs[i].storage->object->is_buffer;
  return gpu->caps.reduces_in_one_kernel && pass->reduce->outer == 1 && !pass->candidates &&
         (!reads_buffers || tp_expr_storage_count(expr) <= MAX_BUFFERS_BESIDE_SCRATCH);
}

/* `steps` are runs of the pass's width. */
static void plan_shared(const TpGpu *gpu, TpPass *pass, int64_t steps) {
  int64_t outer = pass->reduce->outer;
  pass->is_one_kernel = suits_one_kernel(gpu, pass);
  int64_t members = team_size(gpu, pass, steps);
  /* Teams need no second pass for short rows. */
  bool has_teams = !pass->is_one_kernel && (outer * steps >= 4LL * WANTED_INVOCATIONS ||
                                            (outer > 1 && steps <= SEGMENT * members));
  if (!has_teams) members = gpu->caps.group_size;
  pass->form = TP_PASS_SHARED;
  pass->unroll = pass->is_tuned && tp_expr_work(pass->expr) > MAX_UNROLLED_WORK ? 2 : 4;
  pass->teams_shift = tp_log2_up(gpu->caps.group_size / members);
  int64_t series = tp_max(SEGMENT, tp_min(busy_segment(outer * steps), MAX_SERIES));
  if (pass->is_one_kernel)
    series = tp_min(ONE_KERNEL_SERIES, 4 * tp_divide_up(steps, 4LL * FEW_INVOCATIONS));
  pass->chunks = tp_divide_up(steps, series * members);
  if (pass->is_one_kernel) pass->chunks = tp_min(pass->chunks, TP_MAX_ONE_KERNEL_GROUPS);
  pass->segment = tp_round_up(tp_divide_up(steps, pass->chunks), 4 * members);
  pass->results = pass->chunks = tp_divide_up(steps, pass->segment);
  if (pass->is_one_kernel) {
    pass->results = 1;
  } else if (!has_teams && outer * pass->chunks > 1) {
    /* A workgroup with one team stores a whole texel, so unless it is the only workgroup, another
     * pass must follow. */
    pass->results *= tp_packing(tp_pass_dtype(pass))->lanes;
  }
}

bool tp_gpu_reduces_as_rows(const TpGpu *gpu, int64_t results, int64_t length) {
  return gpu->caps.shared_memory && !tp_caps_has_few_registers(&gpu->caps) &&
         results <= MAX_FEW_RESULTS && length >= MIN_SHARED_LENGTH_OF_FEW &&
         results * length < MIN_WIDE_ELEMENTS;
}

/* Rows are read in aligned runs, and may begin anywhere in one. */
static int64_t count_runs(const TpPass *pass) {
  bool is_aligned = pass->reduce->outer == 1 || pass->steps % pass->width == 0;
  return tp_divide_up(pass->steps + (is_aligned ? 0LL : pass->width - 1), pass->width);
}

void tp_pass_plan(const TpGpu *gpu, TpPass *pass) {
  const TpReduce *reduce = pass->reduce;
  int64_t steps = pass->steps;
  pass->is_tuned = gpu->caps.shared_memory &&
                   (int64_t)reduce->outer * reduce->length * reduce->inner >= MIN_TUNED_ELEMENTS;
  int64_t min_length =
      reduce->outer <= MAX_FEW_RESULTS ? MIN_SHARED_LENGTH_OF_FEW : MIN_SHARED_LENGTH;
  bool shares = gpu->caps.shared_memory && steps >= min_length && overlaps_steps(gpu, pass);
  if (reduce->inner == 1 && shares) {
    pass->width = pass->candidates ? 1 : takes_eights(gpu, pass) ? 8 : 4;
    plan_shared(gpu, pass, count_runs(pass));
  } else if (reduce->inner == 1 && !pass->candidates) {
    pass->form = TP_PASS_ROWS;
    pass->width = 4;
    int64_t quads = count_runs(pass);
    pass->segment = quads <= 2LL * SEGMENT ? quads : SEGMENT;
    pass->results = pass->chunks = tp_divide_up(quads, pass->segment);
  } else {
    plan_columns(gpu, pass);
  }
}
