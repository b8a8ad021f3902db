/* The kernel families. The threading rules of device.h apply. Each function copies its arguments
 * and retains the storages in them.
 *
 * A source is a storage that a shader reads; a kernel may have `max_sources` of them. */
#ifndef TP_GPU_API_KERNELS_H
#define TP_GPU_API_KERNELS_H

#include "gpu/api/storage.h"

/* Map */

int tp_gpu_map(TpStorage *output, const TpExpr *expr, TpProfile *profile);
/* Stores an expression that has a target in `target`, in place. Its flat input must read `target`.
 */
int tp_gpu_write(TpStorage *target, const TpExpr *expr, TpProfile *profile);

/* Reduce */

typedef struct {
  TpReduction reduction;
  /* The expression's elements are (outer, length, inner); the middle axis is reduced. */
  int32_t outer, length, inner;
} TpReduce;

/* Whether so small a reduction is quickest with an `inner` of 1, however its input is laid out. */
bool tp_gpu_reduces_as_rows(const TpGpu *gpu, int64_t results, int64_t length);
/* An argmin or argmax needs one source more than its expression. */
int tp_gpu_reduce(TpStorage *output, const TpExpr *expr, const TpReduce *reduce,
                  TpProfile *profile);

/* Matmul and convolution */

/* A strided view of a storage. */
typedef struct {
  TpStorage *storage;
  TpView view;
} TpOperand;

/* Each pair is (rows, columns). Tap k of output i reads input i * stride + k * dilation - before,
 * or zero outside the image. */
typedef struct {
  int32_t window[2], stride[2], dilation[2], before[2], output[2];
} TpWindows;

/* (batch..., m, k) @ (batch..., k, n), with equal batch shapes and no empty axis.
 *
 * With a window that is not zero it is a convolution. A is (groups, images, height, width,
 * channels), and each window of it is one row; B is (groups, taps * channels, n); the result is
 * (images, output rows, output columns, groups, n). */
typedef struct {
  TpDType dtype;
  TpOperand a, b;
  TpWindows windows;
} TpMatmul;

/* `epilogue` reads the product through TP_INPUT_PRODUCT, and must leave two sources for the
 * operands. */
int tp_gpu_matmul(TpStorage *output, const TpExpr *epilogue, const TpMatmul *matmul,
                  TpProfile *profile);

/* Concat */

/* One input of a concat, seen as rows of `length` elements. */
typedef struct {
  TpStorage *storage;
  int32_t length, offset, row_stride, column_stride;
} TpPiece;

/* Joins the pieces, none of them empty, side by side. */
int tp_gpu_concat(TpStorage *output, TpDType dtype, int32_t rows, const TpPiece *pieces, int count,
                  TpProfile *profile);

/* Scan, sort and search */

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
  TpDType dtype; /* real, and of four or eight bytes */
  int32_t rows, length;
  bool descending;
  TpStorage *elements;
  TpStorage *ranks; /* int32, (rank_count, rows): places in the sorted rows */
  int32_t rank_count;
  /* With 0, the output is the element of each rank. Otherwise there is one rank, and the output has
   * the int32 positions of each row's elements that sort before that one, then of those that equal
   * it, then of the rest, each in their order; and of those, the first `kept`. */
  int32_t kept;
} TpSelect;

typedef struct {
  int32_t length;    /* of the sorted elements */
  bool after_equals; /* a value's place is after the elements that equal it */
} TpSearch;

/* The dtype has four bytes or more. Needs one source more than its expression. */
int tp_gpu_scan(TpStorage *output, const TpExpr *expr, const TpScan *scan, TpProfile *profile);
/* Sorts each row, stably. */
int tp_gpu_sort(TpStorage *output, TpStorage *input, const TpSort *sort, TpProfile *profile);
/* Whether the kernel suits this device, and so many elements in rows of this length. A sort can do
 * the rest. */
bool tp_gpu_selects(const TpGpu *gpu, int32_t count, int32_t length);
int tp_gpu_select(TpStorage *output, const TpSelect *select, TpProfile *profile);
/* The place of each value in `sorted`, as int32. Needs one source more than its expression. */
int tp_gpu_search(TpStorage *output, TpStorage *sorted, const TpExpr *values,
                  const TpSearch *search, TpProfile *profile);

enum { TP_PACKED_FLAGS = 16 };

/* An int32 word for every TP_PACKED_FLAGS bools: their bits, and above those the count of ones. */
int tp_gpu_pack_flags(TpStorage *output, const TpExpr *flags, TpProfile *profile);
/* The int32 positions of the flags that are set, from those words and the running total of their
 * counts. */
int tp_gpu_compact(TpStorage *output, TpStorage *words, TpStorage *totals, TpProfile *profile);

/* Scatter */

typedef enum {
  TP_TALLY_ADD,     /* without values, it counts */
  TP_TALLY_MAXIMUM, /* without values, the ordinal, from 1, of the last position */
  TP_TALLY_OR,
  TP_TALLY_XOR,
  TP_TALLY_KIND_COUNT,
} TpTallyKind;

/* Each slot combines the values at the positions that name it. With none it is zero, or -0.0. */
typedef struct {
  TpTallyKind kind;
  /* Of the slots and the values: uint32 or uint64 or, to add, float32 or float64. Without values it
   * is int32. */
  TpDType dtype;
  TpStorage *values;  /* or NULL */
  bool has_one_value; /* for all positions */
} TpTally;

typedef struct {
  TpDType dtype;
  int32_t count; /* of the positions, which ascend, and of the values */
  TpStorage *old, *positions, *values;
} TpScatter;

/* Positions that are out of range are ignored. Needs compute shaders, and a source more than the
 * expression for the slots, and one for the values. */
int tp_gpu_tally(TpStorage *output, const TpExpr *positions, const TpTally *tally,
                 TpProfile *profile);
/* With compute shaders the output may be `old` itself: then only the texels concerned change. */
int tp_gpu_scatter(TpStorage *output, const TpScatter *scatter, TpProfile *profile);

/* Softmax and layer norm of float32 rows, each read once and written once */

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

/* Attention in float32 */

typedef struct {
  /* The queries, keys and values: (batch..., rows, length), with one batch shape of at least one
   * axis, and rows that are 16-byte aligned. */
  TpOperand operands[3];
  float scale;
  int32_t last_seen;  /* query i sees the keys up to i plus this */
  bool mask_has_rows; /* its elements are (batch..., queries, keys), and not (batch..., keys) */
} TpAttend;

/* Whether the kernel suits this device, and an operand with so many rows of this length. */
bool tp_gpu_attends(const TpGpu *gpu, int32_t rows, int32_t length);
/* `mask` is NULL, bools or floats to add, and must leave three sources. The output has the queries
 * before the batch's last axis, which is how the heads are then joined. */
int tp_gpu_attend(TpStorage *output, const TpExpr *mask, const TpAttend *attend,
                  TpProfile *profile);

/* Factorisations of matrices that one workgroup can take */

/* What each makes of A and B. Some add a column of notes to A. */
typedef enum {
  /* L and U of a tall or square A, with partial pivoting. A row's note is its first place, counted
   * from 1, and negated if a swap made it the pivot. With a B, the result is instead the
   * solution of A X = B, and the pivots. */
  TP_METHOD_LU,
  /* U of U^H U = A, from the upper triangle, with a zero on the diagonal if A is not positive
   * definite. B becomes the solution of U^H X = B. */
  TP_METHOD_CHOLESKY,
  TP_METHOD_LOWER, /* B is solved for, with what is below A's diagonal and ones on it */
  TP_METHOD_UPPER, /* the same, with A's upper triangle */
  TP_METHOD_QR,    /* R and the reflectors, whose scales are the notes. B becomes Q B */
  TP_METHOD_EIGH,  /* from the lower triangle, the eigenvectors; the notes are the eigenvalues */
  TP_METHOD_SVD,   /* the right singular vectors of a square A; the notes are the values */
  TP_METHOD_COUNT,
} TpMethod;

extern const char *const tp_method_names[TP_METHOD_COUNT];

static inline bool tp_method_makes_notes(TpMethod method) {
  return method == TP_METHOD_LU || method >= TP_METHOD_QR;
}

/* Whether the result has what becomes of A. Of a system that is solved, nothing needs that. */
static inline bool tp_method_gives_a(TpMethod method, int64_t b_columns) {
  if (method == TP_METHOD_LU) return b_columns == 0;
  return method != TP_METHOD_LOWER && method != TP_METHOD_UPPER;
}

/* Whether B is followed by a column of U's diagonal, where a zero shows that A is singular. */
static inline bool tp_method_gives_pivots(TpMethod method, int64_t b_columns) {
  return method == TP_METHOD_LU && b_columns > 0;
}

/* Both operands are (matrices, rows, columns). B may have no columns, but needs a storage. */
typedef struct {
  TpMethod method;
  TpDType dtype;
  TpOperand a, b;
} TpFactorise;

/* The rows of the tallest panel of 32 columns whose LU or QR a workgroup does in its registers. */
int32_t tp_gpu_panel_rows(const TpGpu *gpu, TpDType dtype);
/* Each row of the output is one of A with its note and then one of B with its pivot, as far as the
 * method gives those, each padded with zeros to whole texels. Needs compute shaders. */
int tp_gpu_factorise(TpStorage *output, const TpFactorise *factorise, TpProfile *profile);

/* Discrete Fourier transforms */

/* A transform of the middle axis, from (outer, source_length, inner) to (outer, kept, inner). */
typedef struct {
  int32_t outer, inner;
  int32_t source_length; /* cut, or padded with zeros, to `length` */
  int32_t length;
  int32_t kept; /* how many frequencies to keep, from the first */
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
