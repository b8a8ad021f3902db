"""Extending a tensor past its edges."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, where
from .arguments import MAX_ELEMENTS, axis_of, values_of
from .remapping import AxisMap, coordinates, remap

__all__ = ["pad"]

# Each rule takes indices that count from the axis's first element, and so may be negative, to
# indices within the axis. Only `wide` pads, which pass the far edge of a copy, need a remainder.


def _constant(indices: Tensor, length: int, wide: bool) -> Tensor:
    # What is read outside the axis is replaced afterwards.
    return indices


def _edge(indices: Tensor, length: int, wide: bool) -> Tensor:
    return _core.minimum(_core.maximum(indices, 0), length - 1)


def _reflect(indices: Tensor, length: int, wide: bool) -> Tensor:
    last = length - 1
    folded = indices % max(2 * last, 1) if wide else abs(indices)
    return last - abs(last - folded)


def _symmetric(indices: Tensor, length: int, wide: bool) -> Tensor:
    folded = indices % (2 * length) if wide else _core.maximum(indices, ~indices)
    beyond = folded - length
    return where(beyond < 0, folded, length - 1 - beyond)


def _wrap(indices: Tensor, length: int, wide: bool) -> Tensor:
    if wide:
        return indices % length
    return where(indices < 0, indices + length, where(indices < length, indices, indices - length))


_RULES: dict[str, Callable[[Tensor, int, bool], Tensor]] = {
    "constant": _constant,
    "edge": _edge,
    "reflect": _reflect,
    "symmetric": _symmetric,
    "wrap": _wrap,
}


MODES = tuple(_RULES)


def _axis_map(mode: str, length: int, before: int, after: int) -> AxisMap:
    wide = max(before, after) >= length
    return AxisMap(before + length + after, lambda i: _RULES[mode](i - before, length, wide))


def _check_pairs(name: str, shape: tuple[int, ...], rank: int) -> None:
    rows, columns = (1, 1, *shape)[-2:]
    if len(shape) > 2 or rows not in (1, rank) or columns not in (1, 2):
        raise ValueError(
            f"pad: {name} of shape {shape} is not one value, a pair, or a pair for each of "
            f"{rank} axes"
        )


def _widths(pad_width: Any, rank: int) -> list[list[int]]:
    """The widths before and after each axis."""
    if isinstance(pad_width, Mapping):
        given = {axis_of("pad", axis, rank): width for axis, width in pad_width.items()}
        return [_widths(given.get(axis, 0), 1)[0] for axis in range(rank)]
    widths = values_of("pad", pad_width)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width takes integers, not {pad_width!r}")
    if (widths < 0).any():
        raise ValueError(f"pad: pad_width must not be negative, but is {pad_width!r}")
    _check_pairs("pad_width", widths.shape, rank)
    pairs: list[list[int]] = np.broadcast_to(widths, (rank, 2)).tolist()
    return pairs


def _fill_margins(padded: Tensor, widths: list[list[int]], values: Tensor) -> Tensor:
    """As in NumPy, a corner takes the value of its last axis."""
    margins = {}
    for axis, (before, after) in enumerate(widths):
        indices = coordinates(padded, padded.shape, axis)
        if before:
            margins[axis, 0] = indices < before
        if after:
            margins[axis, 1] = indices >= padded.shape[axis] - after
    if margins and values.ndim == 0:
        return where(functools.reduce(_core.logical_or, margins.values()), values, padded)
    for side, margin in margins.items():
        padded = where(margin, _core.broadcast_to(values, (padded.ndim, 2))[side], padded)
    return padded


def pad(
    x: ArrayLike,
    /,
    pad_width: ArrayLike | Mapping[int, ArrayLike],
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: ArrayLike | None = None,
) -> Tensor:
    """Extend each axis at both ends. The result is lazy, and fuses into whatever reads it.

    `pad_width` and `constant_values` are one value, a (before, after) pair, or a pair an axis.
    """
    if mode not in _RULES:
        raise ValueError(f"pad: mode must be one of {list(_RULES)}, not {mode!r}")
    if constant_values is not None and mode != "constant":
        raise ValueError(f"pad: constant_values does not apply to mode {mode!r}")
    # An array is converted only once the result is known to fit.
    x = x if isinstance(x, np.ndarray) else asarray(x)
    widths = _widths(pad_width, x.ndim)
    shape = [length + sum(pair) for length, pair in zip(x.shape, widths, strict=True)]
    if math.prod(shape) > MAX_ELEMENTS:
        raise ValueError(f"pad: shape {tuple(shape)} passes the limit of {MAX_ELEMENTS} elements")
    x = asarray(x)
    maps = {i: _axis_map(mode, x.shape[i], *pair) for i, pair in enumerate(widths) if any(pair)}
    if mode != "constant" and any(x.shape[axis] == 0 for axis in maps):
        raise ValueError(f"pad: mode {mode!r} cannot extend an empty axis of shape {x.shape}")
    padded = remap(x, maps) if x.size else _core.zeros(shape, x.dtype, device=x.device)
    if mode != "constant":
        return padded
    values = asarray(0 if constant_values is None else constant_values, x.dtype, device=x.device)
    _check_pairs("constant_values", values.shape, x.ndim)
    return _fill_margins(padded, widths, values)
