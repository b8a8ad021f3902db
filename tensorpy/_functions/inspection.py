"""Questions about the namespace, its devices, and shapes."""

import math
import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Device, Tensor, result_type
from .arguments import MAX_RANK, Integers, axes_of, holds_tensor
from .dtypes import Kind, isdtype

__all__ = ["__array_api_version__", "__array_namespace_info__", "ndim", "shape", "size"]

__array_api_version__ = "2025.12"

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)
# The standard has no float16.
_DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
)
_DOUBLES = ("float64", "complex128")
# Looked up now, since `sys.modules` is empty for a `__del__` at exit.
PACKAGE = sys.modules["tensorpy"]


def _device_of(op: str, device: Device | None) -> Device:
    if device is not None and not isinstance(device, Device):
        raise TypeError(f"{op}: device must be a Device or None, not {device!r}")
    return device or _core.default_device()


class NamespaceInfo:
    """The standard's inspection API."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        """The default device alone: any other takes a context, which `Device()` opens."""
        return (_core.default_device(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype[Any]]:
        """They follow the `default_float` flag, on every device."""
        if device is not None:
            _device_of("default_dtypes", device)
        return {
            "real floating": result_type(float),
            "complex floating": result_type(complex),
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def dtypes(
        self, *, device: Device | None = None, kind: Kind | None = None
    ) -> dict[str, np.dtype[Any]]:
        """The standard's dtypes that the device computes in. OpenGL ES has no doubles."""
        has_doubles = _core.has_doubles(_device_of("dtypes", device))
        return {
            name: np.dtype(name)
            for name in _DTYPES
            if (has_doubles or name not in _DOUBLES)
            and (kind is None or isdtype(np.dtype(name), kind))
        }


def __array_namespace_info__() -> NamespaceInfo:
    """The capabilities, devices and dtypes of this namespace."""
    return NamespaceInfo()


def array_namespace(self: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """The module that holds the standard's functions."""
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(
            f"__array_namespace__: api_version must be one of {_VERSIONS}, not {api_version!r}"
        )
    return PACKAGE


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    if isinstance(a, Tensor | np.ndarray):
        return a.shape
    # Programs ask this of any object, such as None or a string.
    return np.shape(a) if _core.follows_numpy() and not holds_tensor(a) else _core.asarray(a).shape


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Integers | None = None) -> int:
    """The number of elements, in all or along some axes."""
    lengths = shape(a)
    return math.prod(lengths[i] for i in axes_of("size", axis, len(lengths)))
