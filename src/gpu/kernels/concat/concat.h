/* What the two forms of concat share. For the GL thread. */
#ifndef TP_GPU_KERNELS_CONCAT_CONCAT_H
#define TP_GPU_KERNELS_CONCAT_CONCAT_H

#include "gpu/kernels/job.h"

typedef struct {
  TpDType dtype;
  int32_t rows;
  int count;
  TpPiece pieces[];
} TpConcat;

bool tp_concat_suits_atlas(const TpStorage *output, const TpConcat *concat);
int tp_concat_through_atlas(TpStorage *output, const TpConcat *concat);

#endif
