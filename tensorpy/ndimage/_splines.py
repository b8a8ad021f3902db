"""B-splines: their weights, and the coefficients with which they pass through the samples."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, NDArray

from .._core import Tensor
from .._windows import correlated_along
from ..image._borders import Border
from ._arguments import Destination, Output, border_of, loaded, working_dtype

_MAX_ORDER = 5
# The response of the slowest order falls below 1e-40 within half of this.
_RESPONSE_PERIOD = 256


def checked_order(op: str, order: int, lowest: int = 0) -> int:
    if not lowest <= operator.index(order) <= _MAX_ORDER:
        raise RuntimeError(f"{op}: the spline order must be from {lowest} to 5, not {order}")
    return operator.index(order)


def spline_border(mode: str) -> Border:
    """How SciPy extends the coefficients."""
    if mode in ("reflect", "grid-mirror"):
        return "symmetric"
    return "wrap" if mode == "grid-wrap" else "reflect"


def spline_weights(fraction: Any, order: int) -> list[Any]:
    """Those of the order + 1 taps, for a point this far through a piece, by de Boor's rule."""
    weights: list[Any] = [1.0]
    for degree in range(1, order + 1):
        rising = [
            weight * ((fraction + (degree - 1 - i)) * (1 / degree))
            for i, weight in enumerate(weights)
        ]
        falling = [weight - part for weight, part in zip(weights, rising, strict=True)]
        weights = [falling[0], *map(operator.add, rising, falling[1:]), rising[-1]]
    return weights


@functools.cache
def _inverse(order: int, epsilon: float) -> NDArray[np.float64]:
    """The filter that undoes sampling the spline. It never ends, but falls exponentially."""
    samples = np.zeros(_RESPONSE_PERIOD)
    samples[np.arange(order + 1) - order // 2] = spline_weights(0.0 if order % 2 else 0.5, order)
    response = np.fft.irfft(1 / np.fft.rfft(samples).real)
    # The transform's own rounding hides the end of the tail, so that is extended by its ratio.
    known = int(np.argmax(abs(response) < 1e-6))
    ratio = response[known] / response[known - 1]
    response[known:] = response[known] * ratio ** np.arange(_RESPONSE_PERIOD - known)
    half = response[: np.argmax(abs(response) < epsilon)]
    weights = np.concatenate([half[:0:-1], half])
    return np.asarray(weights / weights.sum())


def coefficients(x: Tensor, axis: int, order: int, mode: str) -> Tensor:
    """Along one axis, in the dtype of x."""
    if order < 2 or x.size == 0 or x.shape[axis] == 1:
        return x
    weights = _inverse(order, float(np.finfo(x.dtype).eps))
    border = "symmetric" if mode == "nearest" else spline_border(mode)
    return correlated_along(x, axis, weights, weights.size // 2, border, 0)


def _filter(
    op: str, input: ArrayLike, order: int, axis: int | None, output: Output, mode: str
) -> Tensor:
    x = loaded(input, output)
    to = Destination(op, output, x.shape, x.dtype, x.dtype.kind == "c")
    border_of(op, mode)
    x = x.astype(working_dtype(x.device, x.dtype, to.dtype), copy=False)
    for each in range(x.ndim) if axis is None else [normalize_axis_index(axis, x.ndim, op)]:
        x = coefficients(x, each, order, mode)
    return to.take(x)


def spline_filter1d(
    input: ArrayLike,
    order: int = 3,
    axis: int = -1,
    output: Output = np.float64,
    mode: str = "mirror",
) -> Tensor:
    """`spline_filter` along one axis."""
    op = "spline_filter1d"
    return _filter(op, input, checked_order(op, order), axis, output, mode)


def spline_filter(
    input: ArrayLike, order: int = 3, output: Output = np.float64, mode: str = "mirror"
) -> Tensor:
    """The coefficients of the spline through the input, for use with `prefilter=False`."""
    op = "spline_filter"
    return _filter(op, input, checked_order(op, order, 2), None, output, mode)
