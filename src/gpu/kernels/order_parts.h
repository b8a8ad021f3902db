/* What the scan, sort and search kernels use of each other. For the GL thread. */
#ifndef TP_GPU_KERNELS_ORDER_PARTS_H
#define TP_GPU_KERNELS_ORDER_PARTS_H

#include "gpu/kernels/kernels.h"
#include "gpu/kernels/order.h"

int tp_scan_run(TpStorage *output, const TpExpr *expr, const TpScan *scan);

/* Makes `elements` the first source, and adds keys.glsl for them. */
void tp_launch_keys(TpLaunch *launch, TpStorage *elements, TpDType dtype, bool descending);

#endif
