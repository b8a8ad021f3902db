"""The methods of the engine's types that are written in Python, and their installation."""

import functools
from collections.abc import Callable
from typing import Any

from . import _core, _printing, _protocols, _waiting
from ._core import Device, Readback, Tensor
from ._functions import dtypes, inspection, statistics
from ._interop import exporting, importing, objects
from ._interop.gpudata import GPUData


def _one_sequence(values: tuple[Any, ...]) -> Any:
    """Accepts `f(2, 3)` and `f((2, 3))` alike."""
    return values[0] if len(values) == 1 else values


def reshape(self: Tensor, /, *shape: Any, copy: bool | None = None) -> Tensor:
    """The same elements in another shape: a view if strides can give it, or else a copy."""
    return _core.reshape(self, _one_sequence(shape), copy=copy)


def transpose(self: Tensor, /, *axes: Any) -> Tensor:
    """A view with the axes in this order, or reversed."""
    order = _one_sequence(axes) if axes else None
    return self.T if order is None else _core.permute_dims(self, order)


def copy(self: Tensor, /) -> Tensor:
    """A tensor with the same values, which later writes to either do not share."""
    return _core.tensor(self)


def tolist(self: Tensor, /) -> Any:
    """The values as nested lists of Python numbers."""
    return self.dataSync().tolist()


def to_device(self: Tensor, device: Device, /, *, stream: None = None) -> Tensor:
    """The same values on another device, moved through the host."""
    if stream is not None:
        raise ValueError("to_device: a device has no streams, so stream must be None")
    return _core.asarray(self, device=device)


def _contains(self: Tensor, value: Any, /) -> bool:
    return bool(_core.any(self == value))


def _reduction_method(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`numpy.sum(x)` and its kin call the method of that name, passing `out=None`."""

    @functools.wraps(function)
    def method(self: Tensor, /, *args: Any, out: None = None, **keywords: Any) -> Tensor:
        if out is not None:
            raise TypeError(f"{function.__name__}: out= is not supported; assign the result")
        return function(self, *args, **keywords)

    return method


def install() -> None:
    reductions: list[Callable[..., Tensor]] = [
        *(_core.sum, _core.prod, statistics.mean, _core.min, _core.max),
        *(_core.argmin, _core.argmax, _core.any, _core.all),
    ]
    methods: list[Callable[..., Any]] = [
        *(reshape, transpose, copy, tolist, to_device, dtypes.astype, exporting.dataToGPU),
        *map(_reduction_method, reductions),
    ]
    members: dict[type, dict[str, Any]] = {
        Tensor: {
            **{method.__name__: method for method in methods},
            "__repr__": _printing.tensor_repr,
            "__str__": _printing.tensor_str,
            "__format__": _printing.tensor_format,
            "__array_namespace__": inspection.array_namespace,
            "__contains__": _contains,
            **_protocols.TENSOR_MEMBERS,
        },
        Device: {"gl_context": objects.gl_context},
        GPUData: {"_to_tensor": importing.to_tensor},
        Readback: {
            "__await__": _waiting.await_readback,
            "add_done_callback": _waiting.add_done_callback,
        },
    }
    for owner, named in members.items():
        for name, member in named.items():
            setattr(owner, name, member)
