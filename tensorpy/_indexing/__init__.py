"""Indexing with arrays and masks, to read and to write. The engine handles basic keys itself."""

from typing import Any

from .. import _core
from .._core import Tensor
from .selection import Selection
from .writing import write


def _read_indexed(self: Tensor, key: Any, /) -> Tensor:
    return Selection(self, key).read()


def _write_indexed(self: Tensor, key: Any, value: Any, /) -> None:
    write(Selection(self, key), value)


def install() -> None:
    for method in (_read_indexed, _write_indexed):
        setattr(_core.Tensor, method.__name__, method)
