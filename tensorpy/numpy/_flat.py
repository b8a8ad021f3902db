"""`ndarray.flat`."""

import math
import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Tensor
from .._wrapping import Rules, wrapped


def _single(key: Any) -> Any:
    if key is None or (isinstance(key, tuple) and (len(key) > 1 or key == (None,))):
        raise IndexError("flat: takes one integer, slice or array as its index")
    return key


def _picked(x: Tensor, key: Any) -> Tensor:
    return _core.tensor(_core.reshape(x, -1)[_single(key)])


def _store(x: Tensor, key: Any, value: Any) -> None:
    """As in NumPy, the values repeat or are cut short to fit."""
    # A slice of a view needs no positions, and so no check of them.
    row = _core.reshape(x, -1)
    is_view = _core.same_base(row, x) and isinstance(key, int | slice)
    places = (row if is_view else _core.reshape(_core.addresses(x), -1))[_single(key)]
    values = _core.reshape(_core.asarray(value, x.dtype, device=x.device), -1)
    if places.ndim == 0 and values.size != 1:
        raise ValueError(f"flat: one element cannot take {values.size} values")
    if values.size and places.size:
        rounds = (math.ceil(places.size / values.size), values.size)
        repeated = _core.reshape(_core.broadcast_to(values, rounds), -1)[: places.size]
        if is_view:
            row[key] = _core.reshape(repeated, places.shape)
        else:
            _core.flat_base(x)[_core.reshape(places, -1)] = repeated


_pick, _put = wrapped(_picked, Rules.OF_NUMPY), wrapped(_store, Rules.OF_NUMPY)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["flatiter", Any], Any]:
    return lambda self, other: compare(self.copy(), other)


class flatiter:
    """The elements of an array in C order, to iterate over, read and write."""

    __module__ = "tensorpy.numpy"
    __slots__ = ("base", "index")

    def __init__(self, base: Tensor) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        shape = self.base.shape
        strides = [math.prod(shape[axis + 1 :]) or 1 for axis in range(len(shape))]
        return tuple(
            self.index // stride % (length or 1)
            for length, stride in zip(shape, strides, strict=True)
        )

    def copy(self, /) -> Any:
        return self[:]

    # The engine calls this in place of `__array__`, and so downloads nothing.
    _as_tensor = copy

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        element = self.base[self.coords]
        self.index += 1
        return element

    def __getitem__(self, key: Any) -> Any:
        return _pick(self.base, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _put(self.base, key, value.copy() if isinstance(value, flatiter) else value)

    def __array__(self, /, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.base, dtype, copy=copy).reshape(-1)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
