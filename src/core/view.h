/* Shapes and strides: the one way to find an element. */
#ifndef TP_CORE_VIEW_H
#define TP_CORE_VIEW_H

#include <stdbool.h>
#include <stdint.h>

#include "core/dtype.h"

enum { TP_MAX_RANK = 32 };
/* Shaders index with 32-bit signed integers. */
#define TP_MAX_ELEMENTS INT32_MAX
/* A value that is never stored may have this many, if its strides still fit. Reducing it queues a
 * few thousand kernels. */
#define TP_MAX_LAZY_ELEMENTS ((int64_t)1 << 42)

/* Element (c0, c1, ...) is number offset + c0 * strides[0] + c1 * strides[1] + ... of a flat
 * array. The stride of an axis of length 1 means nothing. */
typedef struct {
  int rank;
  int64_t offset;
  int32_t shape[TP_MAX_RANK];
  int32_t strides[TP_MAX_RANK];
} TpView;

/* A set of axes, one bit each. */
typedef uint32_t TpAxes;

static inline bool tp_axes_have(TpAxes axes, int axis) { return (axes >> axis & 1) != 0; }

/* A shape as Python prints it, for messages. */
typedef struct {
  char text[TP_MAX_RANK * 22 + 4];
} TpShapeText;

TpShapeText tp_view_text(const TpView *view);

/* A C-ordered view of this shape. Fails past the limits on rank and elements. */
int tp_view_init(TpView *view, const char *op, int rank, const int64_t *shape);
/* Like tp_view_init(), with the limits of a value that is never stored. */
int tp_view_init_lazy(TpView *view, const char *op, int rank, const int64_t *shape);
/* Like tp_view_pack(), with those limits. */
int tp_view_pack_lazy(TpView *view, const char *op);
/* Fails if there are too many elements to store. */
int tp_view_check_size(const TpView *view, const char *op);
/* The C-ordered view with the same shape. Fails past the limit on elements. */
int tp_view_pack(TpView *view, const char *op);
/* Like tp_view_pack(), for a shape that is known to be within the limits. */
TpView tp_view_dense(const TpView *like);
TpView tp_view_flat(int32_t count);

int64_t tp_view_size(const TpView *view);
int64_t tp_view_size_without_repeats(const TpView *view);
/* The size of a view that is known to be within TP_MAX_ELEMENTS. */
static inline int32_t tp_view_count(const TpView *view) { return (int32_t)tp_view_size(view); }
bool tp_view_same_shape(const TpView *a, const TpView *b);
bool tp_view_equal(const TpView *a, const TpView *b);
/* Whether the elements follow each other in C order, from any offset. */
bool tp_view_is_contiguous(const TpView *view);
/* Whether this is the whole of a flat array of `count` elements, in order. */
bool tp_view_is_whole(const TpView *view, int64_t count);
/* Whether some element is seen more than once. */
bool tp_view_repeats(const TpView *view);
/* False only if two views of one array, neither empty, share no element. */
bool tp_view_may_overlap(const TpView *a, const TpView *b);

/* Grows the shape of `result` to what it and `other` broadcast to. Leaves it C-ordered. The
 * limits are those of tp_view_init_lazy(). */
int tp_view_broadcast_shapes(TpView *result, const TpView *other, const char *op);
/* Repeats the view to the shape of `target`. False, with the view unchanged, if it does not fit. */
bool tp_view_broadcast(TpView *view, const TpView *target);
/* Axis i of the result is axis order[i]. */
void tp_view_permute(TpView *view, const int *order);
void tp_view_remove_axes(TpView *view, TpAxes axes);
/* Inserts an axis of length 1. The rank must be below the limit. */
void tp_view_insert_axis(TpView *view, int axis);
void tp_view_flip(TpView *view, int axis);
/* Drops axes of length 1 and joins adjacent axes that one stride can cover. */
void tp_view_merge(TpView *view);
/* The same elements in the shape of `target`. False, with the view unchanged, if that needs a copy.
 */
bool tp_view_reshape(TpView *view, const TpView *target);
/* Whether each row of the view is contiguous and 16-byte aligned. */
bool tp_rows_are_aligned(const TpView *view, TpDType dtype);

/* `outer` is a view of an array whose elements, in C order, are those of `inner`. Sets `result` to
 * the view that reaches them in one step. False if no strides can. */
bool tp_view_compose(const TpView *outer, const TpView *inner, TpView *result);

#endif
