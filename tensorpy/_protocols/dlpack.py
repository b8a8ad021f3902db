"""DLPack. It has no way to describe a texture, so a tensor exports a copy on the host."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Device, Tensor
from .cuda import CUDA, CUDA_MANAGED, from_cuda

# DLPack's device types.
_CPU, _PINNED = 1, 3


class _CopyNeeded(BufferError, ValueError):
    """The standard asks `from_dlpack` for each of these, in different paragraphs."""


def dlpack_device(self: Tensor, /) -> tuple[int, int]:
    """The device of what `__dlpack__` exports: the host."""
    return _CPU, 0


def dlpack(
    self: Tensor,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule with a writable copy of the values, in host memory."""
    if stream is not None:
        raise ValueError("__dlpack__: the export is in host memory, so stream must be None")
    if dl_device is not None and tuple(dl_device) != dlpack_device(self):
        raise BufferError(f"__dlpack__: exports to the host, (1, 0), not to device {dl_device}")
    if copy is not None and not copy:
        raise BufferError("__dlpack__: a tensor exports a copy, which copy=False forbids")
    if max_version is None:
        return self.numpy().__dlpack__()
    # NumPy marks the capsule as a copy only if it makes that copy itself.
    return self.dataSync().__dlpack__(max_version=max_version, copy=True)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Tensor:
    """Make a tensor from an object that exports DLPack. A tensor does not leave its device."""
    if isinstance(x, Tensor) and device in (None, x.device):
        return _core.tensor(x) if copy else x[...]
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: a {type(x).__name__!r} object has no __dlpack__")
    if copy is not None and not copy:
        raise _CopyNeeded("from_dlpack: moving to the device is a copy, which copy=False forbids")
    if isinstance(x, Tensor):
        return _core.tensor(x, device=device)
    kind, ordinal = x.__dlpack_device__()
    if kind in (_CPU, _PINNED):
        return _core.tensor(np.from_dlpack(x), device=device)
    if kind in (CUDA, CUDA_MANAGED):
        result = from_cuda(x, ordinal, _core.default_device() if device is None else device)
        if result is not None:
            return result
    return _core.tensor(np.from_dlpack(x, device="cpu"), device=device)


def import_if_on_cuda(x: Any, device: Device | None) -> Tensor | None:
    try:
        kind, _ = x.__dlpack_device__()
    except BufferError:
        # Such as an array that JAX has spread over several devices, and can still give NumPy.
        return None
    return from_dlpack(x, device=device) if kind in (CUDA, CUDA_MANAGED) else None
