"""The protocols by which other libraries use a tensor."""

from typing import Any

from .. import _core, _pickling
from .._core import Tensor
from .cuda import CudaArray, to_cuda
from .dlpack import dlpack, dlpack_device, from_dlpack
from .functions import array_function
from .ufuncs import array_ufunc

__all__ = ["CudaArray", "from_dlpack", "to_cuda"]


def _copy(self: Tensor, /) -> Tensor:
    return _core.tensor(self)


def _deep_copy(self: Tensor, memo: Any, /) -> Tensor:
    return _core.tensor(self)


def _size_of(self: Tensor, /) -> int:
    """Counts the elements, wherever they are, since Dask plans its memory by this."""
    return object.__sizeof__(self) + self.nbytes


def _dask_token(self: Tensor, /) -> tuple[Any, ...]:
    """The same for equal tensors, in any process and on any device."""
    import hashlib

    # Read through a view, so that the tensor keeps no copy on the host.
    digest = hashlib.sha256(self[...].dataSync().reshape(-1).view("u1").data).hexdigest()
    return "tensorpy.Tensor", self.dtype.name, self.shape, digest


TENSOR_MEMBERS: dict[str, Any] = {
    # Among chunks of several types, Dask lets the highest compute. An ndarray has 0.
    "__array_priority__": 1.0,
    "__array_ufunc__": array_ufunc,
    "__array_function__": array_function,
    "__dlpack__": dlpack,
    "__dlpack_device__": dlpack_device,
    "__reduce_ex__": _pickling.reduce_ex,
    "__sizeof__": _size_of,
    "__dask_tokenize__": _dask_token,
    "__copy__": _copy,
    "__deepcopy__": _deep_copy,
}
