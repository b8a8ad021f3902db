"""The windows that taper a signal, and the two special functions of filter design."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, result_type, where
from .._functions.arguments import check_size, device_of
from .._functions.factors import summed_in

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser", "sinc"]

# By the bytes of a float: where I0's asymptotic series takes over from its power series, and the
# terms that each needs there. The smallest asymptotic term is about exp(-2x), near the 2x-th.
_BESSEL_SERIES = {4: (8.5, 16), 8: (19.0, 35)}
# The series are in x / 8, which keeps their coefficients within float32.
_BESSEL_UNIT = 8


def sinc(x: ArrayLike) -> Tensor:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    x = asarray(x)
    result = result_type(x, 1.0)
    angle = asarray(x, summed_in(result)) * math.pi
    return asarray(where(angle == 0, 1, _core.sin(angle) / angle), result)


def _series(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    *others, highest = coefficients
    start: Any = highest
    total: Tensor = functools.reduce(lambda total, each: total * x + each, others[::-1], start)
    return total


def _bessel_parts(x: Tensor) -> tuple[Tensor, Tensor]:
    """The m and e for which I0(x) is `m * exp(e)`. x is not negative."""
    limit, terms = _BESSEL_SERIES[x.itemsize]
    factorial, unit = math.factorial, _BESSEL_UNIT
    power = [(unit**2 // 4) ** k / factorial(k) ** 2 for k in range(terms)]
    asymptotic = [
        factorial(2 * k) ** 2 / (factorial(k) ** 3 * (32 * unit) ** k) for k in range(terms)
    ]
    near = _series(_core.square(x * (1 / unit)), power)
    far = _series(unit / x, asymptotic) / _core.sqrt(x * (2 * math.pi))
    return where(x < limit, near, far), where(x < limit, 0, x)


def i0(x: ArrayLike) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    x = asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    result = result_type(x, 1.0)
    factor, exponent = _bessel_parts(abs(asarray(x, summed_in(result))))
    return asarray(factor * _core.exp(exponent), result)


def _window(op: str, M: SupportsFloat, shape: Callable[[Tensor], Tensor], *others: Any) -> Tensor:
    """`shape` takes each point's distance from the nearer end, which is 1 in the middle."""
    length, device, dtype = float(M), device_of(M, *others), result_type(float)
    if not math.isfinite(length):
        raise ValueError(f"{op}: M must be finite, not {length}")
    if length <= 1:
        return _core.ones(int(length == 1), dtype, device=device)
    count = math.ceil(length - 0.5)
    check_size(op, count)
    places = _core.counter(count, device)
    # In integers, so that the two halves are equal.
    from_start, from_end = asarray(places, dtype), asarray(count - 1 - places, dtype)
    return shape(_core.minimum(from_start, from_end + (length - count)) / ((length - 1) / 2))


def _raised_cosine(depths: Tensor) -> Tensor:
    return 0.5 - 0.5 * _core.cos(depths * math.pi)


def bartlett(M: SupportsFloat) -> Tensor:
    """A triangle of M points, which is 0 at both ends."""
    return _window("bartlett", M, lambda depths: depths)


def hanning(M: SupportsFloat) -> Tensor:
    """A raised cosine of M points, which is 0 at both ends."""
    return _window("hanning", M, _raised_cosine)


def hamming(M: SupportsFloat) -> Tensor:
    """A raised cosine of M points, which is 0.08 at both ends."""
    return _window("hamming", M, lambda depths: 0.08 + 0.92 * _raised_cosine(depths))


def blackman(M: SupportsFloat) -> Tensor:
    """M points of `0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)`, for t from 0 to 2 pi."""
    return _window("blackman", M, lambda depths: _series(_raised_cosine(depths), [0, 0.36, 0.64]))


def kaiser(M: SupportsFloat, beta: ArrayLike) -> Tensor:
    """M points of `i0(beta * sqrt(1 - t * t)) / i0(beta)`, for t from -1 to 1."""

    def shape(depths: Tensor) -> Tensor:
        # The divisor is one more element, so that it needs no shaders of its own.
        depths = _core.concat([depths, np.ones(1, depths.dtype)])
        steepness = abs(asarray(beta, depths.dtype, device=depths.device))
        factor, exponent = _bessel_parts(steepness * _core.sqrt(depths * (2 - depths)))
        return factor[:-1] / factor[-1] * _core.exp(exponent[:-1] - exponent[-1])

    return _window("kaiser", M, shape, beta)
