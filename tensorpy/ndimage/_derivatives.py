"""Laplacians and the lengths of gradients, from a derivative along each axis."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from ._arguments import Floats, Ints, Modes, Output, axes_in, for_each, like, loaded
from ._linear import correlate1d, gaussian_filter


def _combined(
    op: str,
    input: ArrayLike,
    derivative: Callable[..., Any],
    output: Output,
    mode: Modes,
    cval: complex,
    axes: Ints | None,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
) -> Tensor:
    x = loaded(input, output)
    to, chosen = like(op, output, x), axes_in(op, axes, x.ndim)
    parts = [
        loaded(derivative(x, axis, to.dtype, own, cval, *extra_arguments, **extra_keywords or {}))
        for axis, own in zip(chosen, for_each(op, "mode", mode, len(chosen)), strict=True)
    ]
    if not parts:
        return to.take(x)
    if op.endswith("laplace"):
        return to.take(functools.reduce(_core.add, parts))
    squares = functools.reduce(_core.add, (part * part for part in parts))
    return to.take(_core.sqrt(squares))


def generic_laplace(
    input: ArrayLike,
    derivative2: Callable[..., Any],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Ints | None = None,
) -> Tensor:
    """The sum of `derivative2(input, axis, dtype, mode, cval, ...)` over the axes."""
    extras = extra_arguments, extra_keywords
    return _combined("generic_laplace", input, derivative2, output, mode, cval, axes, *extras)


def generic_gradient_magnitude(
    input: ArrayLike,
    derivative: Callable[..., Any],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Ints | None = None,
) -> Tensor:
    """The length of `derivative(input, axis, dtype, mode, cval, ...)` over the axes."""
    op, extras = "generic_gradient_magnitude", (extra_arguments, extra_keywords)
    return _combined(op, input, derivative, output, mode, cval, axes, *extras)


def laplace(
    input: ArrayLike,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
) -> Tensor:
    """The sum of the second differences."""

    def difference(x: Tensor, *settings: Any) -> Tensor:
        return correlate1d(x, [1, -2, 1], *settings)

    return _combined("laplace", input, difference, output, mode, cval, axes)


def _smoothed(
    op: str, order: int, sigma: Floats, axes: Ints | None, options: Mapping[str, Any]
) -> Callable[..., Tensor]:
    def derivative(x: Tensor, axis: int, *settings: Any) -> Tensor:
        chosen = axes_in(op, axes, x.ndim)
        orders = [order * (each == axis) for each in chosen]
        return gaussian_filter(x, sigma, orders, *settings, axes=chosen, **options)

    return derivative


def gaussian_laplace(
    input: ArrayLike,
    sigma: Floats,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    **kwargs: Any,
) -> Tensor:
    """The Laplacian of the smoothed input. Other keywords go to `gaussian_filter`."""
    op = "gaussian_laplace"
    return _combined(op, input, _smoothed(op, 2, sigma, axes, kwargs), output, mode, cval, axes)


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: Floats,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    **kwargs: Any,
) -> Tensor:
    """The length of the smoothed input's gradient. Other keywords go to `gaussian_filter`."""
    op = "gaussian_gradient_magnitude"
    return _combined(op, input, _smoothed(op, 1, sigma, axes, kwargs), output, mode, cval, axes)
