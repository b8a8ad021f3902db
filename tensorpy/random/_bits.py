"""The arithmetic that turns random 64-bit words into numbers."""

import math
from typing import Any

import numpy as np

from .._core import float32, float64, int32, int64, uint64
from ._math import cast, cos, log, log1p, sqrt, tan, where

WORD = 2**64
_LOW_HALF = 2**32 - 1
# The bits of a significand, by the bytes of a float.
PRECISIONS = {2: 11, 4: 24, 8: 53}


def below_one(bits: Any, dtype: np.dtype[Any]) -> Any:
    """Evenly spaced floats in [0, 1), from as many top bits as the dtype holds exactly."""
    precision = PRECISIONS[dtype.itemsize]
    top = bits >> (64 - precision)
    return cast(top if precision > 32 else cast(top, int32), dtype) * 2.0**-precision


def above_zero(bits: Any, dtype: np.dtype[Any]) -> Any:
    """Floats in (0, 1] that keep every bit near zero, where a logarithm makes the tail."""
    return cast(bits | 1, dtype) * 2.0**-64


def coin(bits: Any) -> Any:
    """The one bit that `above_zero` leaves unused."""
    return (bits & 1) == 1


def signed(magnitude: Any, bits: Any) -> Any:
    return where(coin(bits), magnitude, -magnitude)


def exponential(bits: Any, dtype: np.dtype[Any]) -> Any:
    """Near zero these are as far apart as floats near one, and zero itself occurs."""
    return abs(log(above_zero(bits, dtype)))


def fine_exponential(bits: Any, dtype: np.dtype[Any]) -> Any:
    """Positive, and with every digit near zero too, for formulas that make a tail of that end."""
    tail = 0.5 * above_zero(bits, dtype)
    return -where(coin(bits), log(tail), log1p(-tail))


def cauchy(bits: Any, dtype: np.dtype[Any]) -> Any:
    return signed(1 / tan(math.pi / 2 * above_zero(bits, dtype)), bits)


def words_for_normal(dtype: np.dtype[Any]) -> int:
    return 2 if dtype == float64 else 1


def normal(words: list[Any], dtype: np.dtype[Any]) -> Any:
    """Box and Muller's method, which unlike NumPy's never rejects a draw."""
    angular = words[-1]
    # A float32 angle takes 24 bits, and the radius the other 40.
    radial = (angular << 24) | 2**23 if dtype == float32 else words[0]
    return sqrt(-2 * log(above_zero(radial, dtype))) * cos(math.tau * below_one(angular, dtype))


def multiply_high(a: Any, b: Any) -> Any:
    """The upper word of the product of two words."""
    a_low, a_high, b_low, b_high = a & _LOW_HALF, a >> 32, b & _LOW_HALF, b >> 32
    first = a_high * b_low + ((a_low * b_low) >> 32)
    second = a_low * b_high + (first & _LOW_HALF)
    return a_high * b_high + (first >> 32) + (second >> 32)


def below(bits: Any, span: Any) -> Any:
    """Int64 values below an int64 `span`. Chances differ by 2**-64 at most."""
    return cast(multiply_high(bits, cast(span, uint64)), int64)


def below_small(bits: Any, span: Any) -> Any:
    """Integers below `span`, which is at most 2**32. Chances differ by 1 part in 2**32 at most."""
    return ((bits >> 32) * span + (((bits & _LOW_HALF) * span) >> 32)) >> 32


def below_large(upper: Any, lower: Any, span: Any) -> Any:
    """Integers below `span`, where 0 means 2**64: the whole part of a 128-bit fraction of it."""
    middle = upper * span
    carry = middle + multiply_high(lower, span) < middle
    return where(span == 0, upper, multiply_high(upper, span) + cast(carry, uint64))
