"""The largest and the average value of each window of an image."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, result_type, where
from .._gradients.tape import Pulls, with_rule
from .._sampling import Reader, flattened, ramp, reduce_taps
from ._geometry import Geometry, Padding, Pair, PairLike, geometry

__all__ = ["avg_pool", "max_pool"]

# A 3x3 window with padding just fits one fused kernel. Larger ones go one axis at a time.
_MAX_UNROLLED_TAPS = 9


class _Reduction(NamedTuple):
    reduce: Callable[..., Tensor]
    combine: Callable[[Tensor, Tensor], Tensor]
    identity: Any


def _has_empty_window(plan: Geometry, axis: int) -> bool:
    dilation, before, size = plan.dilation[axis], plan.before[axis], plan.size[axis]
    if max(before, plan.after[axis]) > (plan.window[axis] - 1) * dilation:
        return True
    if dilation <= size:
        return False
    # The taps of a window that begins in the padding may step over the whole input.
    starts = range(-before, 0, plan.stride[axis])[: plan.output[axis]]
    return any(start % dilation >= size for start in starts)


def _arguments(
    op: str,
    x: ArrayLike,
    window: PairLike,
    stride: PairLike | None,
    padding: Padding,
    dilation: PairLike,
) -> tuple[Tensor, Geometry]:
    x = asarray(x)
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: not defined for {x.dtype}")
    plan = geometry(op, x.shape, window, window if stride is None else stride, padding, dilation)
    for axis in 0, 1:
        if _has_empty_window(plan, axis):
            raise ValueError(
                f"{op}: padding {padding} leaves a window with none of the input: "
                f"input {x.shape}, window {plan.window}"
            )
    return x, plan


def _output_shape(x: Tensor, plan: Geometry) -> tuple[int, ...]:
    return (*x.shape[:-3], *plan.output, plan.channels)


def _tap_masks(x: Tensor, plan: Geometry, axis: int) -> list[Tensor | None]:
    """For each tap along an axis, the outputs at which it is inside the input; None for all."""
    shape, step = _output_shape(x, plan), plan.stride[axis]
    padded = ramp(shape, [step * (i == x.ndim - 3 + axis) for i in range(x.ndim)], x.device)
    masks = []
    for tap in range(plan.window[axis]):
        first = plan.before[axis] - tap * plan.dilation[axis]
        end = first + plan.size[axis]
        past_start = padded >= first if first > 0 else None
        before_end = padded < end if (plan.output[axis] - 1) * step >= end else None
        masks.append(_both(past_start, before_end))
    return masks


def _both(first: Tensor | None, second: Tensor | None) -> Tensor | None:
    return first if second is None else second if first is None else first & second


def _taps(x: Tensor, plan: Geometry) -> Iterator[tuple[Pair, Tensor, list[Tensor]]]:
    """For each tap: how far into the windows it lies, its values, and where those exist."""
    shape, (height, width) = _output_shape(x, plan), plan.size
    row, column = width * plan.channels, plan.channels
    strides = (height * row, plan.stride[0] * row, plan.stride[1] * column, 1)[-x.ndim :]
    flat = flattened(x)
    masks = itertools.product(*(enumerate(_tap_masks(x, plan, axis)) for axis in (0, 1)))
    for (i, rows), (j, columns) in masks:
        down, across = i * plan.dilation[0], j * plan.dilation[1]
        first = (down - plan.before[0]) * row + (across - plan.before[1]) * column
        values = _core.gather(flat, ramp(shape, strides, x.device, first))
        yield (down, across), values, [mask for mask in (rows, columns) if mask is not None]


def _pool_unrolled(x: Tensor, plan: Geometry, reduction: _Reduction, dtype: Any) -> Tensor:
    """One lazy expression, with a term for each tap."""

    def term(values: Tensor, masks: list[Tensor]) -> Tensor:
        # One after the other, since their conjunctions make a Raspberry Pi 5 spill.
        for inside in masks:
            values = where(inside, values, reduction.identity)
        return asarray(values, dtype)

    terms = (term(values, masks) for _, values, masks in _taps(x, plan))
    return functools.reduce(reduction.combine, terms)


def _pool_axis(x: Tensor, plan: Geometry, axis: int, reduction: _Reduction, dtype: Any) -> Tensor:
    def term(output: Tensor, tap: Tensor, read: Reader) -> Tensor:
        at = output * plan.stride[axis] + tap * plan.dilation[axis] - plan.before[axis]
        values = where((at >= 0) & (at < plan.size[axis]), read(at), reduction.identity)
        return values.astype(dtype, copy=False)

    length, taps = plan.output[axis], plan.window[axis]
    return reduce_taps(x, axis - 3, length, taps, term, reduction.reduce, reduction.combine)


def _first_largest(x: Tensor, largest: Tensor, plan: Geometry) -> Tensor:
    """The pixel at which each window first has its largest value, counted from its corner."""
    first = _core.zeros((), _core.int32, device=x.device)
    for (down, across), values, masks in reversed(list(_taps(x, plan))):
        earlier = where(values < largest, first, down * _extent(plan, 1) + across)
        for inside in masks:
            earlier = where(inside, earlier, first)
        first = earlier
    return first


def _extent(plan: Geometry, axis: int) -> int:
    return (plan.window[axis] - 1) * plan.dilation[axis] + 1


def _unpool(g: Tensor, first: Tensor | None, plan: Geometry) -> Tensor:
    """Each pixel gathers from the windows that hold it, or from those that have it `first`.

    An axis of the padded image is split into strides and the places within one. The same windows
    hold all of a stride, so every read is at evenly spaced positions.
    """
    reach = [plan.before[axis] + plan.size[axis] for axis in (0, 1)]
    steps = [min(plan.stride[axis], reach[axis]) for axis in (0, 1)]
    counts = [-(-reach[axis] // steps[axis]) for axis in (0, 1)]
    shape = plan.batch, counts[0], steps[0], counts[1], steps[1], plan.channels
    row, column = plan.output[1] * plan.channels, plan.channels
    strides, flat = (plan.output[0] * row, row, 0, column, 0, 1), flattened(g)

    def counting(place: int, start: int) -> Tensor:
        return ramp(shape, [int(other == place) for other in range(6)], g.device, start)

    def masks_along(axis: int, earlier: int) -> Iterator[Tensor]:
        """Where the window so many strides earlier exists, and has a tap."""
        if earlier or counts[axis] > plan.output[axis]:
            yield counting(1 + 2 * axis, -earlier).astype(_core.uint32) < plan.output[axis]
        offset = counting(2 + 2 * axis, earlier * steps[axis])
        if (earlier + 1) * steps[axis] > _extent(plan, axis):
            yield offset < _extent(plan, axis)
        if first is None and plan.dilation[axis] > 1:
            yield offset % plan.dilation[axis] == 0

    def term(i: int, j: int) -> Tensor:
        positions = ramp(shape, strides, g.device, -i * row - j * column)
        masks = [*masks_along(0, i), *masks_along(1, j)]
        if first is not None:
            width = _extent(plan, 1)
            pixel = ramp(
                shape, (0, 0, width, 0, 1, 0), g.device, i * steps[0] * width + j * steps[1]
            )
            masks.append(_core.gather(first, positions) == pixel)
        values = _core.gather(flat, positions)
        return where(functools.reduce(_core.logical_and, masks), values, 0) if masks else values

    windows = (range(min(-(-_extent(plan, axis) // steps[axis]), counts[axis])) for axis in (0, 1))
    total = functools.reduce(_core.add, itertools.starmap(term, itertools.product(*windows)))
    padded = total.reshape(*g.shape[:-3], counts[0] * steps[0], counts[1] * steps[1], plan.channels)
    return padded[..., plan.before[0] : reach[0], plan.before[1] : reach[1], :]


def _along(plan: Geometry, axis: int) -> Geometry:
    """The pooling of one axis, where that of the columns comes first."""
    length = plan.output[1] if axis == 0 else plan.size[0]
    others = {"size": length, "output": length, "window": 1, "stride": 1, "before": 0, "after": 0}
    pairs: Any = {}
    for name, other in others.items():
        own = getattr(plan, name)[axis]
        pairs[name] = (own, other) if axis == 0 else (other, own)
    return plan._replace(**pairs)


def _of_pool(x: Any, y: Any, plan: Geometry, reduction: _Reduction, g: Tensor) -> Tensor:
    """A sum needs neither x nor its result y. Of equal largest values, the first takes it all."""
    if math.prod(plan.window) > _MAX_UNROLLED_TAPS and min(plan.window) > 1:
        rows, columns = _along(plan, 0), _along(plan, 1)
        between = None if x is None else _pool(x, columns, reduction, x.dtype)
        return _of_pool(x, between, columns, reduction, _of_pool(between, y, rows, reduction, g))
    return _unpool(g, None if x is None else _first_largest(x, y, plan), plan)


def _pool_rule(y: Tensor, x: Tensor, plan: Geometry, reduction: _Reduction, dtype: Any) -> Pulls:
    if reduction.combine is _core.add:
        return [(x, partial(_of_pool, None, None, plan, reduction))]
    return [(x, partial(_of_pool, x, y, plan, reduction))]


@with_rule(_pool_rule)
def _pool(x: Tensor, plan: Geometry, reduction: _Reduction, dtype: Any) -> Tensor:
    if plan.window == plan.size and plan.before == plan.after == (0, 0):
        return reduction.reduce(x.astype(dtype, copy=False), (-3, -2), keepdims=True)
    if math.prod(plan.window) <= _MAX_UNROLLED_TAPS:
        return _pool_unrolled(x, plan, reduction, dtype)
    return _pool_axis(_pool_axis(x, plan, 0, reduction, dtype), plan, 1, reduction, dtype)


def _taps_inside(x: Tensor, plan: Geometry, axis: int) -> Tensor | int:
    """How many of each window's taps along an axis are not padding."""
    taps, dilation, before = plan.window[axis], plan.dilation[axis], plan.before[axis]
    if before == plan.after[axis] == 0:
        return taps
    strides = [plan.stride[axis] * (i == x.ndim - 3 + axis) for i in range(x.ndim)]
    start = ramp(_output_shape(x, plan), strides, x.device)
    first, end = before - start, before + plan.size[axis] - start
    if dilation > 1:
        first, end = -(-first // dilation), -(-end // dilation)
    return _core.minimum(end, taps) - _core.maximum(first, 0)


def max_pool(
    x: ArrayLike,
    window: PairLike,
    *,
    stride: PairLike | None = None,
    padding: Padding = "valid",
    dilation: PairLike = 1,
) -> Tensor:
    """The largest value of each window of an HWC or NHWC image. NaN wins, and padding never does.

    `stride` defaults to `window`.
    """
    x, plan = _arguments("max_pool", x, window, stride, padding, dilation)
    kind = x.dtype.kind
    lowest = -math.inf if kind == "f" else False if kind == "b" else np.iinfo(x.dtype).min
    return _pool(x, plan, _Reduction(_core.max, _core.maximum, lowest), x.dtype)


def avg_pool(
    x: ArrayLike,
    window: PairLike,
    *,
    stride: PairLike | None = None,
    padding: Padding = "valid",
    dilation: PairLike = 1,
) -> Tensor:
    """The average of each window of an HWC or NHWC image. Padding is not counted.

    `stride` defaults to `window`. For bool and integers the result is the default float.
    """
    x, plan = _arguments("avg_pool", x, window, stride, padding, dilation)
    result = result_type(x, 1.0)
    # A float16 total could overflow.
    total = _pool(x, plan, _Reduction(_core.sum, _core.add, 0), result_type(result, _core.float32))
    count = _taps_inside(x, plan, 0) * _taps_inside(x, plan, 1)
    return (total / count).astype(result, copy=False)
