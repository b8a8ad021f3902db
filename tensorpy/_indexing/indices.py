"""One array of indices: its conversion, and the check of its range."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Device, Tensor
from .._functions.arguments import holds_tensor
from .._jit.steps import guarded, guarded_later

Array: TypeAlias = Tensor | NDArray[Any]


@dataclass(frozen=True)
class InRange:
    """Int32 indices of our own making, which need no check."""

    indices: Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self.indices.shape


class Later:
    """Waits for checks of indices as its block ends, so that the block's work keeps the GPU busy.

    That work must be such that a stray index cannot harm it.
    """

    def __init__(self) -> None:
        self._checks: list[tuple[Callable[[], bool], str]] = []

    def add(self, is_stray: Tensor, message: str) -> None:
        self._checks.append((guarded_later(is_stray), message))

    def __enter__(self) -> "Later":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """A stray index may be the cause of another error, and so goes first."""
        if error is None or isinstance(error, Exception):
            for has_failed, message in self._checks:
                if has_failed():
                    raise IndexError(message) from None


# When a stray index on the device raises: at once, when a result is read, or as a block ends.
Wait: TypeAlias = bool | Later


def as_index_array(op: str, item: Any) -> Array:
    """Integers or bools. They stay on the host if they are there, where checking them is free."""
    if holds_tensor(item):
        x = _core.asarray(item)
        array: Array = x.dataSync() if _core.is_on_host(x) else x
    elif isinstance(item, np.ma.MaskedArray):
        raise TypeError(f"{op}: a masked array would lose its mask; pass its filled()")
    else:
        array = _core.host_array(op, item)
        if array.size == 0 and not isinstance(item, np.ndarray):
            array = array.astype(np.intp)
    if array.dtype.kind not in "biu":
        given = f"an array of {array.dtype}" if array.ndim else type(item).__name__
        raise IndexError(
            f"{op}: indices are integers, slices, None, ..., and arrays of integers or bools, "
            f"not {given}"
        )
    return array


def is_integer(item: Any) -> bool:
    if isinstance(item, Tensor | np.ndarray):
        return item.ndim == 0 and item.dtype.kind in "iu"
    return hasattr(item, "__index__") and not isinstance(item, bool | np.bool_)


def _wrap_on_host(indices: NDArray[Any], length: int, bounds: str, device: Device) -> Tensor:
    for extreme in map(operator.index, (indices.min(), indices.max())):
        if not -length <= extreme < length:
            raise IndexError(f"index {extreme} is out of bounds for {bounds}")
    narrow = indices.astype(np.int32)
    return _core.asarray(np.where(narrow < 0, narrow + length, narrow), device=device)


def from_start(indices: Array, length: int, bounds: str, device: Device, *, wait: Wait) -> Tensor:
    """The indices, of which there are some, as int32 from 0 up to `length`.

    Indices on the device are checked there. If `wait` is False, a stray one then raises only when
    a result that was made from them is read.
    """
    if isinstance(indices, np.ndarray):
        return _wrap_on_host(indices, length, bounds, device)
    if indices.device != device:
        raise ValueError(
            f"indexing: the tensor is on {device!r} and its indices on {indices.device!r}; "
            "move one with to_device()"
        )
    is_signed = indices.dtype.kind == "i"
    narrow = _core.asarray(indices, _core.int32)
    if is_signed:
        narrow = _core.where(narrow < 0, narrow + length, narrow)
    if 1 << (8 * indices.itemsize - is_signed) <= length:
        return narrow
    is_stray = _core.any((indices < -length) | (indices >= length))
    message = f"an index is out of bounds for {bounds}"
    if not wait:
        return _core.where(_core.check_index(is_stray, message), 0, narrow)
    if isinstance(wait, Later):
        wait.add(is_stray, message)
    elif guarded(is_stray):
        raise IndexError(message)
    return narrow


def on_axis(
    indices: Array | InRange, shape: tuple[int, ...], axis: int, device: Device, *, wait: Wait
) -> Tensor:
    """`from_start`, for an axis of this shape."""
    if isinstance(indices, InRange):
        return indices.indices
    length, bounds = shape[axis], f"axis {axis} of shape {shape}"
    return from_start(indices, length, bounds, device, wait=length == 0 or wait)
