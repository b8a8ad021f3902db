"""Running sums, products and extremes."""

import math
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import axis_of, device_of
from .dtypes import astype
from .reductions import dtype_beside
from .results import store

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


def _keep_zeros(op: str, products: Tensor, factors: Tensor, axis: int) -> Tensor:
    """A product that has reached zero stays there while the factors are finite.

    The scan multiplies stretches of the axis on their own, and a later one may have overflowed.
    """
    marks = _core.where(_core.isfinite(factors), astype(products == 0, _core.float32), math.nan)
    has_settled = _core.scan(op, marks, axis, False) > 0
    return _core.where(has_settled & _core.isnan(products), 0, products)


def _widened(x: Tensor) -> Tensor:
    """Float16 would run out of digits, and a narrow integer wraps to the same value afterwards."""
    if x.dtype.itemsize >= 4:
        return x
    return astype(x, _core.float32 if x.dtype.kind == "f" else _core.int32)


def running_extremes(op: str, x: Tensor, axis: int, largest: bool) -> Tensor:
    """NaN wins, from where it is onward."""
    return astype(_core.scan_extremes(op, _widened(x), axis, largest), x.dtype, copy=False)


def scan_along(op: str, x: Tensor, axis: int, multiplies: bool) -> Tensor:
    """Running sums or products in the dtype of x."""
    running = _core.scan(op, _widened(x), axis, multiplies)
    if multiplies and x.dtype.kind in "fc":
        running = _keep_zeros(op, running, x, axis)
    return astype(running, x.dtype, copy=False)


def _accumulate(
    op: str, a: ArrayLike, axis: Any, dtype: Any, out: Any, include_initial: bool = False
) -> Tensor:
    x, multiplies = asarray(a, device=device_of(a, out)), op.endswith("prod")
    if axis is None and x.ndim > 1 and op.startswith("cumulative"):
        raise ValueError(f"{op}: needs an axis for shape {x.shape}")
    x = _core.reshape(x, -1) if axis is None or x.ndim == 0 else x
    axis = axis_of(op, 0 if axis is None else axis, x.ndim)
    dtype = dtype_beside(x, out) if dtype is None else dtype
    if dtype is None:
        dtype = {"b": _core.int64, "i": _core.int64, "u": _core.uint64}.get(x.dtype.kind, x.dtype)
    running = scan_along(op, astype(x, result_type(dtype), copy=False), axis, multiplies)
    if include_initial:
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        initial = _core.full(shape, multiplies, running.dtype, device=x.device)
        running = _core.concat([initial, running], axis)
    return store(op, running, out, casting="unsafe")  # type: ignore[no-any-return]


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Tensor:
    """Running sums along an axis, after a 0 with `include_initial`. Integers add in 64 bits."""
    return _accumulate("cumulative_sum", x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Tensor:
    """Running products along an axis, after a 1 with `include_initial`."""
    return _accumulate("cumulative_prod", x, axis, dtype, out, include_initial)


def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Tensor:
    """Running sums along an axis, or over the flattened tensor."""
    return _accumulate("cumsum", a, axis, dtype, out)


def cumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Tensor:
    """Running products along an axis, or over the flattened tensor."""
    return _accumulate("cumprod", a, axis, dtype, out)
