"""Indexing with arrays and masks, to read and to write. The engine handles basic keys itself."""

from typing import Any

from .. import _core
from .._core import Tensor
from .._functions.searching import true_positions
from .._orders import is_contiguous
from .._wrapping import as_of_call
from .along_axis import selection_of
from .writing import converted, write


def _masks_all(key: Any, x: Tensor) -> bool:
    """This commonest of keys needs no `Selection`, which takes longer than its kernels."""
    is_mask = isinstance(key, Tensor) and key.dtype == _core.bool and key.device is x.device
    return is_mask and key.shape == x.shape and is_contiguous(x)


@as_of_call
def read_indexed(x: Tensor, key: Any, /) -> Tensor:
    if _masks_all(key, x):
        return _core.gather(x, true_positions(key))
    return selection_of(x, key).read()


@as_of_call
def write_indexed(x: Tensor, key: Any, value: Any, /) -> None:
    if isinstance(value, Tensor) and value.ndim == 1 and _masks_all(key, x):
        # They ascend already.
        positions, offset = true_positions(key), _core.layout(x)[0]
        values = converted(value, positions.shape, x)
        _core.scatter(x, positions + offset if offset else positions, values)
    else:
        write(selection_of(x, key), value)
