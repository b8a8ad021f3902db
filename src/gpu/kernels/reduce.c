/* The reduce family. Each pass shrinks the reduced axis by a bounded factor, which makes sums
 * pairwise in accuracy and keeps every invocation short. */
#include <string.h>

#include "gpu/kernels/kernels.h"

enum {
  /* Steps that one invocation takes in series; twice as many if that finishes the reduction. */
  WINDOW = 32,
  /* Shorter rows would leave most of a group idle. */
  MIN_SHARED_LENGTH = 1024,
  /* Below this, the wide form of columns saves less than its shader costs to compile. */
  MIN_WIDE_ELEMENTS = 1 << 18,
};

typedef enum { FORM_COLUMNS, FORM_ROWS, FORM_SHARED } Form;

typedef struct {
  const TpReduce *reduce;
  const TpExpr *expr;
  int32_t length;        /* of the expression's reduced axis */
  TpStorage *candidates; /* the indices that an earlier pass found, or NULL */
  int32_t steps;         /* along the axis that this pass reduces */
  Form form;
  int64_t window, chunks;
  int64_t results; /* the length of that axis afterwards */
} Pass;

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
  else if (tp_dtype_is(dtype, TP_KIND_FLOAT))
    bits[0] = infinities[dtype] | (wants_largest ? 0 : sign);
  else if (tp_dtype_is(dtype, TP_KIND_SIGNED))
    bits[0] = wants_largest ? sign - 1 : sign;
  else
    bits[0] = wants_largest ? UINT64_MAX : 0;
}

static TpDType output_dtype(const Pass *pass) {
  return tp_reductions[pass->reduce->reduction].gives_index ? TP_INT64 : tp_expr_dtype(pass->expr);
}

static void plan(const TpGpu *gpu, Pass *pass) {
  const TpReduce *reduce = pass->reduce;
  int64_t steps = pass->steps;
  pass->form = FORM_COLUMNS;
  if (reduce->inner == 1 && !pass->candidates) {
    pass->form = gpu->caps.shared_memory && steps >= MIN_SHARED_LENGTH ? FORM_SHARED : FORM_ROWS;
    /* These forms step through aligned quads, and a row may begin anywhere in one. */
    bool aligned = reduce->outer == 1 || steps % 4 == 0;
    steps = tp_divide_up(aligned ? steps : steps + 3, 4);
  }
  if (pass->form == FORM_SHARED) {
    int64_t group_size = gpu->caps.group_size;
    pass->window = tp_min(tp_round_up(steps, 4 * group_size), WINDOW * group_size);
  } else {
    pass->window = steps <= 2L * WINDOW ? steps : WINDOW;
  }
  pass->chunks = tp_divide_up(steps, pass->window);
  pass->results = pass->chunks;
  /* Each group stores a whole texel, which is the output itself only if there is one group. */
  if (pass->form == FORM_SHARED && reduce->outer * pass->chunks > 1)
    pass->results *= tp_packing(output_dtype(pass))->lanes;
}

/* Lets a group walk down as many rows of the first dense source as its chunk covers. */
static void set_band(TpLaunch *launch, const Pass *pass) {
  int row_shift = 0, band_shift = 0;
  for (int i = pass->expr->input_count - 1; i >= 0; i--) {
    const TpInput *input = &pass->expr->inputs[i];
    if (!input->flat || input->storage->object->is_buffer) continue;
    row_shift = input->storage->object->shift + tp_packing(input->dtype)->shift - 2;
    band_shift = pass->window % ((int64_t)2 << row_shift) == 0;
  }
  tp_launch_param(launch, "u_row_shift", row_shift);
  tp_launch_param(launch, "u_band_shift", band_shift);
}

static int column_width(const Pass *pass, int lanes) {
  int64_t elements = (int64_t)pass->reduce->outer * pass->steps * pass->reduce->inner;
  int width = (int)tp_min(lanes, 4);
  bool wide =
      !pass->candidates && pass->reduce->inner % width == 0 && elements >= MIN_WIDE_ELEMENTS;
  return wide ? width : 1;
}

static int run_pass(TpStorage *output, const Pass *pass) {
  const TpReduce *reduce = pass->reduce;
  const TpReductionInfo *info = &tp_reductions[reduce->reduction];
  TpDType dtype = tp_expr_dtype(pass->expr);
  int lanes = tp_packing(output_dtype(pass))->lanes;
  uint64_t identity[2];
  write_identity(reduce->reduction, dtype, identity);

  TpLaunch launch;
  tp_launch_init(&launch, info->name, output, output_dtype(pass));
  tp_launch_arithmetic(&launch, dtype);
  tp_launch_alias(&launch, "COMBINE", tp_library_op(info->combine, dtype));
  tp_launch_alias(&launch, "NOT_EQUAL", tp_library_op(TP_OP_not_equal, dtype));
  tp_launch_define(&launch, "GIVES_INDEX", info->gives_index);
  tp_launch_define(&launch, "HAS_CANDIDATES", pass->candidates != NULL);
  tp_launch_table(&launch, "u_identity", identity, 1);
  tp_launch_param(&launch, "u_length", pass->length);
  tp_launch_param(&launch, "u_steps", pass->steps);
  tp_launch_param(&launch, "u_inner", reduce->inner);
  tp_launch_param(&launch, "u_window", pass->window);
  tp_launch_param(&launch, "u_chunks", pass->chunks);
  if (pass->candidates) tp_launch_source(&launch, pass->candidates);
  tp_launch_expression(&launch, pass->expr,
                       pass->form == FORM_COLUMNS ? column_width(pass, lanes) : 4);
  tp_launch_part(&launch, tp_glsl_reduce);

  int64_t work = pass->window * (tp_expr_work(pass->expr) + 1);
  switch (pass->form) {
  case FORM_SHARED:
    set_band(&launch, pass);
    tp_launch_part(&launch, tp_glsl_reduce_shared);
    return tp_launch_groups(&launch, reduce->outer * pass->chunks, 4 * work);
  case FORM_ROWS:
    tp_launch_part(&launch, tp_glsl_reduce_rows);
    tp_launch_part(&launch, tp_glsl_each_element);
    return tp_launch_all(&launch, 4 * work * lanes);
  default:
    tp_launch_part(&launch, tp_glsl_reduce_columns);
    return tp_launch_all(&launch, work * lanes);
  }
}

int tp_reduce_run(TpStorage *output, const TpExpr *expr, const TpReduce *reduce) {
  Pass pass = {reduce, expr, .length = reduce->length, .steps = reduce->length};
  TpDType dtype = output_dtype(&pass);
  TpStorage *partials = NULL;
  TpExpr read_partials;
  int status = 0;
  for (plan(output->gpu, &pass); pass.results > 1; plan(output->gpu, &pass)) {
    int64_t count = reduce->outer * pass.results * reduce->inner;
    TpStorage *next = tp_storage_scratch(output->gpu, count * tp_dtype_size(dtype));
    status = next ? run_pass(next, &pass) : -1;
    tp_storage_release(partials);
    partials = next;
    if (status < 0) break;
    pass.steps = (int32_t)pass.results;
    if (tp_reductions[reduce->reduction].gives_index) {
      pass.candidates = partials;
    } else {
      TpView all = tp_view_flat((int32_t)count);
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
