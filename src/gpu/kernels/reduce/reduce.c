/* The reduce family. Each pass shrinks the reduced axis by a bounded factor, which makes sums
 * pairwise in accuracy and keeps every invocation short. */
#include "gpu/kernels/reduce/reduce.h"
#include "gpu/kernels/reduce/reduce_pairs.h"
#include "gpu/shader/row_padding.h"

static void write_identity(TpReduction reduction, TpDType dtype, uint64_t bits[2]) {
  static const uint64_t ones[TP_DTYPE_COUNT] = {
      [TP_FLOAT16] = 0x3c00, [TP_FLOAT32] = 0x3f800000, [TP_FLOAT64] = 0x3ff0000000000000};
  static const uint64_t infinities[TP_DTYPE_COUNT] = {
      [TP_FLOAT16] = 0x7c00, [TP_FLOAT32] = 0x7f800000, [TP_FLOAT64] = 0x7ff0000000000000};
  TpDType real = tp_dtype_real(dtype);
  uint64_t sign = (uint64_t)1 << (8 * tp_dtype_size(real) - 1);
  bool wants_largest = reduction == TP_REDUCE_MIN || reduction == TP_REDUCE_ARGMIN;
  bits[1] = 0;
  if (!tp_reductions[reduction].needs_value)
    bits[0] = !tp_reductions[reduction].identity ? 0 : ones[real] ? ones[real] : 1;
  else if (tp_dtype_is(dtype, TP_KINDS_INEXACT))
    bits[0] = infinities[real] | (wants_largest ? 0 : sign);
  else if (tp_dtype_is(dtype, TP_KIND_SIGNED))
    bits[0] = wants_largest ? sign - 1 : sign;
  else
    bits[0] = wants_largest ? UINT64_MAX : 0;
  /* The extreme complex number has that infinity in both parts. */
  if (tp_reductions[reduction].needs_value && dtype == TP_COMPLEX64) bits[0] |= bits[0] << 32;
  if (tp_reductions[reduction].needs_value && dtype == TP_COMPLEX128) bits[1] = bits[0];
}

/* A partial result for each invocation: a value, and perhaps an index padded to as much. */
static int64_t partials_bytes(const TpLaunch *launch, const TpPass *pass) {
  return launch->group_size * tp_max(4, tp_dtype_size(tp_expr_dtype(pass->expr))) *
         (1 + tp_reductions[pass->reduce->reduction].gives_index);
}

static int run_shared(TpLaunch *launch, const TpPass *pass, int64_t work) {
  int64_t pieces = pass->reduce->outer * pass->chunks;
  tp_launch_define(launch, "UNROLL", pass->unroll);
  tp_launch_define(launch, "IS_ONE_KERNEL", pass->is_one_kernel);
  tp_launch_alias(launch, "PLACE_VALUE", tp_packing(tp_expr_dtype(pass->expr))->place);
  tp_launch_param(launch, "u_pieces", pieces);
  tp_launch_param(launch, "u_teams_shift", pass->teams_shift);
  tp_launch_part(launch, tp_glsl_reduce_shared);
  launch->shared_bytes = partials_bytes(launch, pass);
  if (pass->is_one_kernel && tp_launch_reduction_scratch(launch) < 0) return -1;
  int status = tp_launch_groups(launch, tp_divide_up(pieces, 1 << pass->teams_shift),
                                tp_max(pass->width, 4) * work << pass->teams_shift);
  if (status < 0 && launch->scratch) tp_reduction_scratch_clear(launch->gpu->reduction_scratch);
  return status;
}

static int run_columns(TpLaunch *launch, const TpPass *pass, int64_t work) {
  tp_launch_define(launch, "UNROLL", pass->unroll);
  tp_launch_part(launch, tp_glsl_reduce_columns);
  int lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  if (pass->width > lanes) return tp_launch_runs(launch, 2, work * lanes);
  return tp_launch_all(launch, work * lanes);
}

static bool is_constant_size(const TpExpr *expr, const TpInput *input) {
  return input->kind == TP_INPUT_CONSTANT && input->dtype == TP_FLOAT32 &&
         (int32_t)expr->words[input->first_word] >= 0;
}

/* Whether the values are never negative, nor -0. */
static bool gives_sizes(const TpExpr *expr) {
  bool is_size[TP_MAX_STEPS] = {false};
  for (int s = 0; s < expr->step_count; s++) {
    const uint8_t *operands = expr->steps[s].operands;
    TpOp op = expr->steps[s].op;
    is_size[s] = op == TP_OP_abs || op == TP_OP_square ||
                 (op == TP_OP_INPUT && is_constant_size(expr, &expr->inputs[operands[0]])) ||
                 (op == TP_OP_multiply && operands[0] == operands[1]) ||
                 (op == TP_OP_sqrt && is_size[operands[0]]) ||
                 (op == TP_OP_add && is_size[operands[0]] && is_size[operands[1]]);
  }
  return expr->step_count > 0 && is_size[expr->step_count - 1];
}

static void define_arithmetic(TpLaunch *launch, TpReduction reduction, const TpExpr *expr) {
  static const char *const keys[TP_REDUCE_COUNT] = {[TP_REDUCE_MIN] = "key_for_min",
                                                    [TP_REDUCE_ARGMIN] = "key_for_argmin",
                                                    [TP_REDUCE_MAX] = "key_for_max",
                                                    [TP_REDUCE_ARGMAX] = "key_for_argmax"};
  TpDType dtype = tp_expr_dtype(expr);
  bool has_keys = dtype == TP_FLOAT32 && keys[reduction];
  tp_launch_define(launch, "HAS_KEYS", has_keys);
  if (has_keys) {
    tp_launch_alias(launch, "VALUE", "int");
    bool finds_nearest = reduction == TP_REDUCE_ARGMIN && gives_sizes(expr);
    tp_launch_alias(launch, "FROM_BITS",
                    finds_nearest ? "key_for_argmin_of_sizes" : keys[reduction]);
    tp_launch_alias(launch, "TO_BITS", reduction == TP_REDUCE_MIN ? "bits_of_min" : "bits_of_max");
    tp_launch_alias(launch, "PICK", tp_packing(dtype)->pick);
    tp_launch_alias(launch, "COMBINE", tp_library_op(TP_OP_maximum, TP_INT32));
  } else {
    tp_launch_arithmetic(launch, dtype);
    tp_launch_alias(launch, "COMBINE", tp_library_op(tp_reductions[reduction].combine, dtype));
    tp_launch_alias(launch, "NOT_EQUAL", tp_library_op(TP_OP_not_equal, dtype));
  }
}

static void begin_launch(TpLaunch *launch, TpStorage *output, const TpPass *pass) {
  TpReduction reduction = pass->reduce->reduction;
  TpDType dtype = tp_expr_dtype(pass->expr);
  uint64_t identity[2];
  write_identity(reduction, dtype, identity);
  tp_launch_init(launch, tp_reductions[reduction].name, output, tp_pass_dtype(pass));
  define_arithmetic(launch, reduction, pass->expr);
  tp_launch_define(launch, "GIVES_INDEX", tp_reductions[reduction].gives_index);
  tp_launch_define(launch, "HAS_CANDIDATES", pass->candidates != NULL);
  tp_launch_table(launch, "u_identity", identity, 1);
  tp_launch_param(launch, "u_length", pass->length);
  tp_launch_part(launch, tp_glsl_reduce);
}

static int run_pairs(TpStorage *output, const TpPass *pass, const TpPairs *pairs) {
  TpLaunch launch;
  begin_launch(&launch, output, pass);
  tp_launch_param(&launch, "u_members_shift", pairs->members_shift);
  tp_launch_param(&launch, "u_run", pairs->run);
  tp_launch_param(&launch, "u_texels", tp_divide_up(output->bytes, TP_TEXEL_BYTES));
  tp_launch_block(&launch, &pairs->expr, pairs->block_rows);
  tp_launch_part(&launch, tp_glsl_reduce_pairs);
  launch.shared_bytes = partials_bytes(&launch, pass);
  int64_t work = pairs->series * launch.width * (tp_expr_work(pass->expr) + 1);
  return tp_launch_groups(&launch,
                          tp_divide_up(pairs->blocks << pairs->members_shift, launch.group_size),
                          work * launch.group_size);
}

/* Whole texels are read from aligned runs. Otherwise runs begin where their row does, so that
 * equal rows round equally. */
static bool needs_aligned_runs(const TpLaunch *launch) {
  bool reads_texels = launch->stride_plan.rows != TP_ROWS_UNKNOWN;
  for (int i = 0; i < launch->expr->input_count; i++) reads_texels |= launch->expr->inputs[i].flat;
  return reads_texels;
}

static int run_pass(TpStorage *output, const TpPass *pass) {
  const TpReduce *reduce = pass->reduce;
  int lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  TpLaunch launch;
  begin_launch(&launch, output, pass);
  tp_launch_allow_row_padding(&launch);
  tp_launch_param(&launch, "u_steps", pass->steps);
  tp_launch_param(&launch, "u_inner", reduce->inner);
  tp_launch_param(&launch, "u_segment", pass->segment);
  tp_launch_param(&launch, "u_chunks", pass->chunks);
  if (pass->candidates) tp_launch_source(&launch, pass->candidates);
  tp_launch_expression(&launch, pass->expr, pass->width);
  tp_launch_param(&launch, "u_misalignment", needs_aligned_runs(&launch) ? pass->width - 1 : 0);

  int64_t work = pass->segment * (tp_expr_work(pass->expr) + 1);
  switch (pass->form) {
  case TP_PASS_SHARED: return run_shared(&launch, pass, work);
  case TP_PASS_ROWS:
    tp_launch_part(&launch, tp_glsl_reduce_rows);
    tp_launch_part(&launch, tp_glsl_each_element);
    return tp_launch_all(&launch, 4 * work * lanes);
  default: return run_columns(&launch, pass, work);
  }
}

/* Few short columns are quicker as rows, whose teams need no further pass. Gives the view that
 * reads the partial results in the order of `rest`. */
static TpView view_of_partials(const TpGpu *gpu, TpReduce *rest, int32_t steps) {
  int32_t outer = rest->outer, inner = rest->inner;
  if (inner == 1 || !tp_gpu_reduces_as_rows(gpu, (int64_t)outer * inner, steps))
    return tp_view_flat(outer * steps * inner);
  *rest =
      (TpReduce){.reduction = rest->reduction, .outer = outer * inner, .length = steps, .inner = 1};
  return (TpView){3, .shape = {outer, inner, steps}, .strides = {steps * inner, 1, inner}};
}

int tp_reduce_run(TpStorage *output, const TpExpr *expr, const TpReduce *reduce) {
  TpReduce rest = *reduce;
  TpPass pass = {&rest, expr, .length = reduce->length, .steps = reduce->length};
  TpPairs pairs;
  if (tp_pairs_plan(output->gpu, &pass, &pairs)) return run_pairs(output, &pass, &pairs);
  TpDType dtype = tp_pass_dtype(&pass);
  TpStorage *partials = NULL;
  TpExpr read_partials;
  int status = 0;
  for (tp_pass_plan(output->gpu, &pass); pass.results > 1; tp_pass_plan(output->gpu, &pass)) {
    int64_t count = rest.outer * pass.results * rest.inner;
    TpStorage *next = tp_storage_scratch(output->gpu, count * tp_dtype_size(dtype));
    status = next ? run_pass(next, &pass) : -1;
    tp_storage_release(partials);
    partials = next;
    if (status < 0) break;
    pass.steps = (int32_t)pass.results;
    if (tp_reductions[reduce->reduction].gives_index) {
      pass.candidates = partials;
    } else {
      TpView all = view_of_partials(output->gpu, &rest, pass.steps);
      tp_expr_init_read(&read_partials, partials, dtype, &all);
      pass.expr = &read_partials;
      pass.length = pass.steps;
    }
  }
  if (status == 0) status = run_pass(output, &pass);
  tp_storage_release(partials);
  return status;
}

static int run_reduce(const TpJob *job) {
  return tp_reduce_run(job->output, job->expr, job->arguments);
}

int tp_gpu_reduce(TpStorage *output, const TpExpr *expr, const TpReduce *reduce,
                  TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_reduce, output, expr, reduce, sizeof *reduce}, profile);
}
