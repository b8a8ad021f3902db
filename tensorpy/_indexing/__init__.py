"""Indexing with arrays and masks, to read and to write. The engine handles basic keys itself."""

from typing import Any

from .._core import Tensor
from .._wrapping import as_of_call
from .selection import Selection
from .writing import write


@as_of_call
def read_indexed(x: Tensor, key: Any, /) -> Tensor:
    return Selection(x, key).read()


@as_of_call
def write_indexed(x: Tensor, key: Any, value: Any, /) -> None:
    write(Selection(x, key), value)
