"""Functions that take, put or count by index."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Device, Tensor, asarray
from .._indexing import writing
from .._indexing.along_axis import along_axis
from .._indexing.combining import totals_in_bins
from .._indexing.indices import Array, InRange, as_index_array
from .._indexing.selection import Selection
from .arguments import MAX_RANK, axis_of, check_size, device_of, holds_tensor, integer_of, size_of
from .hosting import read
from .results import check_cast, store
from .scans import cumulative_sum
from .searching import searchsorted

__all__ = ["bincount", "put_along_axis", "repeat", "take", "take_along_axis"]


def beside(values: Any, *others: Any) -> Tensor:
    """As a tensor, on the device of the first of these that is one."""
    return asarray(values, device=device_of(values, *others))


def along_or_flat(op: str, x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    if axis is None or x.ndim == 0:
        x, axis = _core.reshape(x, -1), axis or 0
    return x, axis_of(op, axis, x.ndim)


def integer_array(op: str, what: str, values: Any) -> Array:
    """Bools count as 0 and 1. NumPy takes Python's floats too, though not an array of them."""
    if _core.follows_numpy() and not hasattr(values, "dtype") and not holds_tensor(values):
        values = _core.host_array(op, values)
        values = values.astype(np.intp) if values.dtype.kind == "f" else values
    try:
        array = as_index_array(op, values)
    except IndexError:
        raise TypeError(f"{op}: {what} must be integers") from None
    return array.astype(_core.uint8) if array.dtype == bool else array


def check_mode(op: str, mode: Any) -> None:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{op}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")


def brought_in_range(indices: Array, length: int, mode: str, device: Device) -> Tensor:
    """Wrapped or clipped, as 64-bit integers."""
    wide = asarray(
        indices, _core.uint64 if indices.dtype.kind == "u" else _core.int64, device=device
    )
    return wide % length if mode == "wrap" else _core.minimum(_core.maximum(wide, 0), length - 1)


def by_mode(op: str, indices: Any, length: int, mode: str, device: Device) -> Array | InRange:
    check_mode(op, mode)
    array = integer_array(op, "indices", indices)
    if mode == "raise" or length == 0:
        return array
    return InRange(asarray(brought_in_range(array, length, mode, device), _core.int32))


def taken(x: Tensor, indices: Array | InRange, axis: int) -> Tensor:
    if isinstance(indices, InRange) or indices.ndim:
        return along_axis(x, indices, axis).read()
    return along_axis(x, indices[None], axis).read().squeeze(axis)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Tensor | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Tensor:
    """The elements at these indices along an axis, or with `axis=None` of the flattened tensor."""
    x, axis = along_or_flat("take", beside(a, indices), axis)
    chosen = by_mode("take", indices, x.shape[axis], mode, x.device)
    if 0 in x.shape[:axis] or (mode != "raise" and 0 in x.shape[axis + 1 :]):
        # NumPy checks the indices for each line that it takes from, and only `raise` needs them.
        chosen = InRange(_core.zeros(chosen.shape, _core.int32, device=x.device))
    result = taken(x, chosen, axis)
    return result if out is None else store("take", result, out)


def _along_axis(op: str, x: Tensor, indices: ArrayLike, axis: int | None) -> Selection:
    x, axis = along_or_flat(op, x, axis)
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


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Tensor:
    """From each line along the axis, the elements that the same line of `indices` names."""
    return _along_axis("take_along_axis", beside(arr, indices), indices, axis).read()


def put_along_axis(arr: Tensor, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Store the values where `take_along_axis` would read."""
    if isinstance(arr, np.ndarray):
        read(np.put_along_axis, (arr, indices, values, axis), {})
    elif not isinstance(arr, Tensor):
        raise TypeError(f"put_along_axis: writes to a tensor, not {type(arr).__name__}")
    else:
        target = arr if axis is not None else _core.reshape(arr, -1, copy=False)
        writing.write(_along_axis("put_along_axis", target, indices, axis), values)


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


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Tensor:
    """Repeat each element along an axis, or with `axis=None` of the flattened tensor."""
    counts = integer_array("repeat", "repeats", repeats)
    if isinstance(counts, np.ndarray) and counts.size:
        check_size("repeat", size_of("repeat", a) * int(counts.min() if counts.ndim else counts))
    x, axis = along_or_flat("repeat", beside(a, repeats), axis)
    is_one_count = isinstance(counts, np.ndarray) and counts.ndim == 0 and counts >= 0
    if is_one_count and x.size and x.ndim < MAX_RANK:
        before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        spread = x[(..., None, *(slice(None),) * len(after))]
        copies = _core.tensor(_core.broadcast_to(spread, (*before, length, int(counts), *after)))
        return _core.reshape(copies, (*before, length * int(counts), *after))
    indices = _repeated_indices(counts, x, x.shape[axis])
    return taken(x, InRange(indices), axis)


def _bins_needed(array: Array) -> int:
    """For some values, none of which may be negative."""
    # Without its sign, a negative value is larger than any other, so one pass finds both.
    unsigned = np.dtype(f"u{array.itemsize}")
    if isinstance(array, np.ndarray):
        largest = int(array.astype(unsigned).max())
    else:
        largest = int(_core.max(asarray(array, unsigned)))
    if largest > np.iinfo(array.dtype).max:
        raise ValueError("bincount: the values must not be negative")
    return largest + 1


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2... occurs in x or, with weights, the sum of their weights."""
    array = integer_array("bincount", "the values", x)
    if array.ndim != 1:
        raise ValueError(f"bincount: needs one axis, not shape {array.shape}")
    length = integer_of("bincount", "minlength", minlength)
    if length < 0:
        raise ValueError(f"bincount: minlength must not be negative, not {length}")
    has_room = array.size == 0 or (array.dtype.kind == "u" and np.iinfo(array.dtype).max < length)
    bins = asarray(beside(array, x, weights), _core.int32)
    if weights is None and array.dtype == _core.uint8 and not has_room:
        # The counts show the largest value, and are far fewer to read.
        counts = totals_in_bins(bins, 256, None)
        used = int(np.flatnonzero(counts.dataSync())[-1]) + 1
        return asarray(counts[: max(length, used)], _core.int64)
    length = length if has_room else max(length, _bins_needed(array))
    if weights is None:
        return asarray(totals_in_bins(bins, length, None), _core.int64)
    weights = beside(weights, bins)
    if weights.shape != bins.shape:
        raise ValueError(f"bincount: the weights have shape {weights.shape}, not {bins.shape}")
    if _core.follows_numpy():
        check_cast("bincount", weights.dtype, _core.float64, "safe")
    # NumPy's totals are doubles. Those of float16 would overflow.
    narrowest = float if _core.follows_numpy() or weights.dtype.kind in "biu" else _core.float32
    return totals_in_bins(bins, length, asarray(weights, _core.result_type(weights, narrowest)))
