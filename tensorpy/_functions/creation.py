"""Tensors made from a rule."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._core import Device, Tensor, result_type
from .dtypes import astype

__all__ = ["arange"]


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
