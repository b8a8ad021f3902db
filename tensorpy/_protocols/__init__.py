"""The protocols by which other libraries use a tensor."""

from typing import Any

from .. import _core, _pickling
from .._core import Tensor
from .cuda import CudaArray, to_cuda
from .dlpack import dlpack, dlpack_device, from_dlpack
from .functions import array_function
from .ufuncs import array_ufunc

__all__ = ["CudaArray", "from_dlpack", "to_cuda"]


def _copy(self: Tensor, memo: Any = None, /) -> Tensor:
    return _core.tensor(self)


TENSOR_MEMBERS: dict[str, Any] = {
    "__array_ufunc__": array_ufunc,
    "__array_function__": array_function,
    "__dlpack__": dlpack,
    "__dlpack_device__": dlpack_device,
    "__reduce_ex__": _pickling.reduce_ex,
    "__copy__": _copy,
    "__deepcopy__": _copy,
}
