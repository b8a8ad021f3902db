/* Discrete Fourier transforms, as the layers above see them. */
#ifndef TP_GPU_API_FOURIER_H
#define TP_GPU_API_FOURIER_H

#include "gpu/api/device.h"

/* A transform of the middle axis, from (outer, source_length, inner) to (outer, kept, inner). */
typedef struct {
  int32_t outer, inner;
  int32_t source_length; /* cut, or padded with zeros, to `length` */
  int32_t length;
  int32_t kept; /* the first frequencies */
  double scale;
} TpFourierAxis;

/* Transforms of a dense array, one after another. */
typedef struct {
  TpDType dtype; /* complex; a real input or output has its precision */
  bool inverse;
  bool real_input;
  bool real_output; /* the last axis holds the first half of a Hermitian sequence */
  int axis_count;   /* at least one */
  TpFourierAxis axes[TP_MAX_RANK];
} TpFourier;

int tp_gpu_fourier(TpStorage *output, TpStorage *input, const TpFourier *fourier,
                   TpProfile *profile);

#endif
