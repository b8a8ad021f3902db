/* The map kernel, for other kernels to use. For the GL thread. */
#ifndef TP_GPU_KERNELS_MAP_MAP_H
#define TP_GPU_KERNELS_MAP_MAP_H

#include "gpu/kernels/job.h"

/* Evaluates the expression into the output. `name` is for profiles. */
int tp_map_run(const char *name, TpStorage *output, const TpExpr *expr);
/* Like tp_map_run(), for the texels from `first` up to `end`. */
int tp_map_range(const char *name, TpStorage *output, const TpExpr *expr, int64_t first,
                 int64_t end);
/* Fills the output with the 32-bit words of a storage from `first` on. */
int tp_words_copy(TpStorage *output, TpStorage *words, int64_t first);
/* Fills a buffer with zeros, from the texel that has word `first` on. */
int tp_words_clear(TpStorage *words, int64_t first);

#endif
