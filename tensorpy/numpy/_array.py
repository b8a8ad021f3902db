"""`ndarray`: a tensor that follows NumPy's rules, and has the rest of NumPy's methods."""

import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import GenericAlias, ModuleType
from typing import Any, Self, cast

import numpy as np

import tensorpy

from .. import _core
from .._core import NumpyTensor, Tensor
from .._functions.arguments import integers_of
from .._printing import as_printed
from .._wrapping import Rules, wrapped
from ._flat import flatiter
from ._memory import Flags, part_of, placed, set_writable, strides_of, viewed_as

# Looked up now, since `sys.modules` is empty for a `__del__` at exit.
_NAMESPACE = sys.modules["tensorpy.numpy"]


def _made(shape: Any, dtype: Any, buffer: Any, offset: int, strides: Any, order: Any) -> Tensor:
    if buffer is None and strides is None:
        return tensorpy.empty(shape, dtype, order or "C")
    dtype = _core.result_type(float if dtype is None else dtype)
    if isinstance(buffer, Tensor):
        # NumPy checks the arguments. Pages that nothing touches cost nothing.
        like = np.ndarray(shape, dtype, np.empty(buffer.nbytes, np.uint8), offset, strides, order)
        if (
            Flags(buffer).forc
            and (view := placed(buffer, dtype, like.shape, like.strides, offset)) is not None
        ):
            return view
    return _core.tensor(np.ndarray(shape, dtype, buffer, offset, strides, order))


def _resized(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Keeps the elements in their order in memory, and adds zeros."""
    is_fortran = Flags(x).fnc
    result = _core.zeros(shape[::-1] if is_fortran else shape, x.dtype, device=x.device)
    kept = min(x.size, result.size)
    _core.reshape(result, -1)[:kept] = _core.reshape(x.T if is_fortran else x, -1)[:kept]
    return result.T if is_fortran else result


def _swapped(x: Tensor) -> Tensor:
    part = x.itemsize // (2 if x.dtype.kind == "c" else 1)
    rows = viewed_as(_core.reshape(x, -1, copy=True), np.uint8).reshape(-1, part)
    return viewed_as(_core.reshape(rows[:, ::-1], -1, copy=True), x.dtype).reshape(x.shape)


_make = wrapped(_made, Rules.OF_NUMPY, gives_arrays=True)
_swap = wrapped(_swapped, Rules.OF_NUMPY, is_method=True, gives_arrays=True)


def restore(kind: type, values: Tensor) -> Any:
    """Pickles name this function, so it must never move."""
    return _core.as_array(values, kind)


def _method_of(name: str) -> Callable[..., Any]:
    """The function of this name, whose first parameter is the array."""

    def method(self: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(tensorpy, name)(self, *args, **kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"As the function `{name}`."
    return method


class Common(NumpyTensor):
    """What arrays and scalars share."""

    __slots__ = ()

    argpartition, choose = _method_of("argpartition"), _method_of("choose")

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, along each axis."""
        return strides_of(self)

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, is writable, and is no view."""
        return Flags(self)

    @property
    def flat(self) -> flatiter:
        """The elements in C order, to iterate over, read and write."""
        return flatiter(self)

    @property
    def real(self) -> Any:
        """The real parts, as a view."""
        return part_of(self, False)

    @property
    def imag(self) -> Any:
        """The imaginary parts, as a view. Those of a real array are read-only zeros."""
        return part_of(self, True)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        # The values themselves and not their address, so that they live while they are used.
        values = self.__array__()
        return values.__array_interface__ | {"data": values}

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        super().__array_namespace__(api_version=api_version)
        return _NAMESPACE

    def view(self, dtype: Any = None, type: Any = None) -> Any:
        """The same bytes as another dtype, or as a subclass. Writes show through."""
        if type is None and _is_array_class(dtype):
            dtype, type = None, dtype
        view = viewed_as(self, self.dtype if dtype is None else dtype)
        if type is None or not isinstance(view, ndarray):
            return view
        if type is np.ndarray:
            return view.dataSync()
        if not _is_array_class(type):
            raise ValueError(f"view: type must be a subclass of ndarray, not {type!r}")
        return _core.as_array(view, type)

    def compress(self, condition: Any, axis: Any = None, out: Any = None) -> Any:
        """The slices along an axis at which the condition is true."""
        return tensorpy.compress(condition, self, axis, out)

    def byteswap(self, inplace: bool = False) -> Any:
        """The values that the elements' bytes give in reverse."""
        if not inplace:
            return _swap(self)
        self[...] = _swap(self)
        return self

    def tobytes(self, order: Any = "C") -> bytes:
        """The bytes of the values."""
        is_fortran = order == "F" or (order == "A" and self.flags.fnc)
        return self.dataSync().tobytes("F" if is_fortran else order)

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Read the values and write them to a file, as bytes or as text."""
        self.dataSync().tofile(fid, sep, format)

    def dumps(self) -> bytes:
        """A pickle of the array."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write a pickle of the array to a file or a path."""
        is_path = isinstance(file, str | os.PathLike)
        (Path(file).write_bytes if is_path else file.write)(self.dumps())


def _is_array_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, ndarray | np.ndarray)


class ndarray(Common):
    """An array on a device. It is a Tensor, and brings NumPy's rules to each op that it is in."""

    __module__ = "tensorpy.numpy"
    __slots__ = ()
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    put = _method_of("put")

    def __new__(
        cls,
        shape: Any,
        dtype: Any = None,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: Any = None,
    ) -> Self:
        array = _make(shape, dtype, buffer, offset, strides, order)
        return cast("Self", array if cls is ndarray else _core.as_array(array, cls))

    def __setattr__(self, name: str, value: Any) -> None:
        """Here, and not in properties, so that to get `shape` or `dtype` runs no Python code."""
        if name == "shape":
            _core.become(self, self._reshaped_in_place(value))
        elif name == "dtype":
            _core.become(self, viewed_as(self, value))
        elif name == "imag" and self.dtype.kind != "c":
            raise TypeError(f"imag: an array of {self.dtype} has no imaginary part to set")
        elif name in ("real", "imag", "flat"):
            getattr(self, name)[...] = value
        else:
            super().__setattr__(name, value)

    def _reshaped_in_place(self, shape: Any) -> Tensor:
        view = _core.reshape(self, shape)
        if not _core.same_base(view, self):
            raise AttributeError(f"shape: the array needs a copy to become {shape}; use reshape()")
        return view

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Change the shape and the size in place. New elements are zero."""
        if shape in ((), (None,)):
            return
        lengths = integers_of("resize", "a shape", shape[0] if len(shape) == 1 else shape)
        if not self.flags.forc:
            raise ValueError("resize: the array's elements must lie together")
        if np.prod(lengths) == self.size and min(lengths, default=0) >= 0:
            is_fortran = self.flags.fnc
            view = _core.reshape(self.T, lengths[::-1]).T if is_fortran else self.reshape(lengths)
            return _core.become(self, view)
        if self.base is not None or (refcheck and _core.count_views(self)):
            raise ValueError("resize: the array is a view, or has views; use the function resize")
        _core.become(self, _resized(self, lengths))

    def partition(
        self, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
    ) -> None:
        """As the function `partition`, in place."""
        self[...] = tensorpy.partition(self, kth, axis, kind, order)

    def setflags(self, write: Any = None, align: Any = None, uic: Any = None) -> None:
        """Make the array read-only, or writable again."""
        if uic:
            raise ValueError("setflags: WRITEBACKIFCOPY cannot be set")
        if write is not None:
            set_writable(self, bool(write))

    def __repr__(self) -> str:
        return super().__repr__() if self.disposed else repr(as_printed(self))

    def __str__(self) -> str:
        return repr(self) if self.disposed else str(as_printed(self))

    def __format__(self, spec: str, /) -> str:
        return format(as_printed(self), spec)

    def __reduce_ex__(self, protocol: Any, /) -> tuple[Any, ...]:
        return restore, (type(self), _core.tensor(self)), getattr(self, "__dict__", None)
