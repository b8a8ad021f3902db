"""Printing a tensor as NumPy would, reading only the elements that are shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Tensor, concat
from ._functions.arguments import along


def _edges(x: Tensor, count: int) -> NDArray[Any]:
    """The first and last `count` along each long axis, with a filler for NumPy to elide."""
    long_axes = [axis for axis, length in enumerate(x.shape) if length > 2 * count]
    for axis in sorted(long_axes, key=lambda axis: -x.shape[axis]):
        x = concat([x[along(axis, slice(count))], x[along(axis, slice(-count, None))]], axis=axis)
    shown = x.dataSync()
    for axis in long_axes:
        shown = np.insert(shown, count, 0, axis=axis)
    return shown


def _is_summarised(x: Tensor) -> bool:
    return x.ndim > 0 and x.size > np.get_printoptions()["threshold"]


def _format_values(x: Tensor, separator: str, prefix: str = "", suffix: str = "") -> str:
    options: dict[str, Any] = {"separator": separator, "prefix": prefix, "suffix": suffix}
    if not _is_summarised(x):
        return np.array2string(x.dataSync(), **options)
    count = max(np.get_printoptions()["edgeitems"], 1)
    return np.array2string(_edges(x, count), threshold=0, edgeitems=count, **options)


def tensor_repr(self: Tensor) -> str:
    if self.disposed:
        return f"Tensor(<disposed>, shape={self.shape}, dtype={self.dtype})"
    prefix = "Tensor("
    text = prefix + _format_values(self, ", ", prefix, ",") + ","
    hides_shape = _is_summarised(self) or (self.size == 0 and self.ndim > 1)
    extras = (f"shape={self.shape}, " if hides_shape else "") + f"dtype={self.dtype})"
    fits = len(text.rpartition("\n")[2]) + 1 + len(extras) <= np.get_printoptions()["linewidth"]
    return text + (" " if fits else "\n" + " " * len(prefix)) + extras


def tensor_str(self: Tensor) -> str:
    if self.disposed:
        return tensor_repr(self)
    return _format_values(self, " ") if self.ndim else str(self.dataSync())


def tensor_format(self: Tensor, spec: str, /) -> str:
    return format(self.item(), spec) if spec else tensor_str(self)
