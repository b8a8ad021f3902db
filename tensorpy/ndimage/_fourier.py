"""Filters that multiply a Fourier transform.

With `n` of 0 or more, the input is a real transform along `axis`, of a signal of that length.
"""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from .._routines.windows import sinc
from ._arguments import Destination, Floats, Output, for_each, loaded, working_dtype


def _multiplied(
    op: str,
    input: ArrayLike,
    sizes: Floats,
    n: int,
    axis: int,
    output: Output,
    response: Callable[[list[Tensor], list[float]], Tensor],
) -> Tensor:
    """`response` gets each axis's frequencies times its size, and the sizes."""
    x = loaded(input, output)
    axis, is_shift = normalize_axis_index(axis, x.ndim, op), op == "fourier_shift"
    kept = "FD" if is_shift else "fFD"
    default = x.dtype if x.dtype.char in kept else _core.complex128 if is_shift else _core.float64
    to = Destination(op, output, x.shape, default)
    if to.dtype.char not in ("FD" if is_shift else "fdFD"):
        raise RuntimeError(f"{op}: an output of {to.dtype} is not supported")
    x = x.astype(working_dtype(x.device, x.dtype, to.dtype))
    factors, scaled = [float(each) for each in for_each(op, "the size", sizes, x.ndim)], []
    for i, (length, factor) in enumerate(zip(x.shape, factors, strict=True)):
        index = _core.counter(length, x.device).reshape(length, *[1] * (x.ndim - 1 - i))
        if i == axis and n >= 0:
            length = n
        else:
            index = _core.where(2 * index < length, index, index - length)
        scaled.append(index.astype(np.finfo(x.dtype).dtype) * (factor / max(length, 1)))
    return to.take(x * response(scaled, factors))


def _squared_length(components: list[Tensor]) -> Tensor:
    return functools.reduce(_core.add, (each * each for each in components))


def fourier_gaussian(
    input: ArrayLike, sigma: Floats, n: int = -1, axis: int = -1, output: Output = None
) -> Tensor:
    """Multiply by the transform of a Gaussian."""

    def response(scaled: list[Tensor], _: list[float]) -> Tensor:
        return _core.exp(_squared_length(scaled) * (-2 * math.pi**2))

    return _multiplied("fourier_gaussian", input, sigma, n, axis, output, response)


def fourier_uniform(
    input: ArrayLike, size: Floats, n: int = -1, axis: int = -1, output: Output = None
) -> Tensor:
    """Multiply by the transform of a box."""

    def response(scaled: list[Tensor], _: list[float]) -> Tensor:
        return functools.reduce(_core.multiply, map(sinc, scaled))

    return _multiplied("fourier_uniform", input, size, n, axis, output, response)


def _ellipsoid(scaled: list[Tensor], sizes: list[float]) -> Tensor:
    """A ball's transform is that of its cross-sections, which Gauss's rules sum exactly enough."""
    if len(scaled) > 3:
        raise NotImplementedError("fourier_ellipsoid: takes one to three axes")
    radius = _core.sqrt(_squared_length(scaled)) * math.pi
    count = math.ceil(math.pi * math.hypot(*sizes) / 2) + 12
    if len(scaled) == 2:
        angles = np.arange(1, count + 1) * math.pi / (count + 1)
        places, weights = np.cos(angles), np.sin(angles) ** 2
    else:
        places, weights = np.polynomial.legendre.leggauss(count)
        weights *= (1 - places**2) ** (len(scaled) // 2)
    pairs: Iterable[tuple[float, float]] = zip(
        places.tolist(), (weights / weights.sum()).tolist(), strict=True
    )
    return functools.reduce(_core.add, (_core.cos(radius * at) * weight for at, weight in pairs))


def fourier_ellipsoid(
    input: ArrayLike, size: Floats, n: int = -1, axis: int = -1, output: Output = None
) -> Tensor:
    """Multiply by the transform of an ellipsoid with these diameters."""
    return _multiplied("fourier_ellipsoid", input, size, n, axis, output, _ellipsoid)


def fourier_shift(
    input: ArrayLike, shift: Floats, n: int = -1, axis: int = -1, output: Output = None
) -> Tensor:
    """Multiply by the phases that move the signal toward higher indices."""

    def response(scaled: list[Tensor], _: list[float]) -> Tensor:
        return _core.exp(functools.reduce(_core.add, scaled) * (-2j * math.pi))

    return _multiplied("fourier_shift", input, shift, n, axis, output, response)
