#include "gpu/kernels/probe/probe.h"

#include <math.h>
#include <string.h>

#include "gpu/runtime/calls.h"
#include "gpu/shader/program.h"
#include "gpu/transfer/staging.h"

/* Each fault that is known spoils a fifth of random results or more. */
enum { SAMPLES = 128 };
/* From this sample on, float32's sums and products take the place of its quotients and roots. */
enum { FIRST_SUM = 96 };

typedef union {
  float floats[4];
  double doubles[2];
} Texel;

/* Where a reciprocal overflows or is flushed, and the special values. */
static const struct {
  float floats[2];
  double doubles[2];
} edges[] = {{{13, 13}, {13, 13}},
             {{3e38F, 3e38F}, {1e308, 1e308}},
             {{3e-38F, 7e-38F}, {3e-308, 7e-308}},
             {{1, NAN}, {1, NAN}},
             {{1, INFINITY}, {1, INFINITY}},
             {{-1, 0}, {-1, 0}},
             {{0, -3}, {0, -3}},
             {{INFINITY, 3e38F}, {INFINITY, 1e308}}};

/* A pair beside each edge, with the subnormals that the built-in conversion may flush. */
static const struct {
  uint16_t bits[2];
  float values[2];
} halves[TP_COUNT_OF(edges)] = {{{0x0001, 0x8001}, {0x1p-24F, -0x1p-24F}},
                                {{0x03ff, 0x0400}, {0x3ffp-24F, 0x1p-14F}},
                                {{0x82aa, 0x0155}, {-0x2aap-24F, 0x155p-24F}},
                                {{0x7bff, 0xbc01}, {65504, -0x401p-10F}},
                                {{0x7c00, 0xfc00}, {INFINITY, -INFINITY}},
                                {{0x7c01, 0xfe00}, {NAN, NAN}},
                                {{0x8000, 0x0000}, {-0.0F, 0}},
                                {{0x3555, 0x0200}, {0x555p-12F, 0x1p-15F}}};

/* Every bit is random, and the magnitude is from 1/16 to 16. */
static double next_operand(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  double unit = 1 + ldexp((double)(*state >> 12), -52);
  return ldexp(*state & 2048 ? -unit : unit, (int)(*state >> 8 & 7) - 4);
}

static int read_now(TpStorage *storage, void *to) {
  TpSlot slot = {.gpu = storage->gpu, .bytes = storage->bytes};
  if (tp_slot_create_buffer(slot.gpu, &slot, slot.bytes, GL_MAP_READ_BIT) < 0) return -1;
  int status = tp_storage_read(storage, 0, slot.bytes, (TpBytes){slot.buffer});
  glFinish();
  if (status == 0) status = tp_slot_map(&slot);
  if (status == 0) memcpy(to, slot.memory, (size_t)slot.bytes);
  glDeleteBuffers(1, &slot.buffer);
  return status < 0 ? -1 : tp_gpu_probe_reset(slot.gpu);
}

static int run_probe(TpGpu *gpu, const char *glsl, TpDefine choice, Texel operands[SAMPLES],
                     Texel results[SAMPLES]) {
  int64_t bytes = SAMPLES * sizeof(Texel);
  TpStorage *input = tp_storage_scratch(gpu, bytes);
  TpStorage *output = input ? tp_storage_scratch(gpu, bytes) : NULL;
  int status = output ? tp_storage_write(input, 0, bytes, (TpBytes){.address = operands}) : -1;
  if (status == 0) {
    TpLaunch launch;
    tp_launch_init(&launch, "probe", output, TP_UINT32);
    tp_launch_source(&launch, input);
    tp_launch_define(&launch, choice.name, choice.number);
    tp_launch_define(&launch, "FIRST_SUM", FIRST_SUM);
    tp_launch_define(&launch, "HALF_PAIRS", TP_COUNT_OF(halves));
    tp_launch_part(&launch, glsl);
    status = tp_launch_all(&launch, 1);
  }
  if (status == 0) status = read_now(output, results);
  tp_storage_release(input);
  tp_storage_release(output);
  return status;
}

static bool is_same(double result, double right) {
  return isnan(right) ? isnan(result) : result == right && !signbit(result) == !signbit(right);
}

static void judge_floats(const Texel *operands, const Texel *results, TpArithmetic *found) {
  for (int i = 0; i < SAMPLES; i++) {
    float a = operands[i].floats[0], b = operands[i].floats[1], c = operands[i].floats[2];
    const float *given = results[i].floats;
    if (i < FIRST_SUM)
      found->divides_floats &= is_same(given[0], a / b) && is_same(given[1], sqrtf(fabsf(a)));
    if (i >= TP_COUNT_OF(edges))
      found->fuses_floats &= given[2] == fmaf(a, b, c) && given[3] == (a + c) - a;
    for (int k = 0; k < 2 && i < TP_COUNT_OF(halves); k++)
      found->widens_halves &= is_same(given[2 + k], 2 * halves[i].values[k]);
  }
}

/* A result that is not even near was never computed, as under Mesa's shims of real GPUs. */
static bool is_misrounded(float result, float right) {
  return result != right && fabsf(result - right) < fabsf(right) / 256;
}

static bool misrounds_floats(const Texel *operands, const Texel *results) {
  for (int i = FIRST_SUM; i < SAMPLES; i++) {
    const float *x = operands[i].floats, *given = results[i].floats;
    if (is_misrounded(given[0], x[0] + x[1]) || is_misrounded(given[1], x[1] * x[2])) return true;
  }
  return false;
}

void tp_probe_floats(TpGpu *gpu) {
  TpArithmetic found = {.fuses_floats = gpu->info.adapter.level == TP_LEVEL_GL,
                        .widens_halves = gpu->info.adapter.level == TP_LEVEL_GL,
                        .divides_floats = gpu->caps.tries_own_division};
  Texel operands[SAMPLES] = {0}, results[SAMPLES];
  uint64_t state = 1;
  for (int i = 0; i < SAMPLES; i++) {
    float *each = operands[i].floats;
    for (int k = 0; k < 2; k++)
      each[k] = i < TP_COUNT_OF(edges) ? edges[i].floats[k] : (float)next_operand(&state);
    each[2] = -(each[0] * each[1]);
    if (i < TP_COUNT_OF(halves)) memcpy(&each[3], halves[i].bits, sizeof each[3]);
  }
  if (run_probe(gpu, tp_glsl_probe_floats, (TpDefine){"HAS_FMA", .number = found.fuses_floats},
                operands, results) == 0) {
    judge_floats(operands, results, &found);
    gpu->caps.arithmetic = found;
    gpu->info.misrounds_floats = misrounds_floats(operands, results);
  } else {
    tp_gpu_diagnose(gpu);
  }
  /* The user finds the device unused. */
  tp_programs_clear(gpu->programs);
  tp_pool_empty(gpu->pool);
  gpu->pool->peak_bytes = 0;
}

static bool rounds_right(const Texel *operands, const Texel *results) {
  bool right = true;
  for (int i = TP_COUNT_OF(edges); i < SAMPLES; i++) {
    double a = operands[i].doubles[0], b = operands[i].doubles[1];
    right = right && results[i].doubles[0] == a + b && results[i].doubles[1] == a * b;
  }
  return right;
}

/* With a fused fma, the library corrects the last bit. */
static bool is_close(double result, double right, bool is_corrected) {
  return is_same(result, right) ||
         (is_corrected && isnormal(right) && nextafter(result, right) == right);
}

static void judge_division(const Texel *operands, const Texel *results, TpArithmetic *found) {
  found->fuses_doubles = found->divides_doubles = true;
  for (int i = TP_COUNT_OF(edges) | 1; i < SAMPLES; i += 2) {
    double a = operands[i].doubles[0], b = operands[i].doubles[1];
    found->fuses_doubles &= results[i].doubles[1] == fma(a, b, -(a * b));
  }
  for (int i = 0; i < SAMPLES; i++) {
    double a = operands[i].doubles[0], b = operands[i].doubles[1];
    /* The library never takes the root of a special or a tiny value. */
    bool has_root = i % 2 == 0 && i >= TP_COUNT_OF(edges);
    found->divides_doubles &=
        is_close(results[i].doubles[0], a / b, found->fuses_doubles) &&
        (!has_root || is_close(results[i].doubles[1], sqrt(fabs(a)), found->fuses_doubles));
  }
}

static int probe_doubles(TpGpu *gpu, void *unused) {
  if (gpu->doubles != TP_DOUBLES_UNKNOWN) return 0;
  Texel operands[SAMPLES], results[SAMPLES];
  uint64_t state = 1;
  for (int i = 0; i < SAMPLES; i++)
    for (int k = 0; k < 2; k++)
      operands[i].doubles[k] = i < TP_COUNT_OF(edges) ? edges[i].doubles[k] : next_operand(&state);
  TpArithmetic found = gpu->caps.arithmetic;
  if (run_probe(gpu, tp_glsl_probe_doubles, (TpDefine){"OPERATORS", .number = 0}, operands,
                results) < 0)
    return -1;
  found.rounds_doubles = rounds_right(operands, results);
  if (found.rounds_doubles) {
    if (run_probe(gpu, tp_glsl_probe_doubles, (TpDefine){"OPERATORS", .number = 1}, operands,
                  results) < 0)
      return -1;
    judge_division(operands, results, &found);
  }
  gpu->caps.arithmetic = found;
  gpu->doubles = found.rounds_doubles ? TP_DOUBLES_NATIVE : TP_DOUBLES_EMULATED;
  return 0;
}

int tp_gpu_measure_doubles(TpGpu *gpu) { return tp_gpu_call(gpu, probe_doubles, NULL); }

TpDoubles tp_gpu_doubles(const TpGpu *gpu) { return gpu->doubles; }

TpArithmetic tp_gpu_arithmetic(const TpGpu *gpu) { return gpu->caps.arithmetic; }
