"""Sorting, and the statistics that are read off sorted values."""

import math
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import Integers, axes_of, axis_of, integer_of
from .dtypes import astype
from .manipulation import moveaxis

__all__ = ["argsort", "median", "percentile", "quantile", "sort", "top_k"]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


class TopKResult(NamedTuple):
    values: Tensor
    indices: Tensor


def _sort_rows_on_host(x: NDArray[Any], descending: bool, gives_positions: bool) -> NDArray[Any]:
    keys = x if not descending else -x if x.dtype.kind in "fc" else ~x
    row_starts = np.arange(0, x.size, x.shape[-1]).reshape(*x.shape[:-1], 1)
    positions = np.argsort(keys, kind="stable") + row_starts
    return positions if gives_positions else x.ravel()[positions]


_core.host_functions["sort_rows"] = _sort_rows_on_host


def _is_sorted_already(x: Tensor) -> bool:
    return x.size == 0 or x.shape[-1] == 1


def sorted_rows(op: str, x: Tensor, *, descending: bool = False) -> Tensor:
    """A copy with the last axis in order."""
    return x.copy() if _is_sorted_already(x) else _core.sort(op, x, descending, False)


def sorting_positions(op: str, x: Tensor, *, descending: bool = False) -> Tensor:
    """Where in x the elements of `sorted_rows` are, as int32 and counted in C order."""
    if _is_sorted_already(x):
        return _core.counter(x.size, x.device).reshape(x.shape)
    positions: Tensor = _core.sort(op, x, descending, True)
    return positions


def _columns_of(positions: Tensor, length: int) -> Tensor:
    """From positions in rows of this length to indices along the row."""
    if positions.ndim > 1:
        rows = _core.counter(math.prod(positions.shape[:-1]), positions.device)
        positions = positions - rows.reshape(*positions.shape[:-1], 1) * length
    return astype(positions, _core.int64)


def _axis_last(op: str, x: ArrayLike, axis: SupportsIndex | None) -> tuple[Tensor, int]:
    """A view whose last axis is the one to sort, and where that axis belongs."""
    x = asarray(x)
    if axis is None:
        return x.reshape(-1), 0
    axis = axis_of(op, axis, x.ndim)
    return moveaxis(x, axis, -1), axis


def _axis_back(rows: Tensor, axis: int) -> Tensor:
    return rows if axis == rows.ndim - 1 else moveaxis(rows, -1, axis).copy()


def _check_kind(op: str, kind: str | None) -> None:
    if kind not in _KINDS:
        raise ValueError(f"{op}: kind must be one of {_KINDS}, not {kind!r}")


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """A sorted copy. Every kind is stable, and NaNs come last in either direction."""
    _check_kind("sort", kind)
    rows, axis = _axis_last("sort", x, axis)
    return _axis_back(sorted_rows("sort", rows, descending=descending), axis)


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """The indices that sort an axis. Equal elements keep their order, in either direction."""
    _check_kind("argsort", kind)
    x = asarray(x)
    rows, axis = _axis_last("argsort", x.reshape(1) if x.ndim == 0 else x, axis)
    positions = sorting_positions("argsort", rows, descending=descending)
    return _axis_back(_columns_of(positions, rows.shape[-1]), axis)


def top_k(
    x: ArrayLike, k: SupportsIndex, /, axis: SupportsIndex | None = -1, *, largest: bool = True
) -> TopKResult:
    """The k largest or smallest elements along an axis, in order, and their indices.

    Among equals the lowest index comes first. NaNs are chosen last.
    """
    rows, axis = _axis_last("top_k", x, axis)
    k, length = integer_of("top_k", "k", k), rows.shape[-1]
    if not 0 <= k <= length:
        raise ValueError(f"top_k: k must be from 0 to the axis's length, {length}, not {k}")
    positions = sorting_positions("top_k", rows, descending=largest)[..., :k]
    values, indices = _core.gather(rows, positions), _columns_of(positions, length)
    return TopKResult(_axis_back(values, axis), _axis_back(indices, axis))


def _sorted_samples(
    op: str, x: Tensor, axis: Integers | None, keepdims: bool
) -> tuple[Tensor, tuple[int, ...]]:
    """A sorted row for each element of a reduction, and that reduction's shape."""
    axes = axes_of(op, axis, x.ndim)
    kept = [other for other in range(x.ndim) if other not in axes]
    shape = tuple(
        1 if i in axes else length for i, length in enumerate(x.shape) if keepdims or i in kept
    )
    count, length = math.prod(shape), math.prod(x.shape[i] for i in axes)
    if length == 0:
        return _core.full((count, 1), math.nan, result_type(x, 1.0), device=x.device), shape
    return sorted_rows(op, _core.permute_dims(x, [*kept, *axes]).reshape(count, length)), shape


def _for_arithmetic(values: Tensor) -> Tensor:
    """In the float dtype of a statistic, except that float16 would overflow on the way."""
    dtype = result_type(values, 1.0)
    return astype(values, _core.float32 if dtype == _core.float16 else dtype, copy=False)


def _spread_nan(statistic: Tensor, rows: Tensor) -> Tensor:
    """The statistic in its final dtype, or NaN for the rows that hold one."""
    if rows.dtype.kind not in "fc":
        return astype(statistic, result_type(rows, 1.0))
    last = rows[:, -1]
    return _core.where(_core.isnan(last), last, astype(statistic, rows.dtype, copy=False))


def median(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The middle value, or the mean of the middle two. NaN wins."""
    rows, shape = _sorted_samples("median", asarray(x), axis, keepdims)
    half, is_odd = divmod(rows.shape[1], 2)
    middle = _for_arithmetic(rows[:, half])
    if not is_odd:
        middle = (_for_arithmetic(rows[:, half - 1]) + middle) / 2
    return _spread_nan(middle, rows).reshape(shape)


def _interpolate(
    op: str, x: Tensor, q: ArrayLike, whole: int, axis: Integers | None, keepdims: bool
) -> Tensor:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: not defined for {x.dtype}")
    # The places are worked out on the host, since float32 cannot count a long axis.
    fractions = np.asarray(q, np.float64) / whole
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"{op}: q must be from 0 to {whole}, not {q!r}")
    rows, shape = _sorted_samples(op, x, axis, keepdims)
    count, length = rows.shape
    weights, below = np.modf(fractions.reshape(-1, 1) * (length - 1))
    row_starts = _core.counter(count, x.device) * length
    low, high = (
        _for_arithmetic(_core.gather(rows, row_starts + columns.astype(np.int32)))
        for columns in (below, np.minimum(below + 1, length - 1))
    )
    if whole == 1 and np.asarray(q).dtype.kind in "iu":
        # As in NumPy, these are the extremes themselves, with no infinity times zero.
        return _spread_nan(low, rows).reshape(fractions.shape + shape)
    # Measured from the nearer end, as in NumPy, so that the result stays between the two.
    from_high = weights >= 0.5
    steps = (weights - from_high).astype(low.dtype)
    between = _core.where(from_high, high, low) + (high - low) * steps
    return _spread_nan(between, rows).reshape(fractions.shape + shape)


def quantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Integers | None = None,
    *,
    method: Literal["linear"] = "linear",
    keepdims: bool = False,
) -> Tensor:
    """The values at fractions q of the way through the sorted elements, interpolated linearly.

    The axes of q come first in the result. NaN wins.
    """
    if method != "linear":
        # This is the error by which `np.quantile` knows to fall back.
        raise TypeError(f"quantile: the only method is 'linear', not {method!r}")
    return _interpolate("quantile", asarray(x), q, 1, axis, keepdims)


def percentile(
    x: ArrayLike, /, q: ArrayLike, axis: Integers | None = None, *, keepdims: bool = False
) -> Tensor:
    """`quantile`, with q from 0 to 100."""
    return _interpolate("percentile", asarray(x), q, 100, axis, keepdims)
