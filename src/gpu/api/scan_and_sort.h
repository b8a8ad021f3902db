/* The scan, sort and search families. Like the kernels in gpu.h, each queues its work. */
#ifndef TP_GPU_API_SCAN_AND_SORT_H
#define TP_GPU_API_SCAN_AND_SORT_H

#include "gpu/api/device.h"

typedef struct {
  TpOp combine;
  /* The expression's elements are (outer, length, inner); the middle axis is scanned. */
  int32_t outer, length, inner;
} TpScan;

typedef struct {
  TpDType dtype;
  int32_t rows, length; /* of at least two elements */
  bool descending;
  bool gives_positions; /* in the whole input, as int32, rather than the elements themselves */
} TpSort;

typedef struct {
  int32_t length;    /* of the sorted elements */
  bool after_equals; /* a value's place is after the elements that equal it */
} TpSearch;

/* The dtype has four bytes or more. Needs one source more than its expression. */
int tp_gpu_scan(TpStorage *output, const TpExpr *expr, const TpScan *scan, TpProfile *profile);
/* Sorts each row, stably. */
int tp_gpu_sort(TpStorage *output, TpStorage *input, const TpSort *sort, TpProfile *profile);
/* The place of each value in `sorted`, as int32. Needs one source more than its expression. */
int tp_gpu_search(TpStorage *output, TpStorage *sorted, const TpExpr *values,
                  const TpSearch *search, TpProfile *profile);
/* The positions of the flags that are set, from their running count. All are int32. */
int tp_gpu_compact(TpStorage *output, TpStorage *counts, TpProfile *profile);

#endif
