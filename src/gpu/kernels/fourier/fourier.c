/* The Fourier family. A length with small prime factors is a few Stockham passes; any other is a
 * convolution of such a length, by Bluestein's method. */
#include <assert.h>

#include "gpu/kernels/fourier/fourier_pass.h"

enum {
  /* A direct pass reads `radix` elements for each output. Past this, a convolution is quicker. */
  MAX_DIRECT_PRIME = 31,
  /* Up to this many reads take about as long as a kernel's launch, so a small array takes larger
   * radices, in fewer passes. */
  FEW_READS = 1 << 22,
  MAX_PRIME_OF_FEW = 127,
  MAX_PRODUCT_OF_FEW = 16,
  /* Joining factors beyond this adds more reads than it saves passes. */
  MAX_DIRECT_PRODUCT = 6,
  /* The shared-memory form compiles a shader for each radix, which smaller arrays would never
   * repay. */
  MIN_SHARED_ELEMENTS = 1 << 15,
  MAX_FACTORS = 31,
};

typedef struct {
  int count;
  int32_t values[MAX_FACTORS];
} Factors;

/* Divides the primes up to `largest` out of `length`, and lists them in ascending order. */
static Factors take_primes(int32_t *length, int largest) {
  Factors primes = {0};
  for (int prime = 2; prime <= largest; prime++)
    for (; *length % prime == 0; *length /= prime) primes.values[primes.count++] = prime;
  return primes;
}

/* The fewest products, about equal, of which none is over the limit unless it is prime. */
static Factors group_primes(const Factors *primes, int64_t limit) {
  Factors groups = {0};
  for (bool fits = primes->count == 0; !fits;) {
    groups.count++;
    for (int i = 0; i < groups.count; i++) groups.values[i] = 1;
    fits = true;
    for (int next = primes->count - 1; next >= 0; next--) {
      int32_t *least = groups.values;
      for (int i = 1; i < groups.count; i++)
        if (groups.values[i] < *least) least = &groups.values[i];
      fits = fits && (*least == 1 || (int64_t)*least * primes->values[next] <= limit);
      *least *= primes->values[next];
    }
  }
  return groups;
}

static bool suits_shared(const TpGpu *gpu, const TpFourierAxis *axis) {
  return gpu->caps.shared_memory &&
         (int64_t)axis->outer * axis->length * axis->inner >= MIN_SHARED_ELEMENTS;
}

static Factors shared_radices(const TpGpu *gpu, const TpFourierPass *whole, int32_t *length) {
  const TpFourierAxis *axis = &whole->axis;
  if (!suits_shared(gpu, axis)) return (Factors){0};
  int capacity = tp_fourier_tile_capacity(gpu, whole);
  /* Unless it is one whole row, a tile needs a column for each lane of a texel. */
  bool is_one_row = axis->inner == 1 && axis->length <= capacity;
  int columns = is_one_row ? 1 : whole->real_output ? 4 : 2;
  Factors primes = take_primes(length, TP_FOURIER_MAX_SHARED_PRIME);
  return group_primes(&primes, capacity / columns);
}

static int direct_limit(const TpGpu *gpu, const TpFourierAxis *axis, int usual, int of_few) {
  int64_t affordable = FEW_READS / ((int64_t)axis->outer * axis->length * axis->inner);
  return gpu->caps.shared_memory ? (int)tp_max(usual, tp_min(affordable, of_few)) : usual;
}

static Factors take_direct_primes(const TpGpu *gpu, const TpFourierAxis *axis, int32_t *length) {
  return take_primes(length, direct_limit(gpu, axis, MAX_DIRECT_PRIME, MAX_PRIME_OF_FEW));
}

/* The part of a transform that falls to one of its passes. */
static TpFourierPass part_of(const TpFourierPass *whole, int32_t span, int32_t radix) {
  TpFourierPass pass = *whole;
  pass.span = span;
  pass.radix = radix;
  if (span > 1) {
    pass.given = pass.axis.source_length = pass.axis.length;
    pass.hermitian_length = 0;
    pass.input_weights = NULL;
  }
  if (span * radix < pass.axis.length) {
    pass.axis.kept = pass.axis.length;
    pass.axis.scale = 1;
    pass.real_output = false;
    pass.output_weights = NULL;
  }
  return pass;
}

/* `whole` describes all the passes as if they were one. */
static int run_passes(const TpFourierPass *whole, TpSamples *samples, TpStorage *output) {
  int32_t rest = whole->axis.length;
  const TpGpu *gpu = samples->storage->gpu;
  Factors shared = shared_radices(gpu, whole, &rest);
  Factors primes = take_direct_primes(gpu, &whole->axis, &rest);
  Factors direct = group_primes(
      &primes, direct_limit(gpu, &whole->axis, MAX_DIRECT_PRODUCT, MAX_PRODUCT_OF_FEW));
  if (whole->axis.length == 1) direct = (Factors){1, {1}};
  int32_t span = 1;
  int status = 0;
  /* Direct passes come last, because they leave no gaps. */
  for (int i = 0; i < shared.count + direct.count && status == 0; i++) {
    bool is_shared = i < shared.count;
    TpFourierPass pass =
        part_of(whole, span, is_shared ? shared.values[i] : direct.values[i - shared.count]);
    span *= pass.radix;
    TpStorage *target = span == whole->axis.length ? output : NULL;
    status = (is_shared ? tp_fourier_shared : tp_fourier_direct)(&pass, samples, target);
  }
  return status;
}

/* A transform of length 1 is a copy. */
static int close_gaps(TpDType dtype, TpSamples *samples, int32_t count, TpStorage *output) {
  if (!samples->surplus.gap && !samples->padding.gap) return 0;
  TpFourierPass copy = {dtype, {count, 1, 1, 1, 1, 1}, .given = 1, .real_output = samples->real};
  return run_passes(&copy, samples, output);
}

/* A length with small prime factors, at most a quarter longer than `needed`. */
static int64_t convolution_length(int64_t needed) {
  int64_t best = INT64_MAX;
  for (int64_t odd = 1; odd <= 9; odd += 2)
    best = tp_min(best, odd << tp_log2_up(tp_divide_up(needed, odd)));
  return best;
}

/* Every transform of one length needs the same two tables. */
static TpContents contents_of(const TpChirp *chirp, bool is_transformed) {
  int form = (int)chirp->dtype << 2 | chirp->conjugate << 1 | is_transformed;
  return (TpContents){{chirp->period, chirp->length, chirp->ahead, chirp->behind, form}};
}

static TpStorage *make_table(TpGpu *gpu, const TpChirp *chirp, bool is_transformed) {
  TpContents contents = contents_of(chirp, is_transformed);
  int32_t length = chirp->length;
  TpSamples table = {
      tp_storage_recall(gpu, (int64_t)length * tp_dtype_size(chirp->dtype), &contents)};
  if (table.storage) return table.storage;
  table.storage = tp_fourier_chirp(gpu, chirp);
  TpFourierPass whole = {
      chirp->dtype, {1, 1, length, length, length, 1.0 / length}, .given = length};
  if (table.storage && is_transformed && run_passes(&whole, &table, NULL) == 0)
    close_gaps(chirp->dtype, &table, length, NULL);
  if (table.storage) table.storage->object->contents = contents;
  return table.storage;
}

/* Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp, between two
 * products with the conjugate chirp. */
static int run_bluestein(const TpFourierPass *whole, TpSamples *samples, TpStorage *output) {
  TpGpu *gpu = samples->storage->gpu;
  const TpFourierAxis *axis = &whole->axis;
  int64_t needed = convolution_length((int64_t)whole->given + axis->kept - 1);
  if (tp_max(needed * axis->outer * axis->inner, 2LL * axis->length) > TP_MAX_ELEMENTS)
    return tp_fail(TP_ERROR_MEMORY,
                   "fft: the length %d has a large prime factor, and its working array is over "
                   "the limit of %d elements",
                   axis->length, TP_MAX_ELEMENTS);
  int32_t length = (int32_t)needed;
  int32_t weighted = (int32_t)tp_max(whole->given, axis->kept);
  TpChirp plain = {whole->dtype, axis->length, weighted, weighted, 0, whole->inverse};
  TpChirp wrapped = {whole->dtype, axis->length, length, axis->kept, whole->given, !whole->inverse};
  TpStorage *weights = make_table(gpu, &plain, false);
  TpStorage *response = weights ? make_table(gpu, &wrapped, true) : NULL;
  TpFourierPass forward = {
      whole->dtype,
      {axis->outer, axis->inner, axis->source_length, length, length, 1},
      .given = whole->given,
      .hermitian_length = whole->hermitian_length,
      .input_weights = weights,
  };
  int status = response ? run_passes(&forward, samples, NULL) : -1;
  TpFourierPass back = {
      whole->dtype,
      {axis->outer, axis->inner, length, length, axis->kept, axis->scale},
      .given = length,
      .inverse = true,
      .real_output = whole->real_output,
      .input_weights = response,
      .output_weights = weights,
  };
  if (status == 0) status = run_passes(&back, samples, output);
  tp_storage_release(response);
  tp_storage_release(weights);
  return status;
}

static int run_axis(const TpFourier *fourier, int number, TpSamples *samples, TpStorage *output) {
  TpFourierPass whole = {fourier->dtype, fourier->axes[number], .inverse = fourier->inverse};
  TpFourierAxis *axis = &whole.axis;
  whole.real_output = fourier->real_output && output;
  whole.given =
      (int32_t)tp_min(axis->source_length, whole.real_output ? axis->length / 2 + 1 : axis->length);
  if (whole.real_output) {
    /* The omitted half of the spectrum adds the conjugate of the given half's contribution. */
    whole.hermitian_length = axis->length;
    axis->scale *= 2;
  }
  int32_t rest = axis->length;
  shared_radices(samples->storage->gpu, &whole, &rest);
  take_direct_primes(samples->storage->gpu, axis, &rest);
  return (rest == 1 ? run_passes : run_bluestein)(&whole, samples, output);
}

static int run_fourier(const TpJob *job) {
  const TpFourier *fourier = job->arguments;
  TpSamples samples = {tp_storage_retain(job->inputs[0]), fourier->real_input};
  int last = fourier->axis_count - 1;
  assert(last >= 0);
  int status = 0;
  for (int i = 0; i <= last && status == 0; i++)
    status = run_axis(fourier, i, &samples, i == last ? job->output : NULL);
  const TpFourierAxis *axis = &fourier->axes[last];
  if (status == 0)
    status =
        close_gaps(fourier->dtype, &samples, axis->outer * axis->kept * axis->inner, job->output);
  tp_storage_release(samples.storage);
  return status;
}

int tp_gpu_fourier(TpStorage *output, TpStorage *input, const TpFourier *fourier,
                   TpProfile *profile) {
  return tp_job_submit(&(TpJob){run_fourier, output, NULL, fourier, sizeof *fourier, &input, 1},
                       profile);
}
