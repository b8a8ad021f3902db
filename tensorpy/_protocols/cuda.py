"""Tensors to and from CUDA memory on the same GPU."""

import math
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Device, Tensor

# DLPack's device types.
CUDA, CUDA_MANAGED = 2, 13
# A view is copied with the gaps between its elements; if it is mostly gaps, in parts this large.
_MAX_SPARSE_BYTES = 64 * 2**20


@final
class CudaArray:
    """A C-ordered, writable array in CUDA memory, for another library to take."""

    def __init__(self, x: Tensor, /) -> None:
        self._owner, self._address, self._ordinal = _core.export_cuda(x)
        self._shape, self._dtype = x.shape, x.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    def __repr__(self) -> str:
        return f"<CudaArray of shape {self._shape}, {self._dtype}, on CUDA device {self._ordinal}>"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "data": (self._address, False),
            "strides": None,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self._ordinal

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule of the memory. The values have arrived, so no stream has to wait."""
        if stream is not None and not isinstance(stream, int | np.integer):
            raise TypeError(f"__dlpack__: stream must be None or an integer, not {stream!r}")
        if stream is not None and (stream == 0 or stream < -1):
            raise ValueError(f"__dlpack__: a CUDA stream is -1, 1, 2 or a handle, not {stream}")
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(
                f"__dlpack__: the memory is on device {self.__dlpack_device__()}, not {dl_device}"
            )
        versioned = max_version is not None and max_version[0] >= 1
        return _core.make_dlpack(self._owner, self._dtype, self._shape, versioned, bool(copy))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError("a CudaArray is in GPU memory; read the tensor that it came from instead")


def to_cuda(x: ArrayLike, /) -> CudaArray:
    """Copy a tensor on an NVIDIA GPU to CUDA memory, for `torch.from_dlpack` and its like."""
    return CudaArray(_core.asarray(x))


class _View(NamedTuple):
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def reaches(self) -> list[int]:
        """How far each axis leads from the first element."""
        return [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]

    def part(self, axis: int, start: int, stop: int) -> "_View":
        return self._replace(
            address=self.address + start * self.strides[axis] * self.dtype.itemsize,
            shape=(*self.shape[:axis], stop - start, *self.shape[axis + 1 :]),
        )


def _copied(view: _View, device: Device) -> Tensor:
    reaches, size = view.reaches(), view.dtype.itemsize
    before, span = -sum(min(reach, 0) for reach in reaches), 1 + sum(map(abs, reaches))
    count = math.prod(view.shape)
    room = min(max(_MAX_SPARSE_BYTES, 2 * count * size), device.max_bytes)
    if span > count and span * size > room:
        axis = int(np.argmax(np.abs(view.strides) * (np.array(view.shape) > 1)))
        half = view.shape[axis] // 2
        parts = view.part(axis, 0, half), view.part(axis, half, view.shape[axis])
        return _core.concat([_copied(part, device) for part in parts], axis)
    flat = _core.import_cuda(device, view.address - before * size, span, view.dtype)
    result = _core.tensor(_core.strided(flat, view.shape, view.strides, before))
    if span > count:
        # A lazy result would keep the gaps alive.
        _core.synchronize(result)
    return result


def from_cuda(x: Any, ordinal: int, device: Device) -> Tensor | None:
    """A snapshot of an array on that CUDA device, or None if `device` is not the same GPU."""
    try:
        own_ordinal, stream = _core.find_cuda(device)
    except _core.DeviceError:
        return None
    if ordinal != own_ordinal:
        return None
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # The standard's way to recognise a producer from before DLPack 1.0.
        capsule = x.__dlpack__(stream=stream)
    address, dtype, shape, strides = _core.describe_dlpack(capsule)
    # This also refuses a shape that is past the limits, before anything is copied.
    zeros = _core.zeros(shape, dtype, device=device)
    if zeros.size == 0:
        return zeros
    if strides is None:
        strides = _core.layout(zeros)[1]
    if dtype.kind != "b":
        return _copied(_View(address, dtype, shape, strides), device)
    # Any byte but 0 is true, and a tensor holds exactly 1.
    return _copied(_View(address, _core.uint8, shape, strides), device) != 0
