"""Random 64-bit words, and the exact arithmetic that turns them into numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Device, Tensor

WORD = 2**64
_LOW_HALF = 2**32 - 1


def words(key: int, first: int, count: int, device: Device | None) -> Tensor:
    """Word `i` depends on `key` and `first + i` alone, so it is the same whenever computed."""
    return _core.threefry(_core.counter(count, device).astype(_core.uint64) + first % WORD, key)


def below_one(bits: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """Evenly spaced floats in [0, 1), from as many top bits as the dtype holds exactly."""
    precision = np.finfo(dtype).nmant + 1
    top = bits >> (64 - precision)
    return (top if precision > 32 else top.astype(_core.int32)).astype(dtype) * 2.0**-precision


def above_zero(bits: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """Floats in (0, 1] that keep every bit near zero, where a logarithm makes the tail."""
    return (bits | 1).astype(dtype) * 2.0**-64


def multiply_high(a: Tensor, b: Tensor) -> Tensor:
    """The upper word of the product of two words."""
    a_low, a_high, b_low, b_high = a & _LOW_HALF, a >> 32, b & _LOW_HALF, b >> 32
    first = a_high * b_low + ((a_low * b_low) >> 32)
    second = a_low * b_high + (first & _LOW_HALF)
    return a_high * b_high + (first >> 32) + (second >> 32)


def below_small(bits: Tensor, span: ArrayLike) -> Tensor:
    """Integers below `span`, which is at most 2**32. Chances differ by 1 part in 2**32 at most."""
    return ((bits >> 32) * span + (((bits & _LOW_HALF) * span) >> 32)) >> 32


def below_large(upper: Tensor, lower: Tensor, span: ArrayLike) -> Tensor:
    """Integers below `span`, where 0 means 2**64: the whole part of a 128-bit fraction of it."""
    span = _core.asarray(span, device=upper.device)
    middle = upper * span
    carry = middle + multiply_high(lower, span) < middle
    scaled = multiply_high(upper, span) + carry
    return _core.where(span == 0, upper, scaled)
