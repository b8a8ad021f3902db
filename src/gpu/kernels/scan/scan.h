/* The scan family, for other kernels to use. For the GL thread. */
#ifndef TP_GPU_KERNELS_SCAN_SCAN_H
#define TP_GPU_KERNELS_SCAN_SCAN_H

#include "gpu/kernels/job.h"

int tp_scan_run(TpStorage *output, const TpExpr *expr, const TpScan *scan);

#endif
