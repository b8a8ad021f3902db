"""Indexing with arrays and masks, to read and to write. The engine handles basic keys itself."""

from typing import Any

from .._core import Tensor
from .selection import Selection
from .writing import write


def read_indexed(x: Tensor, key: Any, /) -> Tensor:
    return Selection(x, key).read()


def write_indexed(x: Tensor, key: Any, value: Any, /) -> None:
    write(Selection(x, key), value)
