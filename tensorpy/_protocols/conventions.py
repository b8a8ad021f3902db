"""Where one of NumPy's functions means more than ours of the same name, or something else."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core, linalg
from .._core import Tensor
from .._functions import manipulation, padding, scans
from .._functions.arguments import tensors_of
from .._functions.results import ABSENT, Unsupported, store


def _copyto(out: Tensor, values: Any, /, casting: Any = "same_kind", where: Any = True) -> None:
    if type(values) in (int, float, complex):
        values = _core.asarray(values, _core.result_type(out, values))
    _, values = tensors_of(out, values)
    while values.ndim > out.ndim and len(values) == 1:
        values = values[0]
    store("copyto", values, out, where=where, casting=casting, broadcasts=True)


def _joined(
    function: Callable[..., Tensor],
    arrays: Any,
    /,
    axis: Any = 0,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Tensor:
    arrays = tuple(arrays)
    _core.check_join(function.__name__, arrays, None if dtype is None else np.dtype(dtype))
    tensors = tensors_of(*arrays)
    if dtype is None and casting == "same_kind":
        return function(tensors, axis)
    target = _core.result_type(*tensors) if dtype is None else np.dtype(dtype)
    if not all(np.can_cast(x.dtype, target, casting) for x in tensors):
        raise Unsupported(f"{function.__name__}: an input does not cast to {target}")
    return function([_core.asarray(x, target) for x in arrays], axis)


def _pad(x: Tensor, pad_width: Any, /, mode: Any = "constant", **options: Any) -> Any:
    if mode not in padding.MODES:
        raise Unsupported(f"pad: the device has no mode {mode!r}")
    return padding.pad(x, pad_width, mode, **options)


def _qr(x: Tensor, /, mode: Any = "reduced") -> Any:
    if mode == "raw":
        raise Unsupported("qr: tensorpy has no mode 'raw'")
    return linalg.qr(x, mode)


def _pinv(x: Any, /, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ABSENT) -> Tensor:
    """NumPy's cutoff is 1e-15, unless `rtol=None` asks for the standard's."""
    if rtol is ABSENT:
        return linalg.pinv(x, 1e-15 if rcond is None else rcond, hermitian)
    return linalg.pinv(x, rcond, hermitian, rtol=rtol)


def _real(x: Tensor, /) -> Tensor:
    return _core.real(x) if x.dtype.kind == "c" else x


def _scan_past_nans(
    scan: Callable[..., Tensor], neutral: int, x: Tensor, /, axis: Any = None, dtype: Any = None
) -> Tensor:
    return scan(_core.where(_core.isnan(x), neutral, x) if x.dtype.kind in "fc" else x, axis, dtype)


def _ravel(x: Tensor, /, order: Any = "C") -> Tensor:
    if order not in ("C", "F"):
        raise Unsupported(f"ravel: the device has no order {order!r}")
    return manipulation.ravel(x, order)


def _reshape(x: Tensor, shape: Any, /, order: Any = "C", *, copy: bool | None = None) -> Tensor:
    if order not in ("C", "F"):
        raise Unsupported(f"reshape: the device has no order {order!r}")
    return manipulation.reshape_in_order("reshape", x, shape, order, copy)


CONVENTIONS: dict[str, Callable[..., Any]] = {
    "copyto": _copyto,
    "concatenate": partial(_joined, _core.concat),
    "stack": partial(_joined, manipulation.stack),
    "nancumsum": partial(_scan_past_nans, scans.cumsum, 0),
    "nancumprod": partial(_scan_past_nans, scans.cumprod, 1),
    "pad": _pad,
    "reshape": _reshape,
    "real": _real,
    "ravel": _ravel,
    "linalg.qr": _qr,
    "linalg.pinv": _pinv,
}
