#include "gpu/kernels/reduce_plan.h"

#include <stdlib.h>

enum {
  /* Steps that one invocation takes in series; twice as many if that finishes the reduction. */
  WINDOW = 32,
  /* Shorter rows would leave most of a group idle. */
  MIN_SHARED_LENGTH = 1024,
  /* Below this, the wide form of columns saves less than its shader costs to compile. */
  MIN_WIDE_ELEMENTS = 1 << 18,
  /* This many invocations keep a large GPU's memory busy. */
  WANTED_INVOCATIONS = 1 << 17,
  /* From here on, more forms and longer shaders pay. */
  MIN_TUNED_ELEMENTS = 1 << 19,
  /* Loads that a column has in flight. */
  UNROLL = 8,
  /* On a GPU a further pass costs as much as this many steps in series. */
  MAX_SERIES = 128,
  TEAM_SIZE = 16,
  /* NVIDIA keeps four columns by eight rows of texels together. */
  BAND_SHIFT = 3,
  /* Pieces that begin this few elements from above one another still share most sectors. */
  MAX_SKEW = 16,
};

TpDType tp_pass_dtype(const TpPass *pass) {
  return tp_reductions[pass->reduce->reduction].gives_index ? TP_INT64 : tp_expr_dtype(pass->expr);
}

/* The length of a texture row of the largest source that is read in order. */
static int64_t source_row(const TpExpr *expr) {
  const TpInput *largest = NULL;
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    if (input->kind == TP_INPUT_STORAGE &&
        (input->flat || input->strides[expr->space.rank - 1] == 1) &&
        (!largest || input->storage->bytes > largest->storage->bytes))
      largest = input;
  }
  if (!largest || largest->storage->object->is_buffer) return 0;
  return (int64_t)tp_packing(largest->dtype)->lanes << largest->storage->object->shift;
}

static int64_t element_count(const TpPass *pass) {
  return (int64_t)pass->reduce->outer * pass->steps * pass->reduce->inner;
}

/* The most steps in series that leave enough invocations. */
static int64_t busy_window(int64_t all_steps) {
  return tp_divide_up(all_steps, WANTED_INVOCATIONS);
}

/* How many pieces of work, each this many elements long, lie in a row of the source's texture. */
static int64_t pieces_per_row(const TpPass *pass, int64_t elements) {
  return pass->candidates ? 1 : tp_max(1, (pass->source_row + elements / 2) / elements);
}

static void plan_columns(TpPass *pass) {
  const TpReduce *reduce = pass->reduce;
  int64_t steps = pass->steps;
  /* A plain read keeps memory busy with few invocations. */
  bool is_plain = pass->expr->step_count == 1 && !tp_reductions[reduce->reduction].gives_index;
  int64_t longest = is_plain ? tp_min(busy_window(element_count(pass) / 2), 2L * MAX_SERIES) : 0;
  int64_t window = !pass->is_tuned || pass->candidates ? WINDOW : tp_max(2L * WINDOW, longest);
  int64_t last_window = pass->is_tuned && !pass->candidates ? MAX_SERIES : 2L * WINDOW;
  pass->form = TP_PASS_COLUMNS;
  pass->chunks = steps <= last_window ? 1 : tp_divide_up(steps, window);
  int width = (int)tp_min(tp_packing(tp_pass_dtype(pass))->lanes, 4);
  bool wide = !pass->candidates && element_count(pass) >= MIN_WIDE_ELEMENTS &&
              (reduce->inner % width == 0 ||
               (pass->chunks > 1 && (reduce->outer == 1 || steps * reduce->inner % width == 0)));
  if (wide && reduce->inner % width) pass->chunks = tp_round_up(pass->chunks, width);
  pass->width = wide ? width : 1;
  pass->unroll = pass->is_tuned ? UNROLL : 1;
  pass->window = tp_divide_up(steps, pass->chunks);
  pass->results = pass->chunks;
  int64_t long_row = pass->chunks * reduce->inner;
  int64_t between = pass->source_row <= long_row
                        ? pass->source_row
                        : pieces_per_row(pass, steps * reduce->inner) * long_row;
  pass->distance = tp_max(1, between / tp_packing(tp_pass_dtype(pass))->lanes);
  int64_t rows = pass->distance > 1 ? tp_max(1, reduce->outer * long_row / between) : 1;
  pass->band_shift = (int)tp_min(BAND_SHIFT, tp_log2_down(rows));
}

/* How many pieces on, the source's next row begins. 0 if no piece begins just there. */
static int64_t pieces_to_next_row(const TpPass *pass, int64_t length) {
  int64_t lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  int64_t pieces = pieces_per_row(pass, length);
  bool lines_up = llabs(pieces * length - pass->source_row) <= MAX_SKEW &&
                  (pieces % lanes == 0 || lanes % pieces == 0);
  return lines_up && !pass->candidates ? pieces : 0;
}

/* Teams that share no sectors with each other share them with other groups, which the cache must
 * still hold: large teams keep the part of the source that is being read small. */
static int64_t team_size(const TpGpu *gpu, const TpPass *pass, int64_t steps) {
  int64_t largest = gpu->caps.group_size / tp_max(2, tp_packing(tp_pass_dtype(pass))->lanes);
  bool lines_up = pieces_to_next_row(pass, pass->steps) != 0;
  int64_t wanted = lines_up ? tp_max(TEAM_SIZE, steps / MAX_SERIES) : largest;
  return 1L << tp_log2_down(tp_max(4, tp_min(tp_min(wanted, largest), steps / 8)));
}

/* `steps` are quads, or candidates. */
static void plan_shared(const TpGpu *gpu, TpPass *pass, int64_t steps) {
  int64_t outer = pass->reduce->outer;
  int64_t row_quads = pass->candidates ? 0 : pass->source_row / 4;
  int band_shift = BAND_SHIFT;
  while (band_shift > 0 && (!row_quads || steps < (4 * row_quads << band_shift))) band_shift--;
  pass->band_shift = band_shift;
  if (band_shift) steps = tp_round_up(steps, row_quads << band_shift);
  int lanes = tp_packing(tp_pass_dtype(pass))->lanes;
  bool has_teams = !band_shift && outer * steps >= 4L * WANTED_INVOCATIONS;
  int64_t members = has_teams ? team_size(gpu, pass, steps) : gpu->caps.group_size;
  pass->form = TP_PASS_SHARED;
  pass->teams_shift = tp_log2_up(gpu->caps.group_size / members);
  int64_t series = tp_max(WINDOW, tp_min(busy_window(outer * steps), MAX_SERIES));
  pass->chunks = tp_divide_up(steps, series * members);
  pass->window = tp_round_up(tp_divide_up(steps, pass->chunks), 4 * members);
  pass->results = pass->chunks = tp_divide_up(steps, pass->window);
  pass->width = pass->candidates ? 1 : 4;
  /* A lone team stores a whole texel, which is the output itself only if there is no other. */
  if (!has_teams && outer * pass->chunks > 1) pass->results *= lanes;
  int64_t next_row =
      has_teams ? pieces_to_next_row(pass, pass->chunks == 1 ? pass->steps : 4 * pass->window) : 0;
  pass->distance = tp_max(1, next_row / lanes);
  pass->mixed_shift =
      next_row == 0 ? 0 : pass->teams_shift - (next_row >= lanes ? tp_log2_up(lanes) : 0);
}

void tp_pass_plan(const TpGpu *gpu, TpPass *pass) {
  const TpReduce *reduce = pass->reduce;
  int64_t steps = pass->steps;
  pass->is_tuned = gpu->caps.shared_memory &&
                   (int64_t)reduce->outer * reduce->length * reduce->inner >= MIN_TUNED_ELEMENTS;
  pass->source_row = source_row(pass->expr);
  /* Rows are read in aligned quads, and may begin anywhere in one. */
  int64_t quads = tp_divide_up(reduce->outer == 1 || steps % 4 == 0 ? steps : steps + 3, 4);
  int64_t min_length = pass->is_tuned ? MIN_SHARED_LENGTH / 8 : MIN_SHARED_LENGTH;
  bool shares = gpu->caps.shared_memory && steps >= min_length;
  if (reduce->inner == 1 && shares) {
    plan_shared(gpu, pass, pass->candidates ? steps : quads);
  } else if (reduce->inner == 1 && !pass->candidates) {
    pass->form = TP_PASS_ROWS;
    pass->width = 4;
    pass->window = quads <= 2L * WINDOW ? quads : WINDOW;
    pass->results = pass->chunks = tp_divide_up(quads, pass->window);
  } else {
    plan_columns(pass);
  }
}
