#include "gpu/kernels/fourier/fourier_pass.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
  /* Six stages suffice for every length that a tile holds. */
  MAX_STAGES = 6,
  MAX_ODD_RADIX = 15,
  /* Elements of a tile for each invocation, which holds them in registers through a stage. */
  MAX_ELEMENTS_EACH = 16,
  FEW_ELEMENTS_EACH = 8,
  /* Half the roots of 16, then of each odd radix. */
  ROOT_ROWS = 8 + 28,
  /* The operations of a fetch and a twiddle. */
  TERM_WORK = 64,
};

/* A vector of parameters, laid out as the shaders describe. */
typedef struct {
  uint32_t words[4];
} Row;

static Row divisor(int64_t value) {
  return (Row){{(uint32_t)value, (uint32_t)tp_reciprocal_of(value)}};
}

static Row complex_row(TpDType dtype, double real, double imaginary) {
  Row row = {0};
  if (dtype == TP_COMPLEX128)
    memcpy(&row, (double[]){real, imaginary}, 2 * sizeof(double));
  else
    memcpy(&row, (float[]){(float)real, (float)imaginary}, 2 * sizeof(float));
  return row;
}

static Row circle(TpDType dtype, int64_t steps) {
  Row row = complex_row(dtype, M_PI_4 / (double)steps, 0);
  row.words[2] = (uint32_t)steps;
  return row;
}

static Row gaps_row(TpGaps gaps) {
  Row row = divisor(tp_max(gaps.run, 1));
  row.words[3] = (uint32_t)gaps.gap;
  return row;
}

static void add_row(TpLaunch *launch, const char *name, Row row) {
  tp_launch_table(launch, name, &row, 1);
}

static void begin(TpLaunch *launch, const char *name, TpStorage *output, TpDType dtype,
                  bool real_output) {
  TpDType real = tp_dtype_real(dtype);
  tp_launch_init(launch, name, output, real_output ? real : dtype);
  tp_launch_alias(launch, "BITS", tp_packing(real_output ? real : dtype)->bits);
  tp_launch_arithmetic(launch, dtype);
  tp_launch_alias(launch, "REAL", tp_glsl_type(real));
  tp_launch_alias(launch, "REAL_FROM_BITS", tp_library_find("from_bits", real));
  tp_launch_alias(launch, "REAL_TO_BITS", tp_library_find("to_bits", real));
  tp_launch_alias(launch, "REAL_PICK", tp_packing(real)->pick);
  tp_launch_define(launch, "IS_DOUBLE", real == TP_FLOAT64);
  tp_launch_part(launch, tp_glsl_fourier_roots);
}

TpStorage *tp_fourier_chirp(TpGpu *gpu, const TpChirp *chirp) {
  TpStorage *output = tp_storage_scratch(gpu, (int64_t)chirp->length * tp_dtype_size(chirp->dtype));
  if (!output) return NULL;
  TpLaunch launch;
  begin(&launch, "chirp", output, chirp->dtype, false);
  tp_launch_param(&launch, "u_length", chirp->length);
  tp_launch_param(&launch, "u_ahead", chirp->ahead);
  tp_launch_param(&launch, "u_behind", chirp->behind);
  tp_launch_param(&launch, "u_sign", chirp->conjugate ? -1 : 1);
  add_row(&launch, "u_circle", circle(chirp->dtype, 2LL * chirp->period));
  tp_launch_part(&launch, tp_glsl_fourier_chirp);
  tp_launch_part(&launch, tp_glsl_each_element);
  if (tp_launch_all(&launch, 8LL * TERM_WORK) == 0) return output;
  tp_storage_release(output);
  return NULL;
}

/* The set-up that the direct and shared-memory forms have in common. */
static void begin_pass(TpLaunch *launch, const TpFourierPass *pass, const TpSamples *source,
                       TpStorage *output) {
  begin(launch, "fft", output, pass->dtype, pass->real_output);
  tp_launch_define(launch, "HAS_GAPS", source->surplus.gap || source->padding.gap);
  tp_launch_define(launch, "REAL_INPUT", source->real);
  tp_launch_define(launch, "REAL_OUTPUT", pass->real_output);
  tp_launch_define(launch, "WEIGHS_INPUT", pass->input_weights != NULL);
  tp_launch_define(launch, "WEIGHS_OUTPUT", pass->output_weights != NULL);
  tp_launch_source(launch, source->storage);
  if (pass->input_weights) tp_launch_source(launch, pass->input_weights);
  if (pass->output_weights) tp_launch_source(launch, pass->output_weights);

  int32_t hermitian = pass->hermitian_length;
  tp_launch_param(launch, "u_stride", pass->axis.length / pass->radix);
  tp_launch_param(launch, "u_given", pass->given);
  tp_launch_param(launch, "u_source_block", (int64_t)pass->axis.source_length * pass->axis.inner);
  tp_launch_param(launch, "u_unpaired_first", hermitian ? 0 : -1);
  tp_launch_param(launch, "u_unpaired_last", hermitian && hermitian % 2 == 0 ? hermitian / 2 : -1);
  tp_launch_param(launch, "u_sign", pass->inverse ? -1 : 1);
  add_row(launch, "u_scale", complex_row(pass->dtype, pass->axis.scale, 0));
  add_row(launch, "u_surplus", gaps_row(source->surplus));
  add_row(launch, "u_padding", gaps_row(source->padding));
  add_row(launch, "u_inner", divisor(pass->axis.inner));
  add_row(launch, "u_span", divisor(pass->span));
  tp_launch_part(launch, tp_glsl_fourier_ends);
}

static TpDType output_dtype(const TpFourierPass *pass) {
  return pass->real_output ? tp_dtype_real(pass->dtype) : pass->dtype;
}

static int64_t output_count(const TpFourierPass *pass) {
  return (int64_t)pass->axis.outer * pass->axis.kept * pass->axis.inner;
}

static TpStorage *destination(const TpFourierPass *pass, TpGpu *gpu, TpStorage *output,
                              int64_t count) {
  if (output) return tp_storage_retain(output);
  if (count <= TP_MAX_ELEMENTS)
    return tp_storage_scratch(gpu, count * tp_dtype_size(output_dtype(pass)));
  tp_fail(TP_ERROR_MEMORY, "fft: the working array is over the limit of %d elements",
          TP_MAX_ELEMENTS);
  return NULL;
}

static int replace(TpSamples *samples, TpSamples result, int status) {
  tp_storage_release(samples->storage);
  if (status < 0) tp_storage_release(result.storage);
  *samples = status < 0 ? (TpSamples){0} : result;
  return status;
}

int tp_fourier_direct(const TpFourierPass *pass, TpSamples *samples, TpStorage *output) {
  TpSamples result = {destination(pass, samples->storage->gpu, output, output_count(pass)),
                      pass->real_output};
  if (!result.storage) return replace(samples, result, -1);
  TpLaunch launch;
  begin_pass(&launch, pass, samples, result.storage);
  tp_launch_define(&launch, "MAY_BE_SHORT", true);
  tp_launch_param(&launch, "u_radix", pass->radix);
  add_row(&launch, "u_kept", divisor(pass->axis.kept));
  add_row(&launch, "u_joined", divisor((int64_t)pass->span * pass->radix));
  add_row(&launch, "u_circle", circle(pass->dtype, (int64_t)pass->span * pass->radix));
  tp_launch_part(&launch, tp_glsl_fourier_direct);
  int64_t work = (int64_t)TERM_WORK * pass->radix * tp_packing(output_dtype(pass))->lanes;
  return replace(samples, result, tp_launch_all(&launch, work));
}

static int elements_each(const TpGpu *gpu) {
  return tp_caps_has_few_registers(&gpu->caps) ? FEW_ELEMENTS_EACH : MAX_ELEMENTS_EACH;
}

/* Of the primes that have no butterfly, the largest that divides the length; or 0. */
static int large_prime_of(int32_t length) {
  int largest = 0;
  for (int prime = 2; prime <= TP_FOURIER_MAX_SHARED_PRIME && length > 1; prime++)
    for (; length % prime == 0; length /= prime) largest = prime;
  return largest > MAX_ODD_RADIX ? largest : 0;
}

int tp_fourier_tile_capacity(const TpGpu *gpu, const TpFourierPass *pass) {
  int size = tp_dtype_size(pass->dtype), roots = large_prime_of(pass->axis.length);
  /* The shared memory that each level guarantees. A larger tile would leave fewer groups to hide
   * each other's latency, which a large prime's loops need more. */
  int64_t bytes = (roots ? 12 : gpu->info.adapter.level == TP_LEVEL_GL ? 32 : 16) * TP_KIB;
  /* In small radices, a longer transform could need more than MAX_STAGES. */
  if (tp_caps_has_few_registers(&gpu->caps)) bytes = tp_min(bytes, 1024LL * size);
  return (int)tp_min(bytes / size - roots, (int64_t)elements_each(gpu) * gpu->caps.group_size);
}

/* The output is blocks of `rows` by `columns`. It is stored in 16-byte aligned lines: the rows or,
 * with one column, the tiles. */
typedef struct {
  int64_t rows, columns;
  int64_t tile_columns, all_columns; /* with the rows' padding */
  int64_t line, pitch, lines;
} Tiling;

static Tiling choose_tiling(const TpGpu *gpu, const TpFourierPass *pass) {
  const TpFourierAxis *axis = &pass->axis;
  int lanes = tp_packing(output_dtype(pass))->lanes;
  int64_t blocks = (int64_t)axis->outer * (axis->length / pass->radix / pass->span);
  int64_t room = tp_min(tp_fourier_tile_capacity(gpu, pass) / pass->radix, gpu->caps.group_size);
  /* A multiple of the lanes needs no padding. */
  int64_t unit = tp_min(lanes, (int64_t)1 << tp_log2_down(room));
  Tiling tiling = {.rows = tp_min(pass->radix, tp_divide_up(axis->kept, pass->span)),
                   .columns = (int64_t)pass->span * axis->inner,
                   .tile_columns = room / unit * unit};
  bool along = tiling.columns == 1;
  assert(along || unit == lanes);
  tiling.line = along ? tiling.tile_columns * tiling.rows : tiling.columns;
  tiling.pitch = tp_round_up(tiling.line, lanes);
  tiling.all_columns = along ? blocks : blocks * tiling.pitch;
  tiling.lines = along ? tp_divide_up(blocks, tiling.tile_columns) : blocks * tiling.rows;
  return tiling;
}

/* Odd radices come first, where their strides keep the stores to shared memory in separate banks.
 * Powers of two go in even steps: 32 is 8 by 4. */
static int next_stage_radix(int length, int largest) {
  if (large_prime_of(length)) return large_prime_of(length);
  for (int radix = largest - 1; radix > 1; radix -= 2)
    if (length % radix == 0) return radix;
  /* A prime cannot be split. */
  for (int radix = largest + 1; radix <= MAX_ODD_RADIX; radix += 2)
    if (length % radix == 0) return radix;
  int twos = tp_log2_up(length);
  return 1 << tp_divide_up(twos, tp_divide_up(twos, tp_log2_up(largest)));
}

static void add_stages(TpLaunch *launch, const TpFourierPass *pass) {
  Row circles[MAX_STAGES] = {0};
  int stages[2] = {0};
  for (int stage = 0, joined = 1; joined < pass->radix; stage++) {
    assert(stage < MAX_STAGES);
    int radix = next_stage_radix(pass->radix / joined, elements_each(launch->gpu));
    joined *= radix;
    stages[stage / 3] |= (radix - 1) << 8 * (stage % 3);
    circles[stage] = circle(pass->dtype, (int64_t)pass->span * joined);
  }
  tp_launch_define(launch, "FIRST_STAGES", stages[0]);
  tp_launch_define(launch, "LAST_STAGES", stages[1]);
  tp_launch_table(launch, "u_circles", circles, MAX_STAGES);
}

static void add_roots(TpLaunch *launch, TpDType dtype) {
  static const int radices[] = {16, 3, 5, 7, 9, 11, 13, 15};
  static _Thread_local Row tables[2][ROOT_ROWS];
  Row *table = tables[dtype == TP_COMPLEX128];
  bool filled = table->words[0] != 0;
  for (int i = 0, row = 0; !filled && i < TP_COUNT_OF(radices); i++) {
    for (int j = 1; j <= radices[i] / 2; j++) {
      /* Within a right angle of zero, the rounding of an angle hardly moves its sine. */
      double radix = radices[i];
      table[row++] = complex_row(dtype, sin(M_PI_2 * (radix - 4 * j) / radix),
                                 -sin(M_PI * fmin(2 * j, radix - 2 * j) / radix));
    }
  }
  tp_launch_table(launch, "u_roots", table, ROOT_ROWS);
}

static void add_tiling(TpLaunch *launch, const TpFourierPass *pass, const Tiling *tiling) {
  int64_t source_columns = (int64_t)pass->axis.length / pass->radix * pass->axis.inner;
  tp_launch_define(launch, "TILE_COLUMNS", (int)tiling->tile_columns);
  tp_launch_define(launch, "LOADS_ALONG", source_columns == 1);
  tp_launch_define(launch, "STORES_ALONG", tiling->columns == 1);
  tp_launch_define(launch, "KEEPS_ALL", tiling->columns == 1 && tiling->rows == pass->radix);
  tp_launch_param(launch, "u_columns", tiling->columns);
  tp_launch_param(launch, "u_texels", tp_divide_up(launch->output->bytes, TP_TEXEL_BYTES));
  add_row(launch, "u_rows", divisor(tiling->rows));
  add_row(launch, "u_pitch", divisor(tiling->pitch));
  add_row(launch, "u_source_columns", divisor(source_columns));
}

int tp_fourier_shared(const TpFourierPass *pass, TpSamples *samples, TpStorage *output) {
  TpGpu *gpu = samples->storage->gpu;
  const TpFourierAxis *axis = &pass->axis;
  Tiling tiling = choose_tiling(gpu, pass);
  int64_t surplus = axis->kept < axis->length ? tiling.rows * pass->span - axis->kept : 0;
  TpSamples result = {.real = pass->real_output};
  if (axis->outer > 1)
    result.surplus = (TpGaps){axis->kept * axis->inner, (int32_t)surplus * axis->inner};
  if (tiling.lines > 1)
    result.padding = (TpGaps){(int32_t)tiling.line, (int32_t)(tiling.pitch - tiling.line)};
  result.storage = result.surplus.gap || result.padding.gap
                       ? destination(pass, gpu, NULL, tiling.lines * tiling.pitch)
                       : destination(pass, gpu, output, output_count(pass));
  if (!result.storage) return replace(samples, result, -1);

  TpLaunch launch;
  begin_pass(&launch, pass, samples, result.storage);
  tp_launch_define(&launch, "MAY_BE_SHORT", pass->given < axis->length || pass->hermitian_length);
  add_tiling(&launch, pass, &tiling);
  int64_t tiles = tp_divide_up(tiling.all_columns, tiling.tile_columns);
  add_stages(&launch, pass);
  add_roots(&launch, pass->dtype);
  tp_launch_part(&launch, tp_glsl_fourier_butterflies);
  tp_launch_part(&launch, tp_glsl_fourier_shared);
  int64_t elements = tiling.tile_columns * pass->radix, prime = large_prime_of(pass->radix);
  launch.shared_bytes = (elements + prime) * tp_dtype_size(pass->dtype);
  int64_t work = (2LL * TERM_WORK + 4 * prime) * elements;
  return replace(samples, result, tp_launch_groups(&launch, tiles, work));
}
