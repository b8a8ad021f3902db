/* What the forms of sort share with each other, and with search. For the GL thread. */
#ifndef TP_GPU_KERNELS_SORT_SORT_PARTS_H
#define TP_GPU_KERNELS_SORT_SORT_PARTS_H

#include "gpu/kernels/map/map.h"

/* Makes `elements` the first source, and adds keys.glsl for them. */
void tp_launch_keys(TpLaunch *launch, TpStorage *elements, TpDType dtype, bool descending);

/* A permutation of a sort's input: the positions in `words`, from word `first` on. With NULL
 * `words`, it is the identity. */
typedef struct {
  TpStorage *words;
  int64_t first;
} TpPositions;

/* Gathers one word of each element's key, in the order of `positions`. */
int tp_sort_collect_key_word(TpStorage *output, TpStorage *input, const TpSort *sort,
                             TpPositions positions, int word);
/* Writes the sort's output, elements or positions, given the sorted order. */
int tp_sort_finish(TpStorage *output, TpStorage *input, const TpSort *sort, TpPositions positions);

bool tp_radix_fits(const TpGpu *gpu, const TpSort *sort);
int tp_radix_run(TpStorage *output, TpStorage *input, const TpSort *sort);

#endif
