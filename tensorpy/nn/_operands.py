"""What layers with several tensors share: one device, one dtype, and parameters that fit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Tensor, asarray, float16, float32, result_type
from .._functions.arguments import device_of


def as_tensors(x: ArrayLike, *others: ArrayLike | None) -> list[Any]:
    """Array-likes go to the device of the first tensor. None stays None."""
    if not isinstance(x, Tensor):
        x = asarray(x, device=device_of(*others))
    return [x, *(t if t is None or isinstance(t, Tensor) else _beside(x, t) for t in others)]


def _beside(x: Tensor, values: ArrayLike) -> Tensor:
    """As with an operator, a number takes the precision of the floats that it meets."""
    is_number = isinstance(values, int | float) and not isinstance(values, bool)
    return asarray(values, x.dtype if is_number and x.dtype.kind in "fc" else None, device=x.device)


def real_dtypes(op: str, *operands: Tensor | None) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The float dtype of the result, and the one to compute in: float16 is too coarse for sums."""
    result = result_type(*(x for x in operands if x is not None), 1.0)
    if result.kind == "c":
        raise TypeError(f"{op}: not defined for {result}")
    return result, float32 if result == float16 else result


def in_dtype(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    return x if x.dtype is dtype else asarray(x, dtype)


def check_fits(op: str, name: str, parameter: Tensor | None, shape: tuple[int, ...]) -> None:
    """Fails unless the parameter broadcasts to the shape without growing it."""
    own = () if parameter is None else parameter.shape
    trailing = shape[len(shape) - len(own) :]
    if own != trailing and (
        len(own) > len(shape) or any(a not in (1, b) for a, b in zip(own, trailing, strict=True))
    ):
        raise ValueError(f"{op}: {name} of shape {own} does not broadcast to {shape}")
