"""Reductions that are composed from the engine's."""

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import Integers, along, axes_of, axis_of, check_size, integer_of, operands_of
from .arithmetic import distance
from .dtypes import astype, finfo
from .manipulation import atleast_2d, expand_dims

__all__ = [
    "average",
    "cov",
    "diff",
    "mean",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nansum",
    "nanvar",
    "ptp",
    "std",
    "var",
]


def mean(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """The average of the elements. For bool and integers it is the default float."""
    x = asarray(x)
    result = result_type(x, 1.0) if dtype is None else result_type(dtype)
    # A float16 total would overflow long before the mean does.
    total = _core.sum(
        x, axis, _core.float32 if result == _core.float16 else result, keepdims=keepdims
    )
    count = x.size // max(total.size, 1)
    if result.kind in "iu":
        # Rounded toward zero, as NumPy's cast does, without passing through a float.
        return _core.sign(total) * (abs(total) // count)
    return astype(total / count, result, copy=False)


def _correction_of(op: str, correction: float, ddof: float) -> float:
    if correction and ddof:
        raise ValueError(f"{op}: correction and ddof mean the same; give one of them")
    return float(correction or ddof)


def _squared_magnitude(x: Tensor) -> Tensor:
    if x.dtype.kind == "c":
        return _core.square(_core.real(x)) + _core.square(_core.imag(x))
    return _core.square(x)


def _spread_dtypes(
    op: str, x: Tensor, dtype: DTypeLike | None
) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The dtype in which to find a variance, and the real one in which to give it."""
    wanted = result_type(x, 1.0) if dtype is None else result_type(dtype)
    if wanted.kind not in "fc":
        raise TypeError(f"{op}: dtype must be a float dtype, not {wanted}")
    working = result_type(wanted, _core.complex64 if x.dtype.kind == "c" else _core.float32)
    return working, finfo(wanted).dtype


def _deviations(x: Tensor, axes: tuple[int, ...], working: np.dtype[Any]) -> Tensor:
    if x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and x.size:
        # Large integers, such as timestamps, would lose their differences in the cast.
        x = distance(x, _core.min(x, axes, keepdims=True))
    return astype(x, working) - mean(x, axes, working, keepdims=True)


def _variance(
    op: str,
    x: Tensor,
    axis: Integers | None,
    working: np.dtype[Any],
    correction: float,
    keepdims: bool,
) -> Tensor:
    axes = axes_of(op, axis, x.ndim)
    total = _core.sum(_squared_magnitude(_deviations(x, axes, working)), axes, keepdims=keepdims)
    return total / max(math.prod(x.shape[i] for i in axes) - correction, 0)


def var(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The squared distances from the mean, summed and divided by their count less `correction`."""
    x = asarray(x)
    working, result = _spread_dtypes("var", x, dtype)
    variance = _variance("var", x, axis, working, _correction_of("var", correction, ddof), keepdims)
    return astype(variance, result, copy=False)


def std(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The standard deviation: the square root of `var`."""
    x = asarray(x)
    working, result = _spread_dtypes("std", x, dtype)
    variance = _variance("std", x, axis, working, _correction_of("std", correction, ddof), keepdims)
    return astype(_core.sqrt(variance), result, copy=False)


def ptp(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The largest element less the smallest."""
    x = asarray(x)
    return _core.max(x, axis, keepdims=keepdims) - _core.min(x, axis, keepdims=keepdims)


def average(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    weights: ArrayLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """The weighted mean. The weights have the shape of x, or that of its axes `axis`."""
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    x, weights = operands_of(x, weights)
    axes = axes_of("average", axis, x.ndim)
    if weights.shape != x.shape:
        if weights.shape != tuple(x.shape[i] for i in axes):
            raise ValueError(
                f"average: weights of shape {weights.shape} do not fit axes {axes} of {x.shape}"
            )
        in_order = _core.permute_dims(weights, [axes.index(i) for i in sorted(axes)])
        weights = expand_dims(in_order, [i for i in range(x.ndim) if i not in axes])
    is_inexact = x.dtype.kind in "fc" or weights.dtype.kind in "fc"
    result = result_type(x, weights) if is_inexact else result_type(float)
    weights = astype(weights, result_type(result, _core.float32))
    total = _core.sum(x * weights, axes, keepdims=keepdims)
    return astype(total / _core.sum(weights, axes, keepdims=keepdims), result, copy=False)


def cov(
    x: ArrayLike,
    /,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Tensor:
    """The covariance matrix of the variables of x and y: their rows, or else their columns."""
    shapes = [_core.shape_of("cov", table) for table in (x, y) if table is not None]
    variables = sum(shape[0 if rowvar else 1] if len(shape) == 2 else 1 for shape in shapes)
    check_size("cov", variables**2)
    tables = operands_of(x) if y is None else operands_of(x, y)
    for table in tables:
        if table.ndim > 2:
            raise ValueError(f"cov: takes vectors or matrices, not shape {table.shape}")
    rows = _core.concat([atleast_2d(table if rowvar else table.T) for table in tables])
    deviations = _deviations(rows, (1,), result_type(result_type(rows, 1.0), _core.float32))
    freedom = max(rows.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    matrix = deviations @ _core.conj(deviations).T / freedom
    return matrix[0, 0] if matrix.size == 1 else matrix


def nansum(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """The sum of the elements that are not NaN."""
    x = asarray(x)
    return _core.sum(_core.where(_core.isnan(x), False, x), axis, dtype, keepdims=keepdims)


def _count_numbers(x: Tensor, axis: Integers | None, keepdims: bool) -> Tensor:
    return _core.sum(~_core.isnan(x), axis, _core.int32, keepdims=keepdims)


def nanmean(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """The average of the elements that are not NaN, or NaN if there are none."""
    x = asarray(x)
    if x.dtype.kind not in "fc":
        return mean(x, axis, dtype, keepdims=keepdims)
    result = x.dtype if dtype is None else result_type(dtype)
    if result.kind not in "fc":
        raise TypeError(f"nanmean: dtype must be a float dtype, not {result}")
    total = nansum(x, axis, result_type(result, _core.float32), keepdims=keepdims)
    return astype(total / _count_numbers(x, axis, keepdims), result, copy=False)


def _nan_extreme(
    reduce: Callable[..., Tensor], filler: float, x: Tensor, axis: Integers | None, keepdims: bool
) -> Tensor:
    if x.dtype.kind != "f":
        return reduce(x, axis, keepdims=keepdims)
    missing = _core.isnan(x)
    extreme = reduce(_core.where(missing, filler, x), axis, keepdims=keepdims)
    return _core.where(_core.all(missing, axis, keepdims=keepdims), math.nan, extreme)


def nanmin(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The smallest element that is not NaN, or NaN if there is none."""
    return _nan_extreme(_core.min, math.inf, asarray(x), axis, keepdims)


def nanmax(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The largest element that is not NaN, or NaN if there is none."""
    return _nan_extreme(_core.max, -math.inf, asarray(x), axis, keepdims)


def _nan_variance(
    op: str,
    x: Tensor,
    axis: Integers | None,
    working: np.dtype[Any],
    correction: float,
    keepdims: bool,
) -> Tensor:
    if x.dtype.kind not in "fc":
        return _variance(op, x, axis, working, correction, keepdims)
    axes = axes_of(op, axis, x.ndim)
    deviations = astype(x, working) - nanmean(x, axes, working, keepdims=True)
    squares = _core.where(_core.isnan(x), 0, _squared_magnitude(deviations))
    total = _core.sum(squares, axes, keepdims=keepdims)
    freedom = astype(_count_numbers(x, axes, keepdims), total.dtype) - correction
    return _core.where(freedom > 0, total / freedom, math.nan)


def nanvar(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """As `var`, of the elements that are not NaN."""
    x = asarray(x)
    working, result = _spread_dtypes("nanvar", x, dtype)
    correction = _correction_of("nanvar", correction, ddof)
    variance = _nan_variance("nanvar", x, axis, working, correction, keepdims)
    return astype(variance, result, copy=False)


def nanstd(
    x: ArrayLike,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """As `std`, of the elements that are not NaN."""
    x = asarray(x)
    working, result = _spread_dtypes("nanstd", x, dtype)
    correction = _correction_of("nanstd", correction, ddof)
    variance = _nan_variance("nanstd", x, axis, working, correction, keepdims)
    return astype(_core.sqrt(variance), result, copy=False)


def _edge_of(x: Tensor, values: ArrayLike, axis: int) -> Tensor:
    """What `diff` adds to one end of the axis. A scalar is repeated across the other axes."""
    _, edge = operands_of(x, values)
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return edge if edge.ndim else _core.broadcast_to(edge, shape)


def diff(
    x: ArrayLike,
    /,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken `n` times."""
    if prepend is not None or append is not None:
        _core.check_join("diff", [piece for piece in (prepend, x, append) if piece is not None])
    x = asarray(x)
    n, axis = integer_of("diff", "n", n), axis_of("diff", axis, x.ndim)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, but is {n}")
    if n > 0 and (prepend is not None or append is not None):
        pieces = [_edge_of(x, piece, axis) for piece in (prepend, x, append) if piece is not None]
        x = _core.concat(pieces, axis)
    difference = _core.not_equal if x.dtype == _core.bool else _core.subtract
    for _ in range(min(n, x.shape[axis])):
        x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x
