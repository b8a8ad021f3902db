/* The matmul family, which includes convolution: running a plan. The epilogue fuses into the kernel
 * that stores the product or sums its chunks, if that makes whole texels of a float32 result. */
#include <string.h>

#include "gpu/kernels/map/map.h"
#include "gpu/kernels/matmul/matmul_plan.h"
#include "gpu/kernels/reduce/reduce.h"

enum {
  /* One invocation sums up to this many chunks; a reduction takes more. */
  MAX_SUMMED_CHUNKS = 64,
  /* Of a depthwise convolution's window. */
  MAX_UNROLLED_SIDE = 5,
  /* The weights of a larger one fit only where registers are many. */
  MAX_SMALL_SIDE = 3,
  MAX_RUN_STRIDE = 2,
  /* For an invocation to make a strip of results. With fewer, a GPU needs all the invocations. */
  MIN_RUN_RESULTS = 1 << 18,
  /* Strips are this tall, unless they would be too few to fill a large GPU. */
  STRIP_ROWS = 8,
  WANTED_STRIPS = 1 << 15,
};

static void describe_windows(TpLaunch *launch, const TpPlan *plan) {
  const TpWindows *windows = plan->windows;
  const TpView *images = &plan->a.view;
  const int32_t *pairs[] = {windows->window, windows->stride,   windows->dilation,  windows->before,
                            windows->output, images->shape + 2, images->strides + 2};
  int32_t table[TP_COUNT_OF(pairs)][4] = {{0}};
  for (int i = 0; i < TP_COUNT_OF(pairs); i++) memcpy(table[i], pairs[i], 2 * sizeof(int32_t));
  tp_launch_table(launch, "u_windows", table, TP_COUNT_OF(pairs));
  tp_launch_param(launch, "u_channels", images->shape[4]);
  tp_launch_param(launch, "u_groups", plan->batches);
}

/* Where a slab is whole rows of both operands, as in x.T @ x, the chunks' slabs are interleaved:
 * all groups then read near one another. */
static bool chunks_interleave(const TpPlan *plan) {
  return plan->a_layout.is_transposed && !plan->b_layout.is_transposed;
}

static void describe_operands(TpLaunch *launch, const TpPlan *plan) {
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
  tp_launch_define(launch, "CONVOLVES", plan->windows != NULL);
  tp_launch_table(launch, "u_batch_axes", axes, rank);
  if (plan->windows) describe_windows(launch, plan);
  tp_launch_param(launch, "u_a_offset", a->offset);
  tp_launch_param(launch, "u_b_offset", b->offset);
  tp_launch_param(launch, "u_a_row_stride", a->strides[plan->batch_rank]);
  tp_launch_param(launch, "u_b_row_stride", b->strides[plan->batch_rank]);
  tp_launch_param(launch, "u_a_column_stride", a->strides[a->rank - 1]);
  tp_launch_param(launch, "u_b_column_stride", b->strides[b->rank - 1]);
  tp_launch_param(launch, "u_m", plan->m);
  tp_launch_param(launch, "u_pitch", plan->pitch);
  tp_launch_param(launch, "u_first_k", plan->first_k);
  tp_launch_param(launch, "u_end_k", plan->first_k + plan->k);
  int64_t depth = tp_tile_stride(&plan->tile);
  bool interleaved = chunks_interleave(plan);
  tp_launch_param(launch, "u_chunk", interleaved ? plan->k : plan->chunk);
  tp_launch_param(launch, "u_chunk_step", interleaved ? depth : plan->chunk);
  tp_launch_param(launch, "u_slab_step", interleaved ? depth * plan->chunks : depth);
}

static int run_scalar(TpLaunch *launch, const TpPlan *plan, const TpExpr *epilogue) {
  const TpPacking *packing = tp_packing(plan->dtype);
  tp_launch_arithmetic(launch, plan->dtype);
  tp_launch_alias(launch, "ADD", tp_library_op(TP_OP_add, plan->dtype));
  tp_launch_alias(launch, "MULTIPLY", tp_library_op(TP_OP_multiply, plan->dtype));
  tp_launch_alias(launch, "PRODUCT_BITS", packing->bits);
  tp_launch_define(launch, "PRODUCT_SHIFT", packing->shift);
  tp_launch_expression(launch, epilogue, 1);
  tp_launch_part(launch, tp_glsl_matmul);
  tp_launch_part(launch, tp_glsl_matmul_scalar);
  tp_launch_part(launch, tp_glsl_map);
  int lanes = tp_packing(tp_expr_dtype(epilogue))->lanes;
  return tp_launch_all(launch, 4 * tp_min(plan->chunk, plan->k) * lanes);
}

static void add_float32_tiles(TpLaunch *launch, const TpPlan *plan) {
  tp_launch_define(launch, "HAS_EPILOGUE", launch->expr->step_count > 1);
  if (plan->form == TP_FORM_BLOCK)
    tp_launch_define(launch, "ROWS", plan->tile.rows);
  else
    tp_launch_part(launch, tp_glsl_matmul_tiles);
  if (plan->form == TP_FORM_SHARED) {
    tp_launch_define(launch, "TEAMS", tp_tile_teams(&plan->tile));
    tp_launch_define(launch, "A_RUNS_ALONG_K", !plan->a_layout.is_transposed);
    tp_launch_define(launch, "B_RUNS_ALONG_K", plan->b_layout.is_transposed);
    tp_launch_define(launch, "A_IS_UNALIGNED", plan->a_layout.is_unaligned);
    tp_launch_define(launch, "B_IS_UNALIGNED", plan->b_layout.is_unaligned);
    tp_launch_part(launch, tp_glsl_matmul_shared);
  } else {
    tp_launch_part(launch,
                   plan->form == TP_FORM_BLOCK ? tp_glsl_matmul_block : tp_glsl_matmul_registers);
  }
}

static void add_tiles_of_any_dtype(TpLaunch *launch, const TpPlan *plan) {
  bool shares = plan->form == TP_FORM_SHARED;
  tp_launch_define(launch, "SHARES", shares);
  bool keeps_doubles = shares && plan->dtype == TP_FLOAT64;
  tp_launch_define(launch, "KEEPS_DOUBLES", keeps_doubles);
  tp_launch_alias(launch, "TEXEL", keeps_doubles ? "dvec2" : "uvec4");
  tp_launch_alias(launch, "UNPACK", keeps_doubles ? "from_bits_c128" : "uvec4");
  tp_launch_alias(launch, "PACK", keeps_doubles ? "to_bits_c128" : "uvec4");
  tp_launch_define(launch, "PRODUCT_SHIFT", tp_packing(plan->dtype)->shift);
  tp_launch_alias(launch, "PICK", tp_packing(plan->dtype)->pick);
  tp_launch_alias(launch, "MULTIPLY_ADD", tp_library_find("multiply_add", plan->dtype));
  tp_launch_part(launch, tp_glsl_matmul);
  tp_launch_part(launch, tp_glsl_matmul_texels);
}

static int run_tiles(TpLaunch *launch, const TpPlan *plan) {
  const TpTile *tile = &plan->tile;
  int64_t rows = tp_divide_up(plan->m, tile->rows);
  int64_t columns = tp_divide_up(tp_plan_row_words(plan), tile->columns);
  int64_t layers = plan->chunks * plan->batches, tiles_per_group = launch->group_size;
  tp_launch_param(launch, "u_tile_rows", rows);
  tp_launch_param(launch, "u_tile_columns", columns);
  tp_launch_param(launch, "u_layers", layers);
  tp_launch_define(launch, "A_QUADS", tile->rows / 4);
  tp_launch_define(launch, "B_QUADS", tile->columns / 4);
  tp_launch_define(launch, "A_BLOCKS", tile->blocks_down);
  tp_launch_define(launch, "B_BLOCKS", tile->blocks_across);
  if (plan->form == TP_FORM_SHARED) {
    tiles_per_group = 1;
    launch->group_size = tp_tile_invocations(tile);
    launch->shared_bytes = tp_tile_shared_bytes(tile);
    tp_launch_define(launch, "DEPTH", tile->depth);
  }
  (plan->dtype == TP_FLOAT32 ? add_float32_tiles : add_tiles_of_any_dtype)(launch, plan);
  int64_t work = tiles_per_group * tile->rows * tile->columns * tp_min(plan->chunk, plan->k);
  return tp_launch_groups(launch, tp_divide_up(layers * rows * columns, tiles_per_group), work);
}

static const char *kernel_name(const TpPlan *plan) { return plan->windows ? "conv2d" : "matmul"; }

static int unrolled_side(const TpCaps *caps, const TpWindows *windows) {
  int side = windows->window[0];
  bool suits = side == windows->window[1] && side <= MAX_UNROLLED_SIDE;
  return suits && !tp_caps_has_few_registers(caps) ? side : 0;
}

/* Whether invocations make strips of results, for which they hold a whole window's weights. */
static bool makes_strips(const TpCaps *caps, const TpPlan *plan, int side) {
  const TpWindows *windows = plan->windows;
  return side && (side <= MAX_SMALL_SIDE || caps->has_many_registers) && caps->shared_memory &&
         windows->dilation[0] == 1 && windows->dilation[1] == 1 &&
         windows->stride[0] == windows->stride[1] && windows->stride[0] <= MAX_RUN_STRIDE &&
         plan->m * plan->batches >= MIN_RUN_RESULTS;
}

static int run_depthwise(TpLaunch *launch, const TpPlan *plan) {
  const TpCaps *caps = &launch->gpu->caps;
  const TpWindows *windows = plan->windows;
  int side = unrolled_side(caps, windows), stride = windows->stride[1];
  bool has_strips = makes_strips(caps, plan, side);
  tp_launch_define(launch, "UNROLLED_SIDE", side);
  tp_launch_define(launch, "RUN_STRIDE", has_strips ? stride : 0);
  tp_launch_part(launch, tp_glsl_matmul_depthwise);
  if (!has_strips) return tp_launch_all(launch, 4 * plan->k);
  int run = caps->has_many_registers && side <= MAX_SMALL_SIDE && stride == 1 ? 4 : 2;
  int64_t height = windows->output[0], width = windows->output[1];
  int64_t columns = plan->m / height / width * tp_divide_up(width, run) * (plan->batches / 4);
  int64_t strips = tp_max(tp_divide_up(height, STRIP_ROWS), WANTED_STRIPS / columns);
  int64_t rows = tp_divide_up(height, strips);
  tp_launch_define(launch, "RUN", run);
  tp_launch_param(launch, "u_strip_rows", rows);
  int64_t groups = tp_divide_up(columns * tp_divide_up(height, rows), launch->group_size);
  return tp_launch_groups(launch, groups, 4 * rows * run * plan->k * launch->group_size);
}

/* Stores (chunks, batches, m, pitch), or for a convolution (chunks, m, batches, pitch). */
static int multiply(TpStorage *output, const TpPlan *plan, const TpExpr *epilogue) {
  TpLaunch launch;
  tp_launch_init(&launch, kernel_name(plan), output, tp_expr_dtype(epilogue));
  describe_operands(&launch, plan);
  if (plan->form == TP_FORM_SCALAR) return run_scalar(&launch, plan, epilogue);
  if (plan->dtype != TP_FLOAT32) return run_tiles(&launch, plan);
  tp_launch_expression(&launch, epilogue, 4);
  tp_launch_part(&launch, tp_glsl_matmul_epilogue);
  tp_launch_part(&launch, tp_glsl_matmul);
  if (plan->form >= TP_FORM_BLOCK) return run_tiles(&launch, plan);
  if (plan->form == TP_FORM_DEPTHWISE) return run_depthwise(&launch, plan);
  tp_launch_part(&launch, tp_glsl_matmul_quads);
  return tp_launch_all(&launch, 4 * tp_min(plan->chunk, plan->k));
}

static int64_t product_bytes(const TpPlan *plan, int64_t layers, int64_t pitch) {
  return layers * plan->batches * plan->m * pitch * tp_dtype_size(plan->dtype);
}

/* The partial products as they are, with no epilogue. */
static int multiply_chunks(TpStorage *output, const TpPlan *plan) {
  TpView all = tp_view_flat((int32_t)(output->bytes / tp_dtype_size(plan->dtype)));
  TpExpr plain;
  tp_expr_init(&plain, &all);
  tp_expr_add_input(&plain, (TpInput){TP_INPUT_PRODUCT, plan->dtype}, NULL);
  return multiply(output, plan, &plain);
}

static TpStorage *make_chunks(TpGpu *gpu, const TpPlan *plan) {
  TpStorage *chunks = tp_storage_scratch(gpu, product_bytes(plan, plan->chunks, plan->pitch));
  if (chunks && multiply_chunks(chunks, plan) == 0) return chunks;
  tp_storage_release(chunks);
  return NULL;
}

static bool chunks_fit(const TpGpu *gpu, const TpPlan *plan) {
  return plan->chunks == 1 ||
         product_bytes(plan, plan->chunks, plan->pitch) <= gpu->info.max_bytes / TP_PARTIALS_RATIO;
}

static int multiply_and_sum(TpStorage *output, const TpPlan *plan, const TpExpr *epilogue) {
  TpStorage *chunks = make_chunks(output->gpu, plan);
  if (!chunks) return -1;
  TpLaunch launch;
  tp_launch_init(&launch, "sum", output, tp_expr_dtype(epilogue));
  tp_launch_source(&launch, chunks);
  tp_launch_param(&launch, "u_chunks", plan->chunks);
  tp_launch_param(&launch, "u_chunk_texels", output->bytes / TP_TEXEL_BYTES);
  tp_launch_expression(&launch, epilogue, 4);
  tp_launch_part(&launch, tp_glsl_matmul_epilogue);
  tp_launch_part(&launch, tp_glsl_matmul_sum);
  int status = tp_launch_all(&launch, 4 * (plan->chunks + tp_expr_work(epilogue)));
  tp_storage_release(chunks);
  return status;
}

/* Sums the chunks, and keeps the first `columns` of each row. */
static int gather_product(TpStorage *output, const TpPlan *plan, TpStorage *chunks, int64_t count,
                          int64_t columns) {
  int32_t rows = (int32_t)(plan->batches * plan->m);
  int32_t pitch = (int32_t)plan->pitch;
  TpView view = {3, 0, {(int32_t)count, rows, (int32_t)columns}, {rows * pitch, pitch, 1}};
  TpExpr read;
  tp_expr_init_read(&read, chunks, plan->dtype, &view);
  if (count == 1) return tp_map_run("copy", output, &read);
  TpReduce sum = {TP_REDUCE_SUM, 1, view.shape[0], rows * view.shape[2]};
  return tp_reduce_run(output, &read, &sum);
}

/* Many chunks are summed with their padding, which keeps those reads aligned. */
static int finish_chunks(TpStorage *output, const TpPlan *plan, TpStorage *chunks) {
  if (plan->pitch == plan->n || plan->chunks <= MAX_SUMMED_CHUNKS)
    return gather_product(output, plan, chunks, plan->chunks, plan->n);
  TpStorage *padded = tp_storage_scratch(output->gpu, product_bytes(plan, 1, plan->pitch));
  int status = padded ? gather_product(padded, plan, chunks, plan->chunks, plan->pitch) : -1;
  if (status == 0) status = gather_product(output, plan, padded, 1, plan->n);
  tp_storage_release(padded);
  return status;
}

static int multiply_alone(TpStorage *output, const TpPlan *plan);

static int multiply_in_halves(TpStorage *output, const TpPlan *plan) {
  TpPlan halves[] = {*plan, *plan};
  halves[0].k = plan->chunks / 2 * plan->chunk;
  halves[1].k = plan->k - halves[0].k;
  halves[1].first_k += halves[0].k;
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
static int multiply_alone(TpStorage *output, const TpPlan *plan) {
  if (!chunks_fit(output->gpu, plan)) return multiply_in_halves(output, plan);
  if (plan->chunks == 1 && plan->pitch == plan->n) return multiply_chunks(output, plan);
  TpStorage *chunks = make_chunks(output->gpu, plan);
  int status = chunks ? finish_chunks(output, plan, chunks) : -1;
  tp_storage_release(chunks);
  return status;
}

static int multiply_in_stages(TpStorage *output, const TpPlan *plan, const TpExpr *epilogue) {
  if (epilogue->step_count == 1) return multiply_alone(output, plan);
  TpStorage *product = tp_storage_scratch(output->gpu, product_bytes(plan, 1, plan->n));
  TpExpr expr;
  tp_expr_copy(&expr, epilogue);
  for (int i = 0; i < expr.input_count; i++)
    if (expr.inputs[i].kind == TP_INPUT_PRODUCT)
      expr.inputs[i] = (TpInput){TP_INPUT_STORAGE, plan->dtype, product, .flat = true};
  int status =
      product && multiply_alone(product, plan) == 0 ? tp_map_run("map", output, &expr) : -1;
  tp_storage_release(product);
  return status;
}

static int run_plan(TpStorage *output, const TpPlan *plan, const TpExpr *epilogue) {
  bool is_scalar = plan->form == TP_FORM_SCALAR;
  bool makes_texels = !is_scalar && plan->dtype == TP_FLOAT32 && plan->pitch == plan->n &&
                      tp_dtype_size(tp_expr_dtype(epilogue)) == 4;
  if (plan->chunks == 1 && (is_scalar || makes_texels)) return multiply(output, plan, epilogue);
  if (makes_texels && plan->chunks <= MAX_SUMMED_CHUNKS && chunks_fit(output->gpu, plan))
    return multiply_and_sum(output, plan, epilogue);
  return multiply_in_stages(output, plan, epilogue);
}

static int run_matmul(const TpJob *job) {
  TpPlan plan = tp_plan_choose(job->output->gpu, job->arguments);
  tp_storage_retain(plan.a.storage);
  tp_storage_retain(plan.b.storage);
  int status = tp_plan_pack(&plan) < 0 ? -1 : run_plan(job->output, &plan, job->expr);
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
