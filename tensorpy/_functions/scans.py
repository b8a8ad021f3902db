"""Running sums and products."""

import math
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import axis_of
from .dtypes import astype

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


def _keep_zeros(op: str, products: Tensor, factors: Tensor, axis: int) -> Tensor:
    """A product that has reached zero stays there while the factors are finite.

    The scan multiplies stretches of the axis on their own, and a later one may have overflowed.
    """
    marks = _core.where(_core.isfinite(factors), astype(products == 0, _core.float32), math.nan)
    has_settled = _core.scan(op, marks, axis, False) > 0
    return _core.where(has_settled & _core.isnan(products), 0, products)


def _accumulate(
    op: str,
    x: Tensor,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    *,
    multiplies: bool,
    include_initial: bool = False,
) -> Tensor:
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op}: needs an axis for shape {x.shape}")
    x = x.reshape(1) if x.ndim == 0 else x
    axis = axis_of(op, 0 if axis is None else axis, x.ndim)
    if dtype is None:
        dtype = {"b": _core.int64, "i": _core.int64, "u": _core.uint64}.get(x.dtype.kind, x.dtype)
    x = astype(x, result_type(dtype), copy=False)
    # Float16 would run out of digits, and a narrow integer wraps to the same value afterwards.
    wide = (
        x.dtype if x.dtype.itemsize >= 4 else _core.float32 if x.dtype.kind == "f" else _core.int32
    )
    running = _core.scan(op, astype(x, wide, copy=False), axis, multiplies)
    if multiplies and wide.kind in "fc":
        running = _keep_zeros(op, running, x, axis)
    running = astype(running, x.dtype, copy=False)
    if not include_initial:
        return running
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    initial = _core.full(shape, multiplies, x.dtype, device=x.device)
    return _core.concat([initial, running], axis)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Running sums along an axis, after a 0 with `include_initial`. Integers add in 64 bits."""
    return _accumulate(
        "cumulative_sum", asarray(x), axis, dtype, multiplies=False, include_initial=include_initial
    )


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Running products along an axis, after a 1 with `include_initial`."""
    return _accumulate(
        "cumulative_prod", asarray(x), axis, dtype, multiplies=True, include_initial=include_initial
    )


def cumsum(
    x: ArrayLike, /, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None
) -> Tensor:
    """Running sums along an axis, or over the flattened tensor."""
    x = asarray(x)
    return _accumulate(
        "cumsum", x.reshape(-1) if axis is None else x, axis, dtype, multiplies=False
    )


def cumprod(
    x: ArrayLike, /, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None
) -> Tensor:
    """Running products along an axis, or over the flattened tensor."""
    x = asarray(x)
    return _accumulate(
        "cumprod", x.reshape(-1) if axis is None else x, axis, dtype, multiplies=True
    )
