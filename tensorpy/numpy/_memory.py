"""An array's bytes: its strides and flags, and views of them as another dtype."""

from typing import Any

import numpy as np

from .. import _core
from .._core import NumpyTensor, Tensor
from .._functions.arguments import check_size
from .._wrapping import Rules, wrapped

_ABBREVIATIONS = {"W": "WRITEABLE", "O": "OWNDATA"}
_SHOWN = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")


def strides_of(x: Tensor) -> tuple[int, ...]:
    """In bytes. An axis of one element gets the stride that C order would give it."""
    strides, inner = [], 1
    for length, stride in zip(x.shape[::-1], _core.layout(x)[1][::-1], strict=True):
        strides.append(stride if length > 1 else inner)
        inner = abs(strides[-1]) * max(length, 1)
    return tuple(stride * x.itemsize for stride in reversed(strides))


def stand_in(x: Tensor) -> Any:
    """A NumPy array with the same layout, whose elements nothing may read."""
    return np.lib.stride_tricks.as_strided(
        np.empty(1, x.dtype), x.shape, strides_of(x), writeable=_core.is_writable(x)
    )


def placed(
    x: Tensor, dtype: np.dtype[Any], shape: Any, strides: tuple[int, ...], offset: int
) -> Tensor | None:
    """A view of the bytes under x, if it lies on whole elements. The offset counts from x."""
    offset += _core.layout(x)[0] * x.itemsize
    base = _core.reinterpreted_base(x, dtype)
    steps = [stride if length > 1 else 0 for length, stride in zip(shape, strides, strict=True)]
    if base is None or any(step % dtype.itemsize for step in (offset, *steps)):
        return None
    return _core.strided(
        base, shape, [step // dtype.itemsize for step in steps], offset // dtype.itemsize
    )


def _viewed_as(x: Tensor, dtype: Any) -> Tensor:
    dtype = _core.result_type(np.dtype(dtype))
    shape, strides = x.shape, strides_of(x)
    if dtype.itemsize != x.itemsize:
        if x.ndim == 0:
            raise ValueError("view: a 0-d array can only become a dtype of the same size")
        if strides[-1] != x.itemsize and shape[-1] > 1 and x.size:
            raise ValueError("view: for a dtype of another size, the last axis must be contiguous")
        length, rest = divmod(shape[-1] * x.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"view: {shape[-1]} of {x.dtype} make no whole number of {dtype}")
        check_size("view", x.nbytes // dtype.itemsize)
        shape, strides = (*shape[:-1], length), (*strides[:-1], dtype.itemsize)
    view = placed(x, dtype, shape, strides, 0)
    if view is None:
        # A write to a copy must fail rather than be lost.
        view = _viewed_as(_core.tensor(x), dtype)
        _core.set_writable(view, False)
    return view


def _part_of(z: Tensor, is_imaginary: bool) -> Tensor:
    if z.dtype.kind != "c":
        return z.imag if is_imaginary else z
    return _viewed_as(z[..., None], np.finfo(z.dtype).dtype)[..., int(is_imaginary)]


viewed_as = wrapped(_viewed_as, Rules.OF_NUMPY, is_method=True, gives_arrays=True)
part_of = wrapped(_part_of, Rules.OF_NUMPY, is_method=True, gives_arrays=True)


def set_writable(x: NumpyTensor, writable: bool) -> None:
    if writable and x.base is not None and not _core.is_writable(x.base):
        raise ValueError("setflags: a view of a read-only array cannot be made writable")
    _core.set_writable(x, writable)
    offset, strides = _core.layout(x)
    if writable and not _core.is_writable(_core.strided(x, x.shape, strides, offset)):
        _core.set_writable(x, False)
        raise ValueError("setflags: an array whose elements overlap cannot be made writable")


class Flags:
    """NumPy's `flags`. Only `writeable` can be set."""

    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def writeable(self) -> bool:
        return _core.is_writable(self._array)

    @writeable.setter
    def writeable(self, value: bool) -> None:
        set_writable(self._array, value)

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(stand_in(self._array).flags, name)

    def __getitem__(self, name: str) -> Any:
        is_own = _ABBREVIATIONS.get(name, name) == "OWNDATA"
        return self.owndata if is_own else stand_in(self._array).flags[name]

    def __setitem__(self, name: str, value: bool) -> None:
        if _ABBREVIATIONS.get(name, name) != "WRITEABLE":
            raise KeyError(f"flags: only WRITEABLE can be set, not {name!r}")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in _SHOWN)
