#include "gpu/kernels/reduce/reduce_pairs.h"

#include <string.h>

enum {
  /* The shader depends on the shape, which only large work repays. */
  MIN_ELEMENTS = 1 << 18,
  /* Each element of an input is used this often, or the forms that fetch whole texels do better. */
  MIN_REUSE = 4,
  /* A last axis of coordinates or channels lies within a block. */
  MAX_PARTS = 4,
  /* The words of a block's results, where there are registers. A fetch costs as much as thirty
   * additions, so cheap work shares it among the most rows. */
  CHEAP_BLOCK_WORDS = 8,
  MAX_CHEAP_WORK = 32,
  /* From so many results on, float32 extremes fill a large GPU with blocks of twice the rows. */
  MIN_TALL_RESULTS = 1 << 13,
  MAX_BLOCK_VALUES = 16,
  /* About twice what a large GPU runs at once. More would spend longer combining their results. */
  WANTED_INVOCATIONS = 1 << 17,
  /* An invocation's steps: enough to repay combining a team, and within llvmpipe's loops. */
  MIN_SERIES = 32,
  MAX_SERIES = 1 << 14,
  /* With fewer blocks, a long axis is better split among workgroups. */
  MIN_LONG_BLOCKS = 32,
};

/* The axis of the expression that is the reduced one, or -1 if that is several or part of one. */
static int find_reduced_axis(const TpView *space, const TpReduce *reduce) {
  int axis = 0;
  int64_t outer = 1;
  while (outer < reduce->outer) outer *= space->shape[axis++];
  bool found = outer == reduce->outer && axis < space->rank && space->shape[axis] == reduce->length;
  return found && space->rank > 1 ? axis : -1;
}

static bool reads_pairs(const TpExpr *expr, int reduced) {
  bool has_fixed_input = false;
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    if (input->kind != TP_INPUT_STORAGE) continue;
    int64_t reuse = 1;
    for (int axis = 0; axis < expr->space.rank; axis++)
      if (input->strides[axis] == 0) reuse *= expr->space.shape[axis];
    if (reuse < MIN_REUSE) return false;
    has_fixed_input |= input->strides[reduced] == 0 && reuse < tp_view_count(&expr->space);
  }
  return has_fixed_input;
}

/* Moves the reduced axis last, after an axis of parts. Where that is new, it holds `filler`. */
static void move_last(int32_t *axes, int rank, int reduced, bool has_parts, int32_t filler) {
  int32_t moved = axes[reduced];
  memmove(&axes[reduced], &axes[reduced + 1], sizeof *axes * (size_t)(rank - 1 - reduced));
  axes[rank - 1] = filler;
  axes[rank - has_parts] = moved;
}

static void arrange(TpExpr *expr, int reduced, bool has_parts) {
  int rank = expr->space.rank;
  move_last(expr->space.shape, rank, reduced, has_parts, 1);
  for (int i = 0; i < expr->input_count; i++)
    move_last(expr->inputs[i].strides, rank, reduced, has_parts, 0);
  expr->space.rank += !has_parts;
}

bool tp_pairs_plan(const TpGpu *gpu, const TpPass *pass, TpPairs *pairs) {
  const TpExpr *expr = pass->expr;
  const TpView *space = &expr->space;
  if (!gpu->caps.compute || tp_view_count(space) < MIN_ELEMENTS) return false;
  int reduced = find_reduced_axis(space, pass->reduce), last = space->rank - 1;
  if (reduced < 0 || !reads_pairs(expr, reduced)) return false;

  bool has_registers = !tp_caps_has_few_registers(&gpu->caps);
  int lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  bool has_parts = has_registers && last > 1 && reduced < last && space->shape[last] <= MAX_PARTS &&
                   space->shape[last] * lanes <= MAX_BLOCK_VALUES;
  int parts = has_parts ? space->shape[last] : 1;
  bool is_cheap = !has_parts && tp_expr_work(expr) <= MAX_CHEAP_WORK;
  int cheap_rows = CHEAP_BLOCK_WORDS * 4 / (int)tp_max(4, tp_dtype_size(tp_expr_dtype(expr)));
  int64_t rows = (int64_t)pass->reduce->outer * pass->reduce->inner / parts;
  bool has_keys =
      tp_expr_dtype(expr) == TP_FLOAT32 && tp_reductions[pass->reduce->reduction].needs_value;
  if (has_keys && gpu->caps.has_many_registers && rows >= MIN_TALL_RESULTS) cheap_rows *= 2;
  pairs->block_rows = has_registers ? (int)tp_max(lanes, is_cheap ? cheap_rows : 1) : 1;
  pairs->blocks = tp_divide_up(rows, pairs->block_rows);

  int64_t members = tp_min(tp_divide_up(WANTED_INVOCATIONS, pairs->blocks),
                           tp_divide_up(pass->length, 2LL * MIN_SERIES));
  members = tp_max(members, tp_divide_up(pass->length, MAX_SERIES));
  int min_teams = has_registers ? 1 : lanes;
  pairs->members_shift = tp_log2_up(tp_min(members, gpu->caps.group_size / min_teams));
  pairs->series = tp_divide_up(pass->length, 1 << pairs->members_shift);
  pairs->run = 1 << (tp_log2_up(pairs->series) + 1) / 2;
  if (pairs->series > (pairs->blocks < MIN_LONG_BLOCKS ? 2 * MIN_SERIES : MAX_SERIES)) return false;
  tp_expr_copy(&pairs->expr, expr);
  arrange(&pairs->expr, reduced, has_parts);
  return true;
}
