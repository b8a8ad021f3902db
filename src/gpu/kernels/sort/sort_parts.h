/* What the forms of sort share with each other, and with search. For the GL thread. */
#ifndef TP_GPU_KERNELS_SORT_SORT_PARTS_H
#define TP_GPU_KERNELS_SORT_SORT_PARTS_H

#include "gpu/kernels/map/map.h"

/* Makes `elements` the first source, and adds keys.glsl for them. */
void tp_launch_keys(TpLaunch *launch, TpStorage *elements, TpDType dtype, bool descending);

/* An order of a sort's input. With no words, it is the order that the input has. */
typedef struct {
  TpStorage *words;
  int64_t first;
} TpPositions;

/* One word of each element's key, in that order. */
int tp_sort_collect_key_word(TpStorage *output, TpStorage *input, const TpSort *sort,
                             TpPositions positions, int word);
/* What the sort was asked for, given the sorted order. */
int tp_sort_finish(TpStorage *output, TpStorage *input, const TpSort *sort, TpPositions positions);

bool tp_radix_fits(const TpGpu *gpu, const TpSort *sort);
int tp_radix_run(TpStorage *output, TpStorage *input, const TpSort *sort);

#endif
