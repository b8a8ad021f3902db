"""Functions that are composed from the engine's ops."""

import math
import numbers
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._core import Device, Tensor, asarray, result_type


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Tensor:
    """Cast to another dtype. With `copy=False`, a tensor that has it already is returned."""
    return asarray(asarray(x), dtype, device=device, copy=copy or None)


def _range_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ValueError("arange: step must not be zero")
    if all(isinstance(bound, int) for bound in (start, stop, step)):
        return max(0, int(-((start - stop) // step)))
    length = (stop - start) / step
    if not math.isfinite(length):
        raise ValueError(f"arange: the length from {start} to {stop} by {step} is not finite")
    return max(0, math.ceil(length))


def _real_number(bound: Any) -> int | float:
    number = bound.item() if isinstance(bound, Tensor | np.ndarray | np.generic) else bound
    if not isinstance(number, numbers.Real):
        raise TypeError(f"arange: takes real numbers, not {bound!r}")
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Tensor:
    """Make the evenly spaced values from `start` up to, but not including, `stop`."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = map(_real_number, bounds)
    result = result_type(start, stop, step) if dtype is None else result_type(dtype)
    if result == _core.bool:
        raise TypeError("arange: not defined for bool")
    length = _range_length(start, stop, step)
    steps = _core.counter(length, device)
    if length == 0:
        return astype(steps, result)
    if dtype is None and result == _core.float32:
        # NumPy would give float64, whose step has none of the drift of the float32 one below.
        return astype(steps, result) * step + start
    # NumPy's values: the step is the difference of the first two, once they have the dtype.
    working = _core.float32 if result == _core.float16 else result
    ends = np.array([start, start + step if length > 1 else start], result).astype(working)
    return astype(astype(steps, working) * np.diff(ends)[0] + ends[0], result, copy=False)


def mean(
    x: ArrayLike,
    /,
    axis: int | Sequence[int] | None = None,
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


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
    """Keep the elements between `min` and `max`, either of which may be None."""
    result = _core.tensor(x)
    if result.dtype.kind in "iu":
        # As in NumPy, a bound beyond the dtype's range binds nothing.
        limits = np.iinfo(result.dtype)
        min = None if isinstance(min, int) and min <= limits.min else min
        max = None if isinstance(max, int) and max >= limits.max else max
    if min is not None:
        result = _core.maximum(result, min)
    return result if max is None else _core.minimum(result, max)


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    items = list(arrays)
    if not items:
        raise ValueError("stack: needs at least one tensor")
    device = next((item.device for item in items if isinstance(item, Tensor)), None)
    tensors = [item if isinstance(item, Tensor) else asarray(item, device=device) for item in items]
    shape = tensors[0].shape
    for other in tensors:
        if other.shape != shape:
            raise ValueError(f"stack: shapes {shape} and {other.shape} differ")
    rank = len(shape) + 1
    if not -rank <= operator.index(axis) < rank:
        raise AxisError(axis, rank, "stack")
    new_axis = (*(slice(None),) * (axis % rank), None)
    return _core.concat([tensor[new_axis] for tensor in tensors], axis)
