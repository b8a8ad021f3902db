"""The statistics that are read off sorted values."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import Integers, array_of, axes_of
from .doubles import as_doubles
from .dtypes import astype
from .sorting import sorted_rows

__all__ = ["median", "percentile", "quantile"]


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


def _fractions(op: str, q: Tensor | NDArray[Any], whole: int) -> Any:
    """A column of doubles, since float32 cannot count a long axis."""
    if q.dtype.kind == "c":
        raise TypeError(f"{op}: q must be real, not {q.dtype}")
    if not isinstance(q, Tensor):
        return q.reshape(-1, 1).astype(np.float64) / whole
    column = as_doubles(q.reshape(-1, 1))
    return column if whole == 1 else column / whole


def _interpolate(
    op: str, x: Tensor, q: ArrayLike, whole: int, axis: Integers | None, keepdims: bool
) -> Tensor:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: not defined for {x.dtype}")
    given = array_of("quantile", q, x.device)
    fractions = _fractions(op, given, whole)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"{op}: q must be from 0 to {whole}, not {q!r}")
    rows, shape = _sorted_samples(op, x, axis, keepdims)
    count, length = rows.shape
    places = fractions * (length - 1)
    below = places.astype(np.int32)
    weights = places - below
    row_starts = _core.counter(count, x.device) * length
    low, high = (
        _for_arithmetic(_core.gather(rows, row_starts + columns))
        for columns in (below, below + (below < length - 1))
    )
    if whole == 1 and given.dtype.kind in "iu":
        # As in NumPy, these are the extremes themselves, with no infinity times zero.
        return _spread_nan(low, rows).reshape(given.shape + shape)
    # Measured from the nearer end, as in NumPy, so that the result stays between the two.
    from_high = weights >= 0.5
    steps = (weights - from_high).astype(low.dtype)
    between = _core.where(from_high, high, low) + (high - low) * steps
    return _spread_nan(between, rows).reshape(given.shape + shape)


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
