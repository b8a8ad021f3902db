/* The tally: atomics combine, in each slot, what the positions that name it bring.
 *
 * Atomics take one word. Sums carry from word to word. The others that need more take two passes,
 * of which the first finds the slot's last word: the high half of a maximum, or the scale at which
 * floats are added as integers. */
#include "gpu/kernels/map/map.h"

enum {
  /* Enough groups to fill a large GPU. Beyond that, each takes more rounds. */
  WANTED_GROUPS = 1024,
  MAX_ROUNDS = 32,
  /* Fewer words of shared memory would only make more shaders. */
  MIN_GROUP_WORDS = 2048,
  /* Slots this large stay in their buffer. Smaller ones are quicker to download from a texture. */
  MIN_UNCOPIED_BYTES = TP_MIB,
};

/* The names are those of tally.glsl. */
typedef struct {
  const char *term, *atomic;
  int first_word, term_words;
} Pass;

typedef struct {
  const TpJob *job;
  bool adds_floats;
  int value_words, slot_words;
  Pass passes[2];
} Plan;

static const char add[] = "atomicAdd", maximum[] = "atomicMax";

static Plan plan_for(const TpJob *job) {
  const TpTally *tally = job->arguments;
  int words = tp_dtype_size(tally->dtype) / 4;
  Plan plan = {job, tp_dtype_is(tally->dtype, TP_KIND_FLOAT), tally->values ? words : 0, words,
               .passes = {{"term_value", add, 0, words}}};
  if (plan.adds_floats) {
    plan.slot_words = words + 3;
    plan.passes[0] = (Pass){"term_scale", maximum, words + 2, 1};
    plan.passes[1] = (Pass){"term_fixed", add, 0, words + 2};
  } else if (tally->kind == TP_TALLY_MAXIMUM && words == 2) {
    plan.passes[0] = (Pass){"term_high_word", maximum, 1, 1};
    plan.passes[1] = (Pass){"term_low_word", maximum, 0, 1};
  } else {
    static const char *const atomics[TP_TALLY_KIND_COUNT] = {[TP_TALLY_ADD] = add,
                                                             [TP_TALLY_MAXIMUM] = maximum,
                                                             [TP_TALLY_OR] = "atomicOr",
                                                             [TP_TALLY_XOR] = "atomicXor"};
    plan.passes[0].atomic = atomics[tally->kind];
    if (!tally->values)
      plan.passes[0].term = tally->kind == TP_TALLY_ADD ? "term_one" : "term_ordinal";
  }
  return plan;
}

static void add_values(TpLaunch *launch, const Plan *plan) {
  tp_launch_define(launch, "VALUE_WORDS", plan->value_words);
  if (!plan->adds_floats) return;
  tp_launch_define(launch, "FRACTION_BITS", plan->value_words == 1 ? 23 : 52);
  tp_launch_part(launch, tp_glsl_fixed_point);
}

/* Positions that are made of bytes alone are taken a texel at a time. */
static int width_for(const Plan *plan) {
  const TpExpr *expr = plan->job->expr;
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    if (tp_input_is_strided(input) || (input->flat && tp_dtype_size(input->dtype) > 1)) return 4;
  }
  return plan->value_words ? 4 : 16;
}

/* The shared memory for so many words of slots, or 0 if they are better left in the buffer. */
static int group_words(const TpCaps *caps, int64_t words, int64_t terms_per_group) {
  int64_t most = caps->shared_bytes / 4;
  if (!caps->shared_memory || words > tp_min(most, terms_per_group)) return 0;
  return (int)tp_min(most, tp_max(MIN_GROUP_WORDS, (int64_t)1 << tp_log2_up(words)));
}

static int run_pass(const Plan *plan, const Pass *pass, TpStorage *slots, int64_t first_slot) {
  const TpJob *job = plan->job;
  const TpTally *tally = job->arguments;
  const TpCaps *caps = &slots->gpu->caps;
  int64_t count = tp_view_count(&job->expr->space),
          slot_count = slots->bytes / 4 / plan->slot_words;
  int width = width_for(plan);
  int64_t per_round = (int64_t)width * caps->group_size;
  int64_t rounds = tp_min(MAX_ROUNDS, tp_divide_up(count, per_round * WANTED_GROUPS));
  int shared_words = group_words(caps, slot_count * pass->term_words, per_round * rounds);
  int64_t per_group = shared_words ? per_round * rounds : per_round;

  TpLaunch launch;
  tp_launch_init(&launch, "tally", slots, TP_INT32);
  if (tally->values) tp_launch_source(&launch, tally->values);
  add_values(&launch, plan);
  tp_launch_alias(&launch, "TERM", pass->term);
  tp_launch_alias(&launch, "ATOMIC", pass->atomic);
  tp_launch_define(&launch, "CARRIES", pass->atomic == add);
  tp_launch_define(&launch, "LOOKS_FIRST", pass->atomic == maximum && tally->values);
  tp_launch_define(&launch, "SLOT_WORDS", plan->slot_words);
  tp_launch_define(&launch, "FIRST_WORD", pass->first_word);
  tp_launch_define(&launch, "TERM_WORDS", pass->term_words);
  tp_launch_define(&launch, "GROUP_WORDS", shared_words);
  tp_launch_param(&launch, "u_count", count);
  tp_launch_param(&launch, "u_has_one_value", tally->has_one_value);
  tp_launch_param(&launch, "u_rounds", rounds);
  tp_launch_param(&launch, "u_first_slot", first_slot);
  tp_launch_param(&launch, "u_slot_count", slot_count);
  tp_launch_expression(&launch, job->expr, width);
  tp_launch_part(&launch, tp_glsl_tally);
  launch.shared_bytes = 4LL * shared_words;
  return tp_launch_groups(&launch, tp_divide_up(count, per_group),
                          per_group * (tp_expr_work(job->expr) + 16LL * pass->term_words));
}

/* Tallies the slots from `first` on that fit in `slots`, which is a buffer. */
static int tally_range(const Plan *plan, TpStorage *slots, int64_t first) {
  int status = tp_words_clear(slots, 0);
  for (int i = 0; i < TP_COUNT_OF(plan->passes) && plan->passes[i].term && status == 0; i++)
    status = run_pass(plan, &plan->passes[i], slots, first);
  return status;
}

/* Gives the output its elements [first, end). */
static int store_range(const Plan *plan, TpStorage *slots, int64_t first, int64_t end) {
  TpStorage *output = plan->job->output;
  TpDType dtype = ((const TpTally *)plan->job->arguments)->dtype;
  int lanes = tp_packing(dtype)->lanes;
  if (!plan->adds_floats) {
    TpView all = tp_view_flat((int32_t)end);
    all.offset = (int32_t)-first;
    TpExpr read;
    tp_expr_init_read(&read, slots, dtype, &all);
    return tp_map_range("copy", output, &read, first / lanes, tp_divide_up(end, lanes));
  }
  TpLaunch launch;
  tp_launch_init(&launch, "tally round", output, dtype);
  tp_launch_source(&launch, slots);
  add_values(&launch, plan);
  tp_launch_param(&launch, "u_first_slot", first);
  tp_launch_part(&launch, tp_glsl_tally_round);
  tp_launch_part(&launch, tp_glsl_each_element);
  return tp_launch_texels(&launch, first / lanes, tp_divide_up(end, lanes), 64LL * lanes);
}

/* Atomics need a buffer, and the slots may be larger than any buffer that a shader can use. */
static int run_tally(const TpJob *job) {
  Plan plan = plan_for(job);
  TpStorage *output = job->output;
  if (output->object->is_buffer && !plan.adds_floats) return tally_range(&plan, output, 0);
  int64_t length = output->bytes / tp_dtype_size(((const TpTally *)job->arguments)->dtype);
  int64_t step = length;
  while (!tp_words_fit(output->gpu, step * plan.slot_words)) step = tp_round_up(step / 2, 4);
  TpStorage *slots = tp_words_scratch(output->gpu, step * plan.slot_words);
  int status = slots ? 0 : -1;
  if (slots && step == length && !plan.adds_floats && output->gpu->caps.mixes_buffers &&
      output->bytes >= MIN_UNCOPIED_BYTES) {
    tp_storage_swap_objects(output, slots);
    tp_storage_release(slots);
    return tally_range(&plan, output, 0);
  }
  for (int64_t first = 0; first < length && status == 0; first += step) {
    status = tally_range(&plan, slots, first);
    if (status == 0) status = store_range(&plan, slots, first, tp_min(first + step, length));
  }
  tp_storage_release(slots);
  return status;
}

int tp_gpu_tally(TpStorage *output, const TpExpr *positions, const TpTally *tally,
                 TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_tally, output, positions, tally, sizeof *tally, &tally->values,
                                tally->values != NULL},
                       profile);
}
