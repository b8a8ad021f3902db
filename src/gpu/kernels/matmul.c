/* The matmul family. The scalar form takes any dtype and strides. Larger float32 products use a
 * packed form, for which operands whose rows do not begin texels are copied first: that is
 * quadratic work beside cubic, and leaves one kernel to tune. */
#include <string.h>

#include "gpu/kernels/kernels.h"

enum {
  /* The longest stretch of the inner axis for one invocation. llvmpipe ends all loops after 65535
   * turns, and the scalar form makes up to 16 outputs. */
  MAX_SCALAR_CHUNK = 2048,
  MAX_PACKED_CHUNK = 16384,
  /* A product with few tiles is split along the inner axis until it has this many, ... */
  WANTED_TILES = 256,
  /* ... but into no chunks shorter than this. A multiple of the shared form's slab. */
  MIN_CHUNK = 2048,
  /* Partial products may take this fraction of the largest storage; more are summed in halves. */
  PARTIALS_RATIO = 64,
  MIN_PACKED_SIDE = 8,
  MIN_PACKED_WORK = 1 << 18,
};

typedef enum { FORM_SCALAR, FORM_QUADS, FORM_REGISTERS, FORM_SHARED } Form;

typedef struct {
  Form form;
  TpDType dtype;
  TpOperand a, b; /* owned */
  int batch_rank;
  int64_t batches, m, k, n;
  int64_t pitch; /* of the product's rows: n, rounded up to whole texels in a packed form */
  int64_t chunk, chunks;
} Plan;

static int tile_side(Form form) { return form == FORM_SHARED ? 128 : 8; }

static Form choose_form(const TpGpu *gpu, const Plan *plan) {
  int64_t widest = tp_max(plan->m, plan->k) * (plan->n + 3);
  int64_t largest_copy = plan->batches * tp_max(widest, plan->m * (plan->k + 3));
  if (plan->dtype != TP_FLOAT32 || tp_min(plan->m, plan->n) < MIN_PACKED_SIDE ||
      plan->batches * plan->m * plan->n * plan->k < MIN_PACKED_WORK ||
      largest_copy > tp_min(TP_MAX_ELEMENTS, gpu->info.max_bytes / 4))
    return FORM_SCALAR;
  if (!gpu->caps.compute) return FORM_QUADS;
  return gpu->caps.shared_matmul ? FORM_SHARED : FORM_REGISTERS;
}

static void choose_chunks(Plan *plan) {
  plan->chunk = plan->form == FORM_SCALAR ? MAX_SCALAR_CHUNK : MAX_PACKED_CHUNK;
  if (plan->form != FORM_SCALAR) {
    int64_t side = tile_side(plan->form);
    int64_t tiles = plan->batches * tp_divide_up(plan->m, side) * tp_divide_up(plan->n, side);
    int64_t splits = tp_max(1, WANTED_TILES / tiles);
    plan->chunk = tp_min(plan->chunk, tp_round_up(tp_divide_up(plan->k, splits), MIN_CHUNK));
  }
  plan->chunks = tp_divide_up(plan->k, plan->chunk);
}

static bool rows_begin_texels(const TpView *view) {
  int last = view->rank - 1;
  bool aligned = view->offset % 4 == 0 && (view->strides[last] == 1 || view->shape[last] == 1);
  for (int axis = 0; axis < last; axis++)
    aligned = aligned && (view->shape[axis] == 1 || view->strides[axis] % 4 == 0);
  return aligned;
}

/* The padding is whatever the longer rows happen to read; the kernels never use it. */
static int pack_rows(TpOperand *operand) {
  if (rows_begin_texels(&operand->view)) return 0;
  TpView distinct = operand->view;
  int last = distinct.rank - 1;
  int32_t length = distinct.shape[last];
  distinct.shape[last] = (int32_t)tp_round_up(length, 4);
  for (int axis = 0; axis < last; axis++)
    if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
  TpStorage *packed = tp_map_copy(operand->storage, TP_FLOAT32, &distinct);
  if (!packed) return -1;
  TpView view = tp_view_dense(&distinct);
  view.shape[last] = length;
  tp_view_broadcast(&view, &operand->view);
  tp_storage_release(operand->storage);
  *operand = (TpOperand){packed, view};
  return 0;
}

static void describe_layers(TpLaunch *launch, const Plan *plan) {
  const TpView *a = &plan->a.view, *b = &plan->b.view;
  /* At least one axis, so that a single product shares its shader with a batch. */
  int32_t axes[TP_MAX_RANK][4] = {{1}};
  for (int axis = 0; axis < plan->batch_rank; axis++) {
    int32_t row[4] = {a->shape[axis], a->strides[axis], b->strides[axis]};
    memcpy(axes[axis], row, sizeof row);
  }
  int rank = (int)tp_max(plan->batch_rank, 1);
  tp_launch_source(launch, plan->a.storage);
  tp_launch_source(launch, plan->b.storage);
  tp_launch_define(launch, "BATCH_RANK", rank);
  tp_launch_table(launch, "u_batch_axes", axes, rank);
  tp_launch_param(launch, "u_a_offset", a->offset);
  tp_launch_param(launch, "u_b_offset", b->offset);
  tp_launch_param(launch, "u_a_row_stride", a->strides[plan->batch_rank]);
  tp_launch_param(launch, "u_b_row_stride", b->strides[plan->batch_rank]);
  tp_launch_param(launch, "u_m", plan->m);
  tp_launch_param(launch, "u_k", plan->k);
  tp_launch_param(launch, "u_chunk", plan->chunk);
  tp_launch_part(launch, tp_glsl_matmul);
}

static int run_scalar(TpLaunch *launch, const Plan *plan, const TpExpr *epilogue) {
  const TpPacking *packing = tp_packing(plan->dtype);
  tp_launch_arithmetic(launch, plan->dtype);
  tp_launch_alias(launch, "ADD", tp_library_op(TP_OP_add, plan->dtype));
  tp_launch_alias(launch, "MULTIPLY", tp_library_op(TP_OP_multiply, plan->dtype));
  tp_launch_alias(launch, "PRODUCT_BITS", packing->bits);
  tp_launch_define(launch, "PRODUCT_SHIFT", packing->shift);
  tp_launch_param(launch, "u_n", plan->n);
  tp_launch_param(launch, "u_a_column_stride", plan->a.view.strides[plan->batch_rank + 1]);
  tp_launch_param(launch, "u_b_column_stride", plan->b.view.strides[plan->batch_rank + 1]);
  tp_launch_expression(launch, epilogue, 1);
  tp_launch_part(launch, tp_glsl_matmul_scalar);
  tp_launch_part(launch, tp_glsl_map);
  int lanes = tp_packing(tp_expr_dtype(epilogue))->lanes;
  return tp_launch_all(launch, 4 * tp_min(plan->chunk, plan->k) * lanes);
}

static int run_packed(TpLaunch *launch, const Plan *plan, const TpExpr *epilogue) {
  int64_t depth = tp_min(plan->chunk, plan->k);
  tp_launch_param(launch, "u_quads", plan->pitch / 4);
  tp_launch_expression(launch, epilogue, 4);
  tp_launch_part(launch, tp_glsl_matmul_packed);
  if (plan->form == FORM_QUADS) {
    tp_launch_part(launch, tp_glsl_matmul_quads);
    return tp_launch_all(launch, 4 * depth);
  }
  int64_t side = tile_side(plan->form);
  int64_t rows = tp_divide_up(plan->m, side), columns = tp_divide_up(plan->n, side);
  int64_t layers = plan->chunks * plan->batches;
  int64_t tiles_per_group = plan->form == FORM_SHARED ? 1 : launch->gpu->caps.group_size;
  tp_launch_param(launch, "u_tile_rows", rows);
  tp_launch_param(launch, "u_tile_columns", columns);
  tp_launch_param(launch, "u_layers", layers);
  tp_launch_part(launch,
                 plan->form == FORM_SHARED ? tp_glsl_matmul_shared : tp_glsl_matmul_registers);
  return tp_launch_groups(launch, tp_divide_up(layers * rows * columns, tiles_per_group),
                          tiles_per_group * side * side * depth);
}

static int multiply(TpStorage *output, const Plan *plan, const TpExpr *epilogue) {
  TpLaunch launch;
  tp_launch_init(&launch, "matmul", output, tp_expr_dtype(epilogue));
  describe_layers(&launch, plan);
  return (plan->form == FORM_SCALAR ? run_scalar : run_packed)(&launch, plan, epilogue);
}

static int64_t product_bytes(const Plan *plan, int64_t layers, int64_t pitch) {
  return layers * plan->batches * plan->m * pitch * tp_dtype_size(plan->dtype);
}

/* Sums the chunks and drops the padding. */
static int gather_product(TpStorage *output, const Plan *plan, TpStorage *layers) {
  int32_t rows = (int32_t)(plan->batches * plan->m);
  int32_t pitch = (int32_t)plan->pitch;
  TpView view = {3, 0, {(int32_t)plan->chunks, rows, (int32_t)plan->n}, {rows * pitch, pitch, 1}};
  TpExpr read;
  tp_expr_init_read(&read, layers, plan->dtype, &view);
  if (plan->chunks == 1) return tp_map_run("copy", output, &read);
  TpReduce sum = {TP_REDUCE_SUM, 1, view.shape[0], rows * view.shape[2]};
  return tp_reduce_run(output, &read, &sum);
}

static int multiply_alone(TpStorage *output, const Plan *plan);

static int multiply_in_halves(TpStorage *output, const Plan *plan) {
  Plan halves[] = {*plan, *plan};
  halves[0].k = plan->chunks / 2 * plan->chunk;
  halves[1].k = plan->k - halves[0].k;
  halves[1].a.view.offset += (int32_t)halves[0].k * plan->a.view.strides[plan->batch_rank + 1];
  halves[1].b.view.offset += (int32_t)halves[0].k * plan->b.view.strides[plan->batch_rank];
  TpView all = tp_view_flat((int32_t)(plan->batches * plan->m * plan->n));
  TpExpr sum;
  tp_expr_init(&sum, &all);
  TpStorage *parts[2] = {0};
  int operands[2] = {0}, status = 0;
  for (int i = 0; i < 2 && status == 0; i++) {
    halves[i].chunks = tp_divide_up(halves[i].k, plan->chunk);
    parts[i] = tp_storage_scratch(output->gpu, output->bytes);
    status = parts[i] ? multiply_alone(parts[i], &halves[i]) : -1;
    operands[i] = tp_expr_add_input(
        &sum, (TpInput){TP_INPUT_STORAGE, plan->dtype, parts[i], .flat = true}, NULL);
  }
  tp_expr_add_step(&sum, TP_OP_add, plan->dtype, operands);
  if (status == 0) status = tp_map_run("map", output, &sum);
  for (int i = 0; i < 2; i++) tp_storage_release(parts[i]);
  return status;
}

/* The product with no epilogue. */
static int multiply_alone(TpStorage *output, const Plan *plan) {
  int64_t bytes = product_bytes(plan, plan->chunks, plan->pitch);
  if (plan->chunks > 1 && bytes > output->gpu->info.max_bytes / PARTIALS_RATIO)
    return multiply_in_halves(output, plan);
  TpView all = tp_view_flat((int32_t)(bytes / tp_dtype_size(plan->dtype)));
  TpExpr plain;
  tp_expr_init(&plain, &all);
  tp_expr_add_input(&plain, (TpInput){TP_INPUT_PRODUCT, plan->dtype}, NULL);
  if (bytes == output->bytes) return multiply(output, plan, &plain);
  TpStorage *layers = tp_storage_scratch(output->gpu, bytes);
  int status =
      layers && multiply(layers, plan, &plain) == 0 ? gather_product(output, plan, layers) : -1;
  tp_storage_release(layers);
  return status;
}

static int multiply_in_stages(TpStorage *output, const Plan *plan, const TpExpr *epilogue) {
  if (epilogue->step_count == 1) return multiply_alone(output, plan);
  TpStorage *product = tp_storage_scratch(output->gpu, product_bytes(plan, 1, plan->n));
  TpExpr expr;
  memcpy(&expr, epilogue, tp_expr_bytes(epilogue));
  for (int i = 0; i < expr.input_count; i++)
    if (expr.inputs[i].kind == TP_INPUT_PRODUCT)
      expr.inputs[i] = (TpInput){TP_INPUT_STORAGE, plan->dtype, product, .flat = true};
  int status =
      product && multiply_alone(product, plan) == 0 ? tp_map_run("map", output, &expr) : -1;
  tp_storage_release(product);
  return status;
}

static int run_matmul(const TpJob *job) {
  const TpMatmul *matmul = job->arguments;
  int batch_rank = matmul->a.view.rank - 2;
  Plan plan = {.dtype = matmul->dtype,
               .a = matmul->a,
               .b = matmul->b,
               .batch_rank = batch_rank,
               .m = matmul->a.view.shape[batch_rank],
               .k = matmul->a.view.shape[batch_rank + 1],
               .n = matmul->b.view.shape[batch_rank + 1]};
  plan.batches = 1;
  for (int axis = 0; axis < batch_rank; axis++) plan.batches *= plan.a.view.shape[axis];
  plan.form = choose_form(job->output->gpu, &plan);
  bool packed = plan.form != FORM_SCALAR;
  plan.pitch = packed ? tp_round_up(plan.n, 4) : plan.n;
  choose_chunks(&plan);

  tp_storage_retain(plan.a.storage);
  tp_storage_retain(plan.b.storage);
  int status = packed && (pack_rows(&plan.a) < 0 || pack_rows(&plan.b) < 0) ? -1 : 0;
  bool fuses = plan.chunks == 1 && plan.pitch == plan.n &&
               (!packed || tp_dtype_size(tp_expr_dtype(job->expr)) == 4);
  if (status == 0) status = (fuses ? multiply : multiply_in_stages)(job->output, &plan, job->expr);
  tp_storage_release(plan.a.storage);
  tp_storage_release(plan.b.storage);
  return status;
}

int tp_gpu_matmul(TpStorage *output, const TpExpr *epilogue, const TpMatmul *matmul,
                  TpProfile *profile) {
  TpStorage *inputs[] = {matmul->a.storage, matmul->b.storage};
  return tp_job_submit(&(TpJob){run_matmul, output, epilogue, matmul, sizeof *matmul, inputs, 2},
                       profile);
}
