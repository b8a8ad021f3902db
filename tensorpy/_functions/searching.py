"""Finding the elements that are not zero, and places in sorted vectors."""

import math
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .arguments import (
    Integers,
    axes_of,
    device_of,
    holds_tensor,
    is_scalar,
    joined,
    with_unsigned_lists,
)
from .dtypes import astype
from .manipulation import stack

__all__ = [
    "argwhere",
    "count_nonzero",
    "digitize",
    "flatnonzero",
    "nonzero",
    "searchsorted",
    "where",
]


def true_positions(mask: Tensor) -> Tensor:
    """Where the elements that are not zero are, as int32 and counted in C order.

    Their count is read from the device.
    """
    flags = astype(astype(mask, _core.bool, copy=False), _core.int32).reshape(-1)
    counts = _core.scan("nonzero", flags, 0, False)
    return _core.compact(counts, int(counts[-1]) if mask.size else 0)


def flatnonzero(x: ArrayLike, /) -> Tensor:
    """The indices of the elements that are not zero, in the flattened tensor."""
    return astype(true_positions(asarray(x)), _core.int64)


def nonzero(x: ArrayLike, /) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    x = asarray(x)
    if x.ndim == 0:
        raise ValueError("nonzero: needs at least one axis; reshape a 0-d tensor first")
    positions = true_positions(x)
    indices = []
    for axis, length in enumerate(x.shape):
        stride = math.prod(x.shape[axis + 1 :]) if x.size else 1
        steps = positions // stride if stride > 1 else positions
        indices.append(astype(steps % length if axis else steps, _core.int64))
    return tuple(indices)


@overload
def where(condition: ArrayLike, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Tensor: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Tensor | tuple[Tensor, ...]:
    """Take x1 where the condition is true, and x2 elsewhere. With neither, this is `nonzero`."""
    if x1 is not None and x2 is not None:
        return _core.where(condition, x1, x2)
    if x1 is None and x2 is None:
        return nonzero(condition)
    raise TypeError("where: needs both x1 and x2, or neither")


def argwhere(x: ArrayLike, /) -> Tensor:
    """A row of indices for each element that is not zero."""
    x = asarray(x)
    if x.ndim == 0:
        return _core.zeros((int(bool(x)), 0), _core.int64, device=x.device)
    return stack(nonzero(x), axis=1)


def count_nonzero(
    x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False
) -> Tensor:
    """The number of elements that are not zero."""
    flags = astype(x, _core.bool, copy=False)
    axes = axes_of("count_nonzero", axis, flags.ndim)
    return astype(_core.sum(flags, axes, _core.int32, keepdims=keepdims), _core.int64)


def comparable(op: str, x1: ArrayLike, x2: ArrayLike) -> tuple[Tensor, Tensor]:
    """Both as tensors of the dtype that they are compared in."""
    device = device_of(x1, x2)
    x1, x2 = with_unsigned_lists(x1, x2)
    typed = [
        x if is_scalar(x) or isinstance(x, np.ndarray) else asarray(x, device=device)
        for x in (x1, x2)
    ]
    try:
        dtype = result_type(*typed)
    except TypeError as error:
        raise TypeError(f"{op}: {error}") from None
    # From the arguments again, so that a list of floats is not rounded to float32 on the way.
    first, second = (
        asarray(x, dtype, device=None if isinstance(x, Tensor) else device) for x in (x1, x2)
    )
    return first, second


def _place_among_integers(op: str, table: Tensor, value: float, after_equals: bool) -> Tensor:
    """Exact for any real number, even one that the table's dtype cannot hold."""
    limits = np.iinfo(table.dtype)
    if not limits.min <= value <= limits.max:
        return _core.full((), 0 if value < 0 else table.size, _core.int32, device=table.device)
    whole = math.floor(value) if after_equals else math.ceil(value)
    return _core.search(op, table, asarray(whole, table.dtype, device=table.device), after_equals)


def _places(op: str, table: ArrayLike, values: ArrayLike, after_equals: bool) -> Tensor:
    is_real_scalar = isinstance(values, int | float | np.integer | np.floating)
    if is_real_scalar and (integers := asarray(table)).dtype.kind in "iu":
        return _place_among_integers(op, integers, np.asarray(values).item(), after_equals)
    return _core.search(op, *comparable(op, table, values), after_equals)


def _check_vector(op: str, name: str, x: ArrayLike) -> None:
    shape = asarray(x).shape if holds_tensor(x) else np.shape(x)
    if len(shape) != 1:
        raise ValueError(f"{op}: {name} must have one axis, not shape {shape}")


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Tensor:
    """Where each element of x2 would go in the ascending vector x1, or in `x1[sorter]`."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    _check_vector("searchsorted", "x1", x1)
    if sorter is not None:
        device = device_of(x1, sorter, x2)
        x1, sorter = (asarray(x, device=device_of(x) or device) for x in (x1, sorter))
        if sorter.dtype.kind not in "iu":
            raise TypeError(f"searchsorted: sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != x1.shape:
            raise ValueError(f"searchsorted: sorter has shape {sorter.shape}, not {x1.shape}")
        x1 = x1[sorter]
    return astype(_places("searchsorted", x1, x2, side == "right"), _core.int64)


def digitize(x: ArrayLike, /, bins: ArrayLike, right: bool = False) -> Tensor:
    """The bin of each element. The edges ascend or descend; `right` closes bins at the larger."""
    x, bins = (joined(each, device_of(x, bins)) for each in (x, bins))
    _check_vector("digitize", "bins", bins)
    # Edges that are on the host are checked there, which does not wait for the device.
    edges = bins if isinstance(bins, Tensor) else _core.host_array("digitize", bins)
    if np.iscomplexobj(x) or edges.dtype.kind == "c":
        raise TypeError("digitize: not defined for complex numbers")
    rises, falls = (edges[1:] > edges[:-1]).any(), (edges[1:] < edges[:-1]).any()
    if not falls:
        return astype(_places("digitize", bins, x, not right), _core.int64)
    if rises:
        raise ValueError("digitize: bins must ascend or descend")
    # A list stays one, to take the dtype that lists do.
    ascending = bins[::-1] if isinstance(bins, list | tuple | range) else edges[::-1]
    return astype(edges.size - _places("digitize", ascending, x, not right), _core.int64)
