"""NumPy's functions that need only shapes, strides and dtypes.

NumPy itself answers these, about arrays that stand in for the tensors. It never reads their values.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions.hosting import read, replaced
from .._functions.results import Unsupported

QUERIES = {
    *("shape", "ndim", "size", "result_type", "can_cast", "common_type", "iscomplexobj"),
    *("isrealobj", "diag_indices_from", "tril_indices_from", "triu_indices_from", "einsum_path"),
}
OVERLAP_QUERIES = {"shares_memory", "may_share_memory"}
VIEWS = {
    *("atleast_1d", "atleast_2d", "atleast_3d", "transpose", "swapaxes", "rollaxis"),
    *("fliplr", "flipud", "rot90", "split", "array_split", "hsplit", "vsplit", "dsplit"),
    "lib.stride_tricks.sliding_window_view",
}


def query(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    def stand_in(x: Tensor) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape)

    return function(*replaced(tuple(args), stand_in), **replaced(kwargs, stand_in))


def _base_like(x: Tensor) -> Any:
    """A byte for each element of the tensor's base. Pages that nothing touches cost nothing."""
    return np.empty(_core.flat_base(x).size + 1, np.uint8)


def _view_like(x: Tensor, base: Any) -> Any:
    offset, strides = _core.layout(x)
    if x.size == 0:
        offset, strides = 0, (0,) * x.ndim
    return np.ndarray(x.shape, np.uint8, base, offset, strides)


def overlap(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    a, b, *rest = args
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        # A read-only array may be the tensor's cached read. scikit-learn asks this of what
        # `asarray` gave it, to know whether it must copy before it writes.
        if np.asarray(b if isinstance(a, Tensor) else a).flags.writeable:
            return False
        return name == "may_share_memory" or read(function, args, kwargs)
    if not _core.same_base(a, b):
        return False
    base = _base_like(a)
    return function(_view_like(a, base), _view_like(b, base), *rest, **kwargs)


def _view_of(function: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
    base = _base_like(x)

    def as_tensor(array: Any) -> Tensor:
        offset = array.ctypes.data - base.ctypes.data if array.size else 0
        result = _core.strided(x, array.shape, array.strides, offset)
        return result if array.flags.writeable else _core.broadcast_to(result, result.shape)

    args, kwargs = replaced((args, kwargs), Tensor.dataSync)
    result = function(_view_like(x, base), *args, **kwargs)
    return list(map(as_tensor, result)) if isinstance(result, list) else as_tensor(result)


def view(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    """The views that NumPy would give, of the tensor itself: writes to them reach it."""
    if name.startswith("atleast"):
        views = tuple(_view_of(function, _core.asarray(x)) for x in args)
        return views if len(views) > 1 else views[0]
    if not isinstance(args[0], Tensor):
        raise Unsupported(f"{name}: the array to view is not a tensor")
    return _view_of(function, *args, **kwargs)
