"""Where one of NumPy's functions means more than ours of the same name, or something else."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core, linalg
from .._core import Tensor
from .._functions import creation, manipulation, padding, searching
from .reductions import reduce
from .results import Unsupported, store

_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
_ABSENT: Any = object()


def _where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    if x is None and y is None:
        return searching.nonzero(condition)
    return _core.where(condition, x, y)


def _copyto(out: Tensor, values: Any, /, casting: Any = "same_kind", where: Any = True) -> None:
    if type(values) in (int, float, complex):
        values = _core.asarray(values, _core.result_type(out, values))
    values = _core.asarray(values)
    while values.ndim > out.ndim and len(values) == 1:
        values = values[0]
    store("copyto", values, out, where=where, casting=casting, broadcasts=True)


def _triangle(function: Callable[..., Tensor], x: Tensor, /, k: int = 0) -> Tensor:
    """NumPy makes a square of a vector, where the standard wants a matrix."""
    return function(_core.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x, k)


def _joined(
    function: Callable[..., Tensor],
    arrays: Any,
    /,
    axis: Any = 0,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Tensor:
    tensors = [_core.asarray(array) for array in arrays]
    if dtype is None and casting == "same_kind":
        return function(tensors, axis)
    target = _core.result_type(*tensors) if dtype is None else np.dtype(dtype)
    if not all(np.can_cast(x.dtype, target, casting) for x in tensors):
        raise Unsupported(f"{function.__name__}: an input does not cast to {target}")
    return function([_core.asarray(x, target) for x in tensors], axis)


def _pad(x: Tensor, pad_width: Any, /, mode: Any = "constant", **options: Any) -> Any:
    if mode not in _PAD_MODES:
        raise Unsupported(f"pad: the device has no mode {mode!r}")
    return padding.pad(x, pad_width, mode, **options)


def _qr(x: Tensor, /, mode: Any = "reduced") -> Any:
    if mode == "raw":
        raise Unsupported("qr: tensorpy has no mode 'raw'")
    return linalg.qr(x, mode)


def _pinv(x: Any, /, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _ABSENT) -> Tensor:
    """NumPy's cutoff is 1e-15, unless `rtol=None` asks for the standard's."""
    if rtol is _ABSENT:
        return linalg.pinv(x, 1e-15 if rcond is None else rcond, hermitian)
    return linalg.pinv(x, rcond, hermitian, rtol=rtol)


def _copy(x: Tensor, /) -> Tensor:
    return _core.tensor(x)


def _ravel(x: Tensor, /) -> Tensor:
    return _core.reshape(x, -1)


CONVENTIONS: dict[str, Callable[..., Any]] = {
    "sum": partial(reduce, "add"),
    "prod": partial(reduce, "multiply"),
    "max": partial(reduce, "maximum"),
    "amax": partial(reduce, "maximum"),
    "min": partial(reduce, "minimum"),
    "amin": partial(reduce, "minimum"),
    "all": partial(reduce, "logical_and"),
    "any": partial(reduce, "logical_or"),
    "where": _where,
    "copyto": _copyto,
    "tril": partial(_triangle, creation.tril),
    "triu": partial(_triangle, creation.triu),
    "concatenate": partial(_joined, _core.concat),
    "stack": partial(_joined, manipulation.stack),
    "pad": _pad,
    "copy": _copy,
    "ravel": _ravel,
    "linalg.qr": _qr,
    "linalg.pinv": _pinv,
}
