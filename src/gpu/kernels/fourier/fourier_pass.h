/* The shaders of a Fourier transform: one Stockham pass in either form, and Bluestein's chirp.
 * For the GL thread. */
#ifndef TP_GPU_KERNELS_FOURIER_FOURIER_PASS_H
#define TP_GPU_KERNELS_FOURIER_FOURIER_PASS_H

#include "gpu/kernels/job.h"

/* The shared-memory form takes the primes up to this. */
enum { TP_FOURIER_MAX_SHARED_PRIME = 127 };

/* After each `run` elements come `gap` that are not part of the array. */
typedef struct {
  int32_t run, gap;
} TpGaps;

/* An array between passes. A group stores whole texels and whole rows, so the shared form may leave
 * gaps, which cost the next pass less than closing them would. */
typedef struct {
  TpStorage *storage; /* a reference */
  bool real;
  TpGaps surplus; /* frequencies past those kept */
  TpGaps padding; /* then, up to the next texel */
} TpSamples;

/* Joins `radix` transforms of length `span` into one. Only the first pass of a transform has a
 * source that differs from its length, and only the last keeps less, or scales. */
typedef struct {
  TpDType dtype;
  TpFourierAxis axis;
  int32_t radix, span;
  int32_t given; /* elements of the source's axis that count; zeros follow */
  bool inverse, real_output;
  int32_t hermitian_length; /* the full length, if the source is a half spectrum; or 0 */
  TpStorage *input_weights, *output_weights; /* along the axis, or NULL */
} TpFourierPass;

/* These replace the samples with the pass's result: in `output`, if that is not NULL and the result
 * has no gaps. Their storage is NULL after a failure. */
int tp_fourier_direct(const TpFourierPass *pass, TpSamples *samples, TpStorage *output);
/* A tile must hold `radix` elements for each lane of a texel, or once if span and inner are 1. */
int tp_fourier_shared(const TpFourierPass *pass, TpSamples *samples, TpStorage *output);
/* How many elements a tile holds, in any pass of this one's transform. */
int tp_fourier_tile_capacity(const TpGpu *gpu, const TpFourierPass *pass);

/* exp(-pi i m^2 / period), or its conjugate, for -behind < m < ahead, wrapped around `length`. */
typedef struct {
  TpDType dtype;
  int32_t period, length, ahead, behind;
  bool conjugate;
} TpChirp;

TpStorage *tp_fourier_chirp(TpGpu *gpu, const TpChirp *chirp);

#endif
