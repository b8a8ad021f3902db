/* The scatter family, and the check of indices that are on the device. */
#ifndef TP_GPU_API_SCATTER_H
#define TP_GPU_API_SCATTER_H

#include "gpu/api/device.h"

typedef enum {
  TP_TALLY_COUNT, /* how many positions name the slot */
  TP_TALLY_LAST,  /* the number, from 1, of the last that does; 0 if none */
} TpTally;

typedef struct {
  TpDType dtype;
  int32_t count; /* of the positions, which ascend, and of the values */
  TpStorage *old, *positions, *values;
} TpScatter;

/* The output is int32 slots. Positions that name none are ignored. Needs compute shaders, and one
 * source more than the expression. */
int tp_gpu_tally(TpStorage *output, const TpExpr *positions, TpTally tally, TpProfile *profile);
/* With compute shaders the output may be `old` itself: then only the texels concerned change. */
int tp_gpu_scatter(TpStorage *output, const TpScatter *scatter, TpProfile *profile);
/* Fails the output with an index error if the flag's first byte is set, and else makes it zero. */
int tp_gpu_guard(TpStorage *output, TpStorage *flag, const char *message);
bool tp_gpu_has_queued_guards(const TpGpu *gpu);
/* Whether any storage that is still alive has failed. */
bool tp_gpu_has_failures(const TpGpu *gpu);
/* Fails with the latest such error, unless it has been reported. Blocks. */
int tp_gpu_check_guards(TpGpu *gpu);

#endif
