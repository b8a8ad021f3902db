"""Functions that take, put or count by index."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._indexing import writing
from .._indexing.indices import Array, InRange, as_index_array
from .._indexing.selection import Selection
from .arguments import axis_of, check_size, device_of, integer_of, size_of
from .scans import cumulative_sum
from .searching import searchsorted
from .sorting import sort

__all__ = ["bincount", "put_along_axis", "repeat", "take", "take_along_axis"]


def _beside(values: Any, *others: Any) -> Tensor:
    """As a tensor, on the device of the first of these that is one."""
    return asarray(values, device=device_of(values, *others))


def _along(op: str, x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    if axis is None or x.ndim == 0:
        x, axis = _core.reshape(x, -1), axis or 0
    return x, axis_of(op, axis, x.ndim)


def _integers(op: str, what: str, values: Any) -> Array:
    """Bools count as 0 and 1."""
    try:
        array = as_index_array(op, values)
    except IndexError:
        raise TypeError(f"{op}: {what} must be integers") from None
    return array.astype(_core.uint8) if array.dtype == bool else array


def _take(x: Tensor, indices: Array | InRange, axis: int) -> Tensor:
    before = (slice(None),) * axis
    if isinstance(indices, InRange) or indices.ndim:
        return Selection(x, (*before, indices)).read()
    return Selection(x, (*before, indices[None])).read().squeeze(axis)


def take(
    x: ArrayLike,
    indices: ArrayLike,
    /,
    axis: int | None = None,
    *,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Tensor:
    """The elements at these indices along an axis, or with `axis=None` of the flattened tensor."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    x, axis = _along("take", _beside(x, indices), axis)
    array = _integers("take", "indices", indices)
    length = x.shape[axis]
    if mode == "raise" or length == 0:
        return _take(x, array, axis)
    wide = asarray(array, _core.uint64 if array.dtype.kind == "u" else _core.int64, device=x.device)
    inside = wide % length if mode == "wrap" else _core.minimum(_core.maximum(wide, 0), length - 1)
    return _take(x, InRange(asarray(inside, _core.int32)), axis)


def _along_axis(op: str, x: Tensor, indices: ArrayLike, axis: int | None) -> Selection:
    x, axis = _along(op, x, axis)
    array = as_index_array(op, indices)
    if array.dtype == bool:
        raise IndexError(f"{op}: indices must be integers, not bools")
    if array.ndim != x.ndim:
        raise ValueError(
            f"{op}: shape {x.shape} and the indices' shape {array.shape} differ in their axes"
        )

    def every_index(other: int) -> InRange:
        after = (None,) * (x.ndim - 1 - other)
        return InRange(_core.counter(x.shape[other], x.device)[(..., *after)])

    return Selection(x, tuple(array if at == axis else every_index(at) for at in range(x.ndim)))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Tensor:
    """From each line along the axis, the elements that the same line of `indices` names."""
    return _along_axis("take_along_axis", _beside(x, indices), indices, axis).read()


def put_along_axis(x: Tensor, indices: ArrayLike, values: ArrayLike, /, axis: int | None) -> None:
    """Store the values where `take_along_axis` would read."""
    if not isinstance(x, Tensor):
        raise TypeError(f"put_along_axis: writes to a tensor, not {type(x).__name__}")
    target = x if axis is not None else _core.reshape(x, -1, copy=False)
    writing.write(_along_axis("put_along_axis", target, indices, axis), values)


def scatter_add(x: Tensor, key: Any, values: ArrayLike, /) -> None:
    """`x[key] += values`, but an element that the key names again is added to again."""
    if not np.can_cast(_core.result_type(x, _beside(values, x)), x.dtype, "same_kind"):
        raise TypeError(f"add.at: the values cannot be stored in place in {x.dtype}")
    items = key if isinstance(key, tuple) else (key,)
    if all(item is None or item is ... or isinstance(item, int | slice) for item in items):
        x[key] += values
        return
    selection = Selection(x, key)
    positions = selection.positions(wait=True)
    writing.add_at(selection.view, positions, writing.converted(values, positions.shape, x))


def _repeated_indices(repeats: Array, x: Tensor, length: int) -> Tensor:
    if repeats.ndim > 1 or repeats.size not in (1, length):
        raise ValueError(f"repeat: repeats of shape {repeats.shape} do not fit an axis of {length}")
    if repeats.size and repeats.min() < 0:
        raise ValueError("repeat: repeats must not be negative")
    if repeats.size == 1:
        times = int(repeats.item())
        steps = _core.counter(length * times, x.device)
        return steps // times if steps.size else steps
    if length == 0:
        return _core.counter(0, x.device)
    # Clipped, so that the total cannot wrap round to within the limit.
    counts = _core.minimum(asarray(repeats, _core.uint64, device=x.device), 2**31)
    ends = cumulative_sum(counts)
    total = int(ends[-1])
    check_size("repeat", total * (x.size // length))
    steps = _core.counter(total, x.device)
    return asarray(searchsorted(asarray(ends, _core.int32), steps, side="right"), _core.int32)


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Tensor:
    """Repeat each element along an axis, or with `axis=None` of the flattened tensor."""
    counts = _integers("repeat", "repeats", repeats)
    if isinstance(counts, np.ndarray) and counts.size:
        check_size("repeat", size_of("repeat", x) * int(counts.min()))
    x, axis = _along("repeat", _beside(x, repeats), axis)
    indices = _repeated_indices(counts, x, x.shape[axis])
    return _take(x, InRange(indices), axis)


def _count_bins(bins: Tensor, length: int) -> Tensor:
    if writing.can_tally(bins, length):
        return _core.tally(bins, length, False)
    starts = searchsorted(sort(bins), _core.counter(length + 1, bins.device))
    return _core.subtract(starts[1:], starts[:-1])


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2... occurs in x or, with weights, the sum of their weights."""
    array = _integers("bincount", "the values", x)
    if array.ndim != 1:
        raise ValueError(f"bincount: needs one axis, not shape {array.shape}")
    length = integer_of("bincount", "minlength", minlength)
    if length < 0:
        raise ValueError(f"bincount: minlength must not be negative, not {length}")
    if array.size and array.dtype.kind == "i" and array.min() < 0:
        raise ValueError("bincount: the values must not be negative")
    if array.size and np.iinfo(array.dtype).max >= length:
        length = max(length, int(array.max()) + 1)
    bins = asarray(_beside(array, x, weights), _core.int32)
    if weights is None:
        return asarray(_count_bins(bins, length), _core.int64)
    weights = _beside(weights, bins)
    if weights.shape != bins.shape:
        raise ValueError(f"bincount: the weights have shape {weights.shape}, not {bins.shape}")
    totals = _core.zeros(length, _core.result_type(weights, 1.0), device=bins.device)
    writing.add_at(totals, bins, asarray(weights, totals.dtype))
    return totals
