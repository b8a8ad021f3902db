"""Visiting elements, lines or axes from Python. The values stay on the device."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import Integers, axis_of, holds_tensor, integers_of
from .._functions.manipulation import common_shape, expand_dims, moveaxis
from .._wrapping import call_users

__all__ = ["apply_along_axis", "apply_over_axes", "broadcast", "ndenumerate"]


def _left_in_place(value: Any) -> Any:
    """What is on the host stays there, where to visit an element costs least."""
    return asarray(value) if holds_tensor(value) else np.asarray(value)


class _Elements:
    """Those of an array, broadcast to a shape, in C order."""

    def __init__(self, base: Any, shape: tuple[int, ...]) -> None:
        self.base, self.index, self._shape = base, 0, shape

    @property
    def coords(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.index, self._shape)))

    def __len__(self) -> int:
        return math.prod(self._shape)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        own = zip(self.coords[len(self._shape) - self.base.ndim :], self.base.shape, strict=True)
        self.index += 1
        return self.base[tuple(index % length for index, length in own)]


class ndenumerate:
    """Iterates over pairs of an index and the element there, in C order."""

    __module__ = "tensorpy"

    def __init__(self, arr: ArrayLike) -> None:
        self._array = _left_in_place(arr)
        self._indices = np.ndindex(self._array.shape)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], Any]:
        index = next(self._indices)
        return index, self._array[index]


def _arrays_in(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, broadcast):
            yield from (each.base for each in value.iters)
        else:
            yield _left_in_place(value)


class broadcast:
    """The shape that arrays broadcast to, and an iterator over tuples of their elements."""

    __module__ = "tensorpy"

    def __init__(self, *arrays: Any) -> None:
        bases = list(_arrays_in(arrays))
        self.shape = common_shape("broadcast", (x.shape for x in bases))
        self.size, self.numiter = math.prod(self.shape), len(bases)
        self.nd = self.ndim = len(self.shape)
        self.iters = tuple(_Elements(x, self.shape) for x in bases)
        self.index = 0

    def reset(self, /) -> None:
        """Start again from the first elements."""
        self.index = 0
        for each in self.iters:
            each.index = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple(map(next, self.iters))


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Tensor:
    """Call the function on each line along an axis. The axes of its results replace that one."""
    x = asarray(arr)
    axis = axis_of("apply_along_axis", axis, x.ndim)
    lines = moveaxis(x, axis, -1)
    if 0 in lines.shape[:-1]:
        raise ValueError(f"apply_along_axis: shape {x.shape} has no line along axis {axis}")
    results = (
        call_users(func1d, lines[index], *args, **kwargs)
        for index in itertools.product(*map(range, lines.shape[:-1]))
    )
    # Copied at once, since the function may give the same array each time.
    first = _core.tensor(next(results), device=x.device)
    rest = (_core.full(first.shape, each, first.dtype, device=x.device) for each in results)
    joined = _core.reshape(asarray([first, *rest]), lines.shape[:-1] + first.shape)
    return moveaxis(joined, range(-first.ndim, 0), range(axis, axis + first.ndim))


def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Integers) -> Tensor:
    """Call `func(x, axis)` for each axis in turn. One that it removes is put back with length 1."""
    x = asarray(a)
    for given in integers_of("apply_over_axes", "axes", axes):
        axis = axis_of("apply_over_axes", given, x.ndim)
        result = asarray(call_users(func, x, axis), device=x.device)
        if x.ndim - result.ndim not in (0, 1):
            raise ValueError(f"apply_over_axes: the function made {result.shape} of {x.shape}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x
