/* Softmax and layer norm of float32 rows, each read once and written once. */
#ifndef TP_GPU_API_NORMALISE_H
#define TP_GPU_API_NORMALISE_H

#include "gpu/api/device.h"

typedef enum {
  TP_ROW_SOFTMAX,
  TP_ROW_LOG_SOFTMAX,
  TP_ROW_ATTENTION, /* softmax, but zeros for a row that is all -inf */
  TP_ROW_LAYER_NORM,
  TP_ROW_OP_COUNT,
} TpRowOp;

extern const char *const tp_row_op_names[TP_ROW_OP_COUNT];

typedef struct {
  TpRowOp op;
  int32_t rows, length;
  /* For a layer norm. The storages are both NULL, or each one row, and then take two sources. */
  float epsilon;
  TpStorage *scale, *bias;
} TpNormalise;

/* Whether the kernel suits this device and rows of this length. Reductions can do the rest. */
bool tp_gpu_normalises(const TpGpu *gpu, int32_t length);
int tp_gpu_normalise(TpStorage *output, const TpExpr *expr, const TpNormalise *normalise,
                     TpProfile *profile);

#endif
