/* The radix sort for long rows, a byte at a time from the lowest. A pass counts the digits of each
 * tile, scans the counts, and moves the words, so no group waits for another.
 *
 * Elements of four bytes are the words that move. Others are sorted by one word of their keys after
 * another, together with their positions, by which they are collected at the end. */
#include "gpu/kernels/scan/scan.h"
#include "gpu/kernels/sort/sort_parts.h"

enum {
  DIGIT_BITS = 8,
  DIGITS = 1 << DIGIT_BITS,
  /* Words for each invocation. The tallies of a team of 16 take just as much shared memory. */
  MAX_ROUNDS = 16,
  /* Shared memory beside the tile. */
  TABLE_BYTES = 13 * DIGITS,
  WORK_PER_WORD = 64,
};

typedef struct {
  const TpSort *sort;
  TpStorage *input;
  int group_size, rounds;
  int64_t tiles; /* in a row */
  /* Of a digit's counts. One kernel scans rows whose length is a power of two. */
  int64_t pitch;
  bool moves_elements, moves_positions;
  /* Each pass writes one of these buffers: the words, then the positions from this word on. */
  TpStorage *buffers[2];
  int64_t positions_at;
  int passes; /* so far */
  TpStorage *counts, *ends;
} Radix;

static Radix plan(const TpGpu *gpu, const TpSort *sort) {
  Radix radix = {sort, .group_size = gpu->caps.group_size};
  int tile = MAX_ROUNDS * radix.group_size;
  /* The tallies cost as much for a short tile as for a full one. */
  if (4 * tile + TABLE_BYTES > gpu->caps.shared_bytes || sort->length <= tile / 2)
    radix.group_size /= 2;
  /* Tiles of equal length, so that a row just over one tile does not cost two full ones. */
  radix.tiles = tp_divide_up(sort->length, (int64_t)MAX_ROUNDS * radix.group_size);
  radix.pitch = (int64_t)1 << tp_log2_up(radix.tiles);
  radix.rounds = (int)tp_divide_up(sort->length, radix.tiles * radix.group_size);
  radix.moves_elements = tp_dtype_size(sort->dtype) == 4;
  radix.moves_positions = sort->gives_positions || !radix.moves_elements;
  radix.positions_at = tp_round_up((int64_t)sort->rows * sort->length, 4);
  return radix;
}

static int64_t buffer_bytes(const Radix *radix) {
  return 4 * radix->positions_at * (1 + radix->moves_positions);
}

bool tp_radix_fits(const TpGpu *gpu, const TpSort *sort) {
  Radix radix = plan(gpu, sort);
  /* An invocation keeps up to three words for each round in registers. */
  return !tp_caps_has_few_registers(&gpu->caps) && tp_words_fit(gpu, buffer_bytes(&radix) / 4);
}

/* What the last pass wrote, or NULL before the first. */
static TpStorage *latest(const Radix *radix) {
  return radix->passes ? radix->buffers[(radix->passes - 1) % 2] : NULL;
}

static void set_up_pass(TpLaunch *launch, const char *name, TpStorage *output, const Radix *radix,
                        TpStorage *words, int digit) {
  const TpSort *sort = radix->sort;
  tp_launch_init(launch, name, output, TP_UINT32);
  launch->group_size = radix->group_size;
  tp_launch_define(launch, "STORES_WORDS", true);
  tp_launch_keys(launch, words, radix->moves_elements ? sort->dtype : TP_UINT32,
                 radix->moves_elements && sort->descending);
  tp_launch_param(launch, "u_length", sort->length);
  tp_launch_param(launch, "u_tiles", radix->tiles);
  tp_launch_param(launch, "u_pitch", radix->pitch);
  tp_launch_param(launch, "u_rounds", radix->rounds);
  tp_launch_param(launch, "u_digit_shift", (int64_t)DIGIT_BITS * digit);
  tp_launch_part(launch, tp_glsl_radix);
}

static int launch_tiles(TpLaunch *launch, const Radix *radix) {
  return tp_launch_groups(launch, radix->sort->rows * radix->tiles,
                          (int64_t)WORK_PER_WORD * radix->rounds * radix->group_size);
}

/* Finds where each tile's words of each digit end, among the row's words of that digit. */
static int find_ends(const Radix *radix, TpStorage *words, int digit) {
  TpLaunch launch;
  set_up_pass(&launch, "sort count", radix->counts, radix, words, digit);
  tp_launch_part(&launch, tp_glsl_radix_count);
  launch.shared_bytes = 4LL * DIGITS;
  if (launch_tiles(&launch, radix) < 0) return -1;
  TpView all = tp_view_flat((int32_t)(radix->counts->bytes / 4));
  TpExpr counts;
  tp_expr_init_read(&counts, radix->counts, TP_INT32, &all);
  TpScan scan = {TP_OP_add, radix->sort->rows * DIGITS, (int32_t)radix->pitch, 1};
  return tp_scan_run(radix->ends, &counts, &scan);
}

static int run_pass(Radix *radix, TpStorage *words, int digit) {
  if (radix->counts && find_ends(radix, words, digit) < 0) return -1;
  TpLaunch launch;
  set_up_pass(&launch, "sort move", radix->buffers[radix->passes % 2], radix, words, digit);
  launch.reads_words = true;
  /* With one tile the kernel ignores this source, but binding one of the usual kind avoids
   * compiling another shader. */
  tp_launch_source(&launch, radix->ends ? radix->ends : radix->input);
  if (radix->moves_positions) tp_launch_source(&launch, radix->buffers[(radix->passes + 1) % 2]);
  tp_launch_define(&launch, "MAX_ROUNDS", MAX_ROUNDS);
  tp_launch_define(&launch, "MOVES_POSITIONS", radix->moves_positions);
  tp_launch_param(&launch, "u_positions_at", radix->positions_at);
  tp_launch_param(&launch, "u_is_first", radix->passes++ == 0);
  tp_launch_part(&launch, tp_glsl_radix_move);
  launch.shared_bytes = 4LL * MAX_ROUNDS * radix->group_size + TABLE_BYTES;
  return launch_tiles(&launch, radix);
}

static int sort_by_word(Radix *radix, TpStorage *words) {
  int digits = (int)tp_min(tp_dtype_size(radix->sort->dtype), 4);
  for (int digit = 0; digit < digits; digit++)
    if (run_pass(radix, digit ? latest(radix) : words, digit) < 0) return -1;
  return 0;
}

static int sort_by_keys(Radix *radix) {
  TpStorage *input = radix->input;
  TpStorage *words = tp_words_scratch(input->gpu, radix->positions_at);
  int status = words ? 0 : -1;
  for (int word = 0; 4 * word < tp_dtype_size(radix->sort->dtype) && status == 0; word++) {
    TpPositions positions = {latest(radix), radix->positions_at};
    status = tp_sort_collect_key_word(words, input, radix->sort, positions, word);
    if (status == 0) status = sort_by_word(radix, words);
  }
  tp_storage_release(words);
  return status;
}

static int take_scratch(TpGpu *gpu, Radix *radix) {
  for (int i = 0; i < 2; i++) {
    radix->buffers[i] = tp_words_scratch(gpu, buffer_bytes(radix) / 4);
    if (!radix->buffers[i]) return -1;
  }
  if (radix->tiles == 1) return 0;
  radix->counts = tp_words_scratch(gpu, radix->sort->rows * radix->pitch * DIGITS);
  radix->ends = radix->counts ? tp_storage_scratch(gpu, radix->counts->bytes) : NULL;
  return radix->ends ? 0 : -1;
}

int tp_radix_run(TpStorage *output, TpStorage *input, const TpSort *sort) {
  Radix radix = plan(output->gpu, sort);
  radix.input = input;
  int status = take_scratch(output->gpu, &radix);
  if (status == 0)
    status = radix.moves_elements ? sort_by_word(&radix, input) : sort_by_keys(&radix);
  if (status == 0 && radix.moves_elements && !sort->gives_positions)
    status = tp_words_copy(output, latest(&radix), 0);
  else if (status == 0)
    status = tp_sort_finish(output, input, sort, (TpPositions){latest(&radix), radix.positions_at});
  for (int i = 0; i < 2; i++) tp_storage_release(radix.buffers[i]);
  tp_storage_release(radix.counts);
  tp_storage_release(radix.ends);
  return status;
}
