"""Reductions that are composed from the engine's."""

import math
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import Integers, along, axes_of, axis_of, integer_of, is_scalar
from .dtypes import astype, finfo

__all__ = ["diff", "mean", "std", "var"]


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


def _variance(
    op: str,
    x: Tensor,
    axis: Integers | None,
    working: np.dtype[Any],
    correction: float,
    keepdims: bool,
) -> Tensor:
    axes = axes_of(op, axis, x.ndim)
    if x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and x.size:
        # Large integers, such as timestamps, would lose their differences in the cast.
        x = astype(x - _core.min(x, axes, keepdims=True), f"u{x.dtype.itemsize}")
    deviations = astype(x, working) - mean(x, axes, working, keepdims=True)
    total = _core.sum(_squared_magnitude(deviations), axes, keepdims=keepdims)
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


def _edge_of(x: Tensor, values: ArrayLike, axis: int) -> Tensor:
    """What `diff` adds to one end of the axis. A scalar is repeated across the other axes."""
    # As in NumPy, a Python integer widens small integers, whose differences then do not wrap.
    defers = is_scalar(values) and (x.dtype.kind in "fc" or x.dtype == _core.uint64)
    edge = asarray(values, result_type(x, values) if defers else None, device=x.device)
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
