#include "core/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/util.h"

static TpShapeText shape_text(int rank, const int64_t *shape) {
  TpShapeText result = {"("};
  size_t used = 1;
  for (int axis = 0; axis < rank; axis++)
    used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                             axis ? ", " : "", shape[axis]);
  snprintf(result.text + used, sizeof result.text - used, "%s", rank == 1 ? ",)" : ")");
  return result;
}

static void widen_shape(const TpView *view, int64_t *shape) {
  for (int axis = 0; axis < view->rank; axis++) shape[axis] = view->shape[axis];
}

TpShapeText tp_view_text(const TpView *view) {
  int64_t shape[TP_MAX_RANK];
  widen_shape(view, shape);
  return shape_text(view->rank, shape);
}

static int init(TpView *view, const char *op, int rank, const int64_t *shape, int64_t limit) {
  if (rank < 0 || rank > TP_MAX_RANK)
    return tp_fail(TP_ERROR_VALUE, "%s: %d axes are more than the limit of %d", op, rank,
                   TP_MAX_RANK);
  /* Empty axes count as 1, so that no stride or reduced shape of an empty tensor can overflow. */
  int64_t span = 1;
  for (int axis = rank; axis-- > 0;) {
    if (shape[axis] < 0)
      return tp_fail(TP_ERROR_VALUE, "%s: shape %s has a negative length", op,
                     shape_text(rank, shape).text);
    if (shape[axis] == 0) limit = TP_MAX_ELEMENTS;
    if (shape[axis] > TP_MAX_ELEMENTS || (shape[axis] > 1 && span > TP_MAX_ELEMENTS) ||
        tp_max(shape[axis], 1) * span > limit)
      return tp_fail(TP_ERROR_VALUE, "%s: shape %s is over the limit of %d elements", op,
                     shape_text(rank, shape).text, TP_MAX_ELEMENTS);
    view->shape[axis] = (int32_t)shape[axis];
    view->strides[axis] = (int32_t)tp_min(span, TP_MAX_ELEMENTS);
    span *= tp_max(shape[axis], 1);
  }
  view->rank = rank;
  view->offset = 0;
  return 0;
}

int tp_view_init(TpView *view, const char *op, int rank, const int64_t *shape) {
  return init(view, op, rank, shape, TP_MAX_ELEMENTS);
}

int tp_view_init_lazy(TpView *view, const char *op, int rank, const int64_t *shape) {
  return init(view, op, rank, shape, TP_MAX_LAZY_ELEMENTS);
}

int tp_view_check_size(const TpView *view, const char *op) {
  if (tp_view_size(view) <= TP_MAX_ELEMENTS) return 0;
  return tp_fail(TP_ERROR_VALUE,
                 "%s: shape %s is over the limit of %d elements; so large a result can only be "
                 "sliced, used elementwise, or reduced to a smaller one",
                 op, tp_view_text(view).text, TP_MAX_ELEMENTS);
}

int tp_view_pack(TpView *view, const char *op) {
  int64_t shape[TP_MAX_RANK];
  widen_shape(view, shape);
  return tp_view_init(view, op, view->rank, shape);
}

int tp_view_pack_lazy(TpView *view, const char *op) {
  int64_t shape[TP_MAX_RANK];
  widen_shape(view, shape);
  return tp_view_init_lazy(view, op, view->rank, shape);
}

TpView tp_view_dense(const TpView *like) {
  TpView view = *like;
  view.offset = 0;
  int64_t span = 1;
  for (int axis = view.rank - 1; axis >= 0; axis--) {
    view.strides[axis] = (int32_t)tp_min(span, TP_MAX_ELEMENTS);
    span *= tp_max(view.shape[axis], 1);
  }
  return view;
}

TpView tp_view_flat(int32_t count) { return (TpView){.rank = 1, .shape = {count}, .strides = {1}}; }

int64_t tp_view_size(const TpView *view) {
  int64_t size = 1;
  for (int axis = 0; axis < view->rank; axis++) size *= view->shape[axis];
  return size;
}

int64_t tp_view_size_without_repeats(const TpView *view) {
  int64_t size = 1;
  for (int axis = 0; axis < view->rank; axis++) size *= view->strides[axis] ? view->shape[axis] : 1;
  return size;
}

bool tp_view_same_shape(const TpView *a, const TpView *b) {
  return a->rank == b->rank && memcmp(a->shape, b->shape, sizeof(int32_t) * (size_t)a->rank) == 0;
}

bool tp_view_equal(const TpView *a, const TpView *b) {
  if (a->offset != b->offset || !tp_view_same_shape(a, b)) return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (a->shape[axis] != 1 && a->strides[axis] != b->strides[axis]) return false;
  return true;
}

/* The addresses from `first` to `first + reach`. */
typedef struct {
  int64_t first, reach;
} Span;

/* What the view covers, leaving out the axes that step by whole periods. */
static Span span_within(const TpView *view, int64_t period) {
  Span span = {view->offset, 0};
  for (int axis = 0; axis < view->rank; axis++) {
    int64_t reach = (int64_t)view->strides[axis] * (view->shape[axis] - 1);
    if (view->strides[axis] % period == 0) continue;
    span.first += tp_min(reach, 0);
    span.reach += tp_max(reach, -reach);
  }
  return span;
}

/* Whether the views lie in different parts of every period, as two columns of a matrix do. */
static bool are_apart(const TpView *a, const TpView *b, int64_t period) {
  if (period < 2) return false;
  Span of_a = span_within(a, period), of_b = span_within(b, period);
  int64_t distance = ((of_b.first - of_a.first) % period + period) % period;
  return distance > of_a.reach && distance + of_b.reach < period;
}

bool tp_view_may_overlap(const TpView *a, const TpView *b) {
  if (are_apart(a, b, TP_MAX_LAZY_ELEMENTS)) return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (are_apart(a, b, llabs(a->strides[axis]))) return false;
  for (int axis = 0; axis < b->rank; axis++)
    if (are_apart(a, b, llabs(b->strides[axis]))) return false;
  return true;
}

bool tp_view_is_contiguous(const TpView *view) {
  int64_t span = 1;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    if (view->shape[axis] != 1 && view->strides[axis] != span) return false;
    span *= view->shape[axis];
  }
  return true;
}

bool tp_view_is_whole(const TpView *view, int64_t count) {
  return view->offset == 0 && tp_view_size(view) == count && tp_view_is_contiguous(view);
}

bool tp_view_repeats(const TpView *view) {
  for (int axis = 0; axis < view->rank; axis++)
    if (view->shape[axis] > 1 && view->strides[axis] == 0) return true;
  return false;
}

static int32_t length_from_end(const TpView *view, int from_end) {
  return from_end <= view->rank ? view->shape[view->rank - from_end] : 1;
}

int tp_view_broadcast_shapes(TpView *result, const TpView *other, const char *op) {
  int rank = (int)tp_max(result->rank, other->rank);
  int64_t shape[TP_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    int32_t a = length_from_end(result, rank - axis);
    int32_t b = length_from_end(other, rank - axis);
    if (a != b && a != 1 && b != 1)
      return tp_fail(TP_ERROR_VALUE, "%s: shapes %s and %s do not broadcast", op,
                     tp_view_text(result).text, tp_view_text(other).text);
    shape[axis] = a == 1 ? b : a;
  }
  return tp_view_init_lazy(result, op, rank, shape);
}

bool tp_view_broadcast(TpView *view, const TpView *target) {
  int added = target->rank - view->rank;
  if (added < 0) return false;
  for (int axis = 0; axis < view->rank; axis++)
    if (view->shape[axis] != 1 && view->shape[axis] != target->shape[axis + added]) return false;
  for (int axis = target->rank - 1; axis >= 0; axis--) {
    bool kept = axis >= added && view->shape[axis - added] != 1;
    view->strides[axis] = kept ? view->strides[axis - added] : 0;
    view->shape[axis] = target->shape[axis];
  }
  view->rank = target->rank;
  return true;
}

void tp_view_permute(TpView *view, const int *order) {
  TpView source = *view;
  for (int axis = 0; axis < view->rank; axis++) {
    view->shape[axis] = source.shape[order[axis]];
    view->strides[axis] = source.strides[order[axis]];
  }
}

void tp_view_remove_axes(TpView *view, TpAxes axes) {
  int kept = 0;
  for (int axis = 0; axis < view->rank; axis++) {
    if (tp_axes_have(axes, axis)) continue;
    view->shape[kept] = view->shape[axis];
    view->strides[kept++] = view->strides[axis];
  }
  view->rank = kept;
}

void tp_view_insert_axis(TpView *view, int axis) {
  for (int moved = view->rank++; moved > axis; moved--) {
    view->shape[moved] = view->shape[moved - 1];
    view->strides[moved] = view->strides[moved - 1];
  }
  view->shape[axis] = 1;
  view->strides[axis] = 0;
}

void tp_view_flip(TpView *view, int axis) {
  if (view->shape[axis] < 2) return;
  view->offset += (int64_t)(view->shape[axis] - 1) * view->strides[axis];
  view->strides[axis] = -view->strides[axis];
}

void tp_view_merge(TpView *view) {
  int kept = 0;
  for (int axis = 0; axis < view->rank; axis++) {
    int32_t length = view->shape[axis];
    int32_t stride = view->strides[axis];
    if (length == 1) continue;
    if (kept && view->strides[kept - 1] == (int64_t)stride * length &&
        (int64_t)view->shape[kept - 1] * length <= TP_MAX_ELEMENTS)
      view->shape[kept - 1] *= length;
    else
      view->shape[kept++] = length;
    view->strides[kept - 1] = stride;
  }
  view->rank = kept;
}

bool tp_view_reshape(TpView *view, const TpView *target) {
  TpView dense = tp_view_dense(target);
  TpView result = dense;
  if (tp_view_size(view) > 0 && !tp_view_compose(&dense, view, &result)) return false;
  *view = result;
  return true;
}

static void unravel(const TpView *view, int64_t index, int64_t *coordinates) {
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    coordinates[axis] = index % view->shape[axis];
    index /= view->shape[axis];
  }
}

static bool set_stride(TpView *view, int axis, int64_t stride) {
  view->strides[axis] = (int32_t)stride;
  return view->strides[axis] == stride;
}

/* Each axis of `outer` is read as a step in the coordinates of `inner`. If no combination of steps
 * leaves the bounds of an axis, nothing ever carries, and the two views compose linearly. */
bool tp_view_compose(const TpView *outer, const TpView *inner, TpView *result) {
  /* Nearly every operand of an elementwise op is seen whole. */
  if (outer->offset == 0 && tp_view_same_shape(outer, inner) && tp_view_is_contiguous(outer)) {
    *result = *inner;
    return true;
  }
  TpView base = *inner;
  tp_view_merge(&base);
  if (base.rank <= 1) {
    int64_t stride = base.rank ? base.strides[0] : 0;
    *result = *outer;
    result->offset = base.offset + outer->offset * stride;
    for (int axis = 0; axis < outer->rank; axis++)
      if (!set_stride(result, axis, outer->shape[axis] > 1 ? outer->strides[axis] * stride : 0))
        return false;
    return true;
  }
  int64_t origin[TP_MAX_RANK], next[TP_MAX_RANK];
  int64_t lowest[TP_MAX_RANK], highest[TP_MAX_RANK];
  unravel(&base, outer->offset, origin);
  *result = *outer;
  result->offset = base.offset;
  for (int k = 0; k < base.rank; k++) {
    lowest[k] = highest[k] = origin[k];
    result->offset += origin[k] * base.strides[k];
  }
  for (int axis = 0; axis < outer->rank; axis++) {
    int64_t stride = 0;
    if (outer->shape[axis] > 1) {
      unravel(&base, outer->offset + outer->strides[axis], next);
      for (int k = 0; k < base.rank; k++) {
        int64_t step = next[k] - origin[k];
        *(step < 0 ? &lowest[k] : &highest[k]) += step * (outer->shape[axis] - 1);
        if (lowest[k] < 0 || highest[k] >= base.shape[k]) return false;
        stride += step * base.strides[k];
      }
    }
    if (!set_stride(result, axis, stride)) return false;
  }
  return true;
}

bool tp_rows_are_aligned(const TpView *view, TpDType dtype) {
  int last = view->rank - 1, lanes = TP_MAX_ITEM_BYTES / tp_dtype_size(dtype);
  bool aligned = view->offset % lanes == 0 && (view->strides[last] == 1 || view->shape[last] == 1);
  for (int axis = 0; axis < last; axis++)
    aligned = aligned && (view->shape[axis] == 1 || view->strides[axis] % lanes == 0);
  return aligned;
}
