"""Rearranging, joining and splitting."""

import math
from collections.abc import Iterable
from typing import SupportsIndex

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, broadcast_to, permute_dims, reshape
from .arguments import Integers, along, axes_of, axis_of, integers_of, tensors_of

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "expand_dims",
    "flip",
    "moveaxis",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]


def common_shape(op: str, shapes: Iterable[Integers]) -> tuple[int, ...]:
    given = [integers_of(op, "a shape", shape) for shape in shapes]
    result = [1] * max(map(len, given), default=0)
    for shape in given:
        for axis, length in enumerate(shape, -len(shape)):
            if length < 0:
                raise ValueError(f"{op}: shape {shape} has a negative length")
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                raise ValueError(f"{op}: shapes {', '.join(map(str, given))} do not broadcast")
    return tuple(result)


def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]:
    """The shape that tensors of these shapes broadcast to."""
    return common_shape("broadcast_shapes", shapes)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Tensor, ...]:
    """The tensors in their common shape. Those that had another become read-only views."""
    tensors = tensors_of(*arrays)
    shape = common_shape("broadcast_arrays", (x.shape for x in tensors))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in tensors)


def expand_dims(x: ArrayLike, /, axis: Integers = 0) -> Tensor:
    """A view with axes of length 1 at these positions of the result."""
    x = asarray(x)
    added = integers_of("expand_dims", "axis", axis)
    shape = list(x.shape)
    for position in sorted(axes_of("expand_dims", added, x.ndim + len(added))):
        shape.insert(position, 1)
    return reshape(x, shape)


def squeeze(x: ArrayLike, /, axis: Integers | None = None) -> Tensor:
    """A view without these axes of length 1, or without any."""
    x = asarray(x)
    removed = [i for i in axes_of("squeeze", axis, x.ndim) if axis is not None or x.shape[i] == 1]
    for i in removed:
        if x.shape[i] != 1:
            raise ValueError(f"squeeze: axis {i} of shape {x.shape} does not have length 1")
    return reshape(x, [length for i, length in enumerate(x.shape) if i not in removed])


def flip(x: ArrayLike, /, axis: Integers | None = None) -> Tensor:
    """A view in reverse order along these axes, or along all."""
    x = asarray(x)
    flipped = axes_of("flip", axis, x.ndim)
    return x[(*(slice(None, None, -1 if i in flipped else 1) for i in range(x.ndim)), ...)]


def moveaxis(x: ArrayLike, /, source: Integers, destination: Integers) -> Tensor:
    """A view with some axes in new positions, and the others in their old order."""
    x = asarray(x)
    sources, places = (axes_of("moveaxis", axes, x.ndim) for axes in (source, destination))
    if len(sources) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


def roll(x: ArrayLike, /, shift: Integers, axis: Integers | None = None) -> Tensor:
    """Shift the elements along axes, or in C order. Those that leave one end enter at the other."""
    x = asarray(x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, 0), x.shape)
    shifts = integers_of("roll", "shift", shift)
    axes = [axis_of("roll", i, x.ndim) for i in integers_of("roll", "axis", axis)]
    (count,) = common_shape("roll", [len(shifts), len(axes)])
    totals = [0] * x.ndim
    for i in range(count):
        totals[axes[i % len(axes)]] += shifts[i % len(shifts)]
    for i, total in enumerate(totals):
        if x.size and (cut := -total % x.shape[i]):
            x = _core.concat([x[along(i, slice(cut, None))], x[along(i, slice(cut))]], i)
    return _core.tensor(x)


def tile(x: ArrayLike, repetitions: Integers, /) -> Tensor:
    """Repeat the whole tensor this many times along each of the last axes."""
    x = asarray(x)
    counts = integers_of("tile", "repetitions", repetitions)
    if any(count < 0 for count in counts):
        raise ValueError(f"tile: repetitions {repetitions} must not be negative")
    lengths = (1,) * (len(counts) - x.ndim) + x.shape
    counts = (1,) * (x.ndim - len(counts)) + counts
    shape = [count * length for count, length in zip(counts, lengths, strict=True)]
    if math.prod(shape) == 0:
        return _core.zeros(shape, x.dtype, device=x.device)
    # An axis of copies goes before each axis. Without those of length 1, the rank stays in bounds.
    pairs = [
        pair
        for count, length in zip(counts, lengths, strict=True)
        for pair in [(1, count), (length, length)]
        if pair != (1, 1)
    ]
    copies = broadcast_to(reshape(x, [old for old, _ in pairs]), [new for _, new in pairs])
    return reshape(copies, shape, copy=True)


def stack(arrays: Iterable[ArrayLike], /, axis: SupportsIndex = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    tensors = tensors_of(*arrays)
    if not tensors:
        raise ValueError("stack: needs at least one tensor")
    shape = tensors[0].shape
    for other in tensors:
        if other.shape != shape:
            raise ValueError(f"stack: shapes {shape} and {other.shape} differ")
    new_axis = along(axis_of("stack", axis, len(shape) + 1), None)
    return _core.concat([tensor[new_axis] for tensor in tensors], axis)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[Tensor, ...]:
    """A view for each index along the axis."""
    x = asarray(x)
    axis = axis_of("unstack", axis, x.ndim)
    return tuple(x[along(axis, index)] for index in range(x.shape[axis]))
