/* Chooses a product's form, its tile, and how finely to split its inner axis. */
#include "gpu/kernels/matmul/matmul_plan.h"

enum {
  /* The longest stretch of the inner axis for one invocation. llvmpipe ends all loops after 65535
   * iterations, and the scalar form makes up to 16 outputs. */
  MAX_SCALAR_CHUNK = 2048,
  MAX_PACKED_CHUNK = 16384,
  /* Without shared tiles, a product is split along the inner axis until it has this many tiles. */
  WANTED_TILES = 256,
  /* That split makes no chunk shorter than this. */
  MIN_CHUNK = 2048,
  MIN_PACKED_SIDE = 8,
  /* From this inner length on, a mostly empty tile still beats the scalar form's long series. */
  MIN_NARROW_LENGTH = 128,
  MIN_PACKED_WORK = 1 << 18,
  /* However little the work, so many steps in series take a large GPU longer than packing does. */
  MIN_SLOW_SERIES = 64,
  /* Up to these sizes the best plan saves microseconds, and each shader takes 50 ms to compile. */
  MAX_SMALL_SIDE = 1024,
  MAX_SMALL_WORK = 1 << 28,
};

/* The cost model that chooses among shared tiles, in the cycles of an H100. */
enum {
  /* The latency of each step of the inner axis that other workgroups cannot hide. */
  WAITING_CYCLES = 40,
  /* Starting and storing a tile costs as much as this many steps. */
  EXTRA_STEPS = 16,
  /* For the kernel that sums chunks, and for each quad that it reads. */
  LAUNCH_CYCLES = 8000,
  PARTIAL_QUAD_CYCLES = 6,
  /* Splitting aims at up to this many groups for each multiprocessor. */
  MAX_SPLIT_ROUNDS = 6,
  MAX_DEPTH = 32,
  /* For a driver that does not say. */
  ASSUMED_MULTIPROCESSORS = 8,
  /* With so many, and up to so many results, a small product would leave most of them idle. */
  MANY_MULTIPROCESSORS = 64,
  MAX_RESULTS_OF_TEAMS = 1 << 19,
};

static const TpTile shared_tiles[] = {
    {128, 128, 2, 2, 16, .cycles = 162}, {128, 64, 2, 2, 16, .cycles = 85},
    {64, 64, 2, 1, 16, .cycles = 46},    {64, 32, 2, 1, 16, .cycles = 26},
    {32, 32, 1, 1, 32, .cycles = 15},    {16, 32, 1, 1, 16, .cycles = 68, .other_teams = 7},
};

/* It fits every GPU that takes the shared form. */
static const TpTile *const small_tile = &shared_tiles[3];
static const TpTile *const tile_of_teams = &shared_tiles[5];

/* Whether the convolution has one channel in each group, and four neighbouring groups lie in one
 * texel of both operands. */
static bool is_depthwise(const TpPlan *plan) {
  if (!plan->windows || plan->a.view.shape[4] != 1 || plan->n != 1 || plan->batches % 4 != 0 ||
      plan->k > MAX_SCALAR_CHUNK)
    return false;
  TpView images = plan->a.view, filter = plan->b.view;
  tp_view_permute(&images, (int[]){4, 1, 2, 3, 0});
  tp_view_permute(&filter, (int[]){2, 1, 0});
  return tp_rows_are_aligned(&images, plan->dtype) && tp_rows_are_aligned(&filter, plan->dtype);
}

/* The length of the inner axis in a packed form, where a convolution's channels fill whole
 * texels. */
static int64_t packed_k(const TpPlan *plan) {
  if (!plan->windows) return plan->k;
  int64_t channels = plan->a.view.shape[4];
  return plan->k / channels * tp_round_up(channels, 4);
}

static int64_t multiprocessors(const TpGpu *gpu) {
  return gpu->caps.multiprocessors ? gpu->caps.multiprocessors : ASSUMED_MULTIPROCESSORS;
}

static bool is_wide(const TpGpu *gpu) { return multiprocessors(gpu) >= MANY_MULTIPROCESSORS; }

static bool packing_pays(const TpGpu *gpu, const TpPlan *plan) {
  const TpView *a = &plan->a.view;
  int64_t a_length = a->shape[a->rank - 1];
  int64_t a_rows = plan->batches;
  for (int axis = plan->batch_rank; axis < a->rank - 1; axis++) a_rows *= a->shape[axis];
  int64_t rows = plan->batches * tp_max(plan->m, packed_k(plan));
  int64_t largest_copy = tp_max(a_rows * (a_length + 3), rows * (plan->n + 3));
  /* Even with few outputs, a convolution gains from fetching four channels at once. */
  int64_t width = plan->windows ? plan->n * a_length : plan->n;
  int64_t min_side = !plan->windows && plan->k >= MIN_NARROW_LENGTH ? 2 : MIN_PACKED_SIDE;
  bool is_worthwhile = plan->batches * plan->m * plan->n * plan->k >= MIN_PACKED_WORK ||
                       (is_wide(gpu) && plan->k >= MIN_SLOW_SERIES);
  return tp_min(plan->m, width) >= min_side && is_worthwhile &&
         largest_copy <= tp_min(TP_MAX_ELEMENTS, gpu->info.max_bytes / tp_dtype_size(plan->dtype));
}

static TpForm choose_form(const TpGpu *gpu, const TpPlan *plan) {
  if (plan->dtype == TP_FLOAT32) {
    if (is_depthwise(plan)) return TP_FORM_DEPTHWISE;
  } else if (plan->windows || tp_dtype_size(plan->dtype) < 4 || !gpu->caps.compute ||
             tp_caps_has_few_registers(&gpu->caps)) {
    return TP_FORM_SCALAR;
  }
  if (!packing_pays(gpu, plan)) return TP_FORM_SCALAR;
  if (!gpu->caps.compute) return TP_FORM_QUADS;
  if (tp_caps_has_few_registers(&gpu->caps)) return TP_FORM_BLOCK;
  return gpu->caps.shared_memory ? TP_FORM_SHARED : TP_FORM_REGISTERS;
}

static int64_t count_tiles(const TpPlan *plan, const TpTile *tile) {
  return plan->batches * tp_divide_up(plan->m, tile->rows) *
         tp_divide_up(tp_plan_row_words(plan), tile->columns);
}

static bool tile_fits(const TpGpu *gpu, const TpPlan *plan, const TpTile *tile) {
  int64_t invocations = tp_tile_invocations(tile);
  /* The largest group has no registers to spare for a convolution's windows. */
  return tile->blocks_down * tile->blocks_across <= gpu->caps.matmul_blocks &&
         (!tile->other_teams || plan->dtype == TP_FLOAT32) &&
         invocations <= tp_min(gpu->caps.group_size, plan->windows ? 128 : INT32_MAX) &&
         tp_tile_shared_bytes(tile) <= gpu->caps.shared_bytes;
}

static double estimate_cycles(const TpGpu *gpu, const TpPlan *plan, const TpTile *tile,
                              int64_t chunk) {
  int64_t chunks = tp_divide_up(plan->k, chunk);
  int64_t rounds = tp_divide_up(count_tiles(plan, tile) * chunks, multiprocessors(gpu));
  int64_t steps = tp_divide_up(chunk, tp_tile_teams(tile));
  double cycles = (double)(steps + EXTRA_STEPS) * (double)(rounds * tile->cycles + WAITING_CYCLES);
  if (chunks == 1) return cycles;
  int64_t quads = chunks * plan->batches * plan->m * tp_divide_up(tp_plan_row_words(plan), 4);
  return cycles + LAUNCH_CYCLES +
         (double)quads * PARTIAL_QUAD_CYCLES / (double)multiprocessors(gpu);
}

/* Large tiles waste the least work; small tiles or short chunks leave the fewest multiprocessors
 * idle. */
static void choose_among(const TpGpu *gpu, TpPlan *plan, const TpTile *tiles, int count) {
  double fewest = 0;
  for (const TpTile *tile = tiles; tile < tiles + count; tile++) {
    for (int rounds = 0; rounds <= MAX_SPLIT_ROUNDS && tile_fits(gpu, plan, tile); rounds++) {
      int64_t splits = tp_max(1, rounds * multiprocessors(gpu) / count_tiles(plan, tile));
      int64_t chunk = tp_round_up(tp_divide_up(plan->k, splits), tp_tile_stride(tile));
      chunk = tp_min(chunk, MAX_PACKED_CHUNK);
      double cycles = estimate_cycles(gpu, plan, tile, chunk);
      if (fewest > 0 && cycles >= fewest) continue;
      fewest = cycles;
      plan->tile = *tile;
      plan->chunk = chunk;
    }
  }
}

static void choose_large_tile(const TpGpu *gpu, TpPlan *plan) {
  choose_among(gpu, plan, shared_tiles, TP_COUNT_OF(shared_tiles));
  /* A slab of wide elements has fewer steps between its barriers. Doubling it saves a tenth. */
  TpTile deeper = plan->tile;
  deeper.depth = MAX_DEPTH;
  if (tp_dtype_size(plan->dtype) > 4 && tile_fits(gpu, plan, &deeper)) plan->tile = deeper;
  /* A multiprocessor has the shared memory for one group of teams, or three of half as many. */
  int64_t groups = count_tiles(plan, &plan->tile) * tp_divide_up(plan->k, plan->chunk);
  if (groups > multiprocessors(gpu)) plan->tile.other_teams /= 2;
}

static bool is_small(const TpPlan *plan) {
  return !plan->windows && plan->batches == 1 && plan->m * plan->n * plan->k <= MAX_SMALL_WORK &&
         tp_max(plan->k, tp_max(plan->m, plan->n)) <= MAX_SMALL_SIDE;
}

/* Products of nearly all small shapes take one tile, and so share a shader. */
static void choose_small_tile(const TpGpu *gpu, TpPlan *plan) {
  bool takes_teams = is_wide(gpu) && plan->m * plan->n <= MAX_RESULTS_OF_TEAMS &&
                     tile_fits(gpu, plan, tile_of_teams);
  plan->tile = *(takes_teams ? tile_of_teams : small_tile);
  plan->chunk = tp_round_up(plan->k, plan->tile.depth);
  if (is_wide(gpu) && !takes_teams) choose_among(gpu, plan, small_tile, 1);
}

static void choose_register_tile(const TpGpu *gpu, TpPlan *plan) {
  int down = gpu->caps.matmul_blocks >= 4 ? 2 : 1, across = gpu->caps.matmul_blocks >= 2 ? 2 : 1;
  plan->tile = (TpTile){4 * down, 4 * across, down, across};
  if (plan->form == TP_FORM_BLOCK && gpu->caps.halves_matmul_block) plan->tile.rows = 2;
  int64_t splits = tp_max(1, WANTED_TILES / count_tiles(plan, &plan->tile));
  plan->chunk = tp_min(MAX_PACKED_CHUNK, tp_round_up(tp_divide_up(plan->k, splits), MIN_CHUNK));
}

TpPlan tp_plan_choose(const TpGpu *gpu, const TpMatmul *matmul) {
  const TpView *a = &matmul->a.view, *b = &matmul->b.view;
  const TpWindows *windows = matmul->windows.window[0] ? &matmul->windows : NULL;
  int batch_rank = b->rank - 2;
  TpPlan plan = {.dtype = matmul->dtype,
                 .a = matmul->a,
                 .b = matmul->b,
                 .windows = windows,
                 .batch_rank = batch_rank,
                 .batches = 1,
                 .m = a->shape[batch_rank],
                 .k = b->shape[batch_rank],
                 .n = b->shape[batch_rank + 1],
                 .pitch = b->shape[batch_rank + 1],
                 .chunk = MAX_SCALAR_CHUNK};
  if (windows) plan.m *= (int64_t)windows->output[0] * windows->output[1];
  for (int axis = 0; axis < batch_rank; axis++) plan.batches *= b->shape[axis];
  plan.form = choose_form(gpu, &plan);
  if (plan.form >= TP_FORM_QUADS) {
    plan.k = packed_k(&plan);
    plan.pitch = tp_round_up(plan.n, TP_TEXEL_BYTES / tp_dtype_size(plan.dtype));
    plan.reads_transposed = plan.form == TP_FORM_SHARED && plan.dtype == TP_FLOAT32;
    plan.reads_unaligned = plan.reads_transposed && !is_small(&plan);
    if (plan.form == TP_FORM_SHARED)
      (is_small(&plan) ? choose_small_tile : choose_large_tile)(gpu, &plan);
    else
      choose_register_tile(gpu, &plan);
  }
  plan.chunks = tp_divide_up(plan.k, plan.chunk);
  return plan;
}
