"""Questions about the kind of number that an element or an array holds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import holds_tensor
from .._functions.results import store

__all__ = [
    "common_type",
    "fix",
    "iscomplex",
    "iscomplexobj",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "min_scalar_type",
    "real_if_close",
]


def fix(x: ArrayLike, out: Tensor | None = None) -> Tensor:
    """Round towards zero."""
    return store("fix", _core.trunc(x), out, broadcasts=True)  # type: ignore[no-any-return]


def _is_infinity(op: str, x: Tensor, infinity: float, out: Tensor | None) -> Tensor:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: not defined for {x.dtype}, whose infinities have no one sign")
    found = x == infinity if x.dtype.kind == "f" else _core.isinf(x)
    return store(op, found, out, broadcasts=True)  # type: ignore[no-any-return]


def isposinf(x: ArrayLike, out: Tensor | None = None) -> Tensor:
    """Whether each element is positive infinity."""
    return _is_infinity("isposinf", asarray(x), np.inf, out)


def isneginf(x: ArrayLike, out: Tensor | None = None) -> Tensor:
    """Whether each element is negative infinity."""
    return _is_infinity("isneginf", asarray(x), -np.inf, out)


def iscomplex(x: ArrayLike) -> Tensor:
    """Whether each element has an imaginary part other than zero."""
    x = asarray(x)
    if x.dtype.kind == "c":
        return _core.imag(x) != 0
    return _core.zeros(x.shape, _core.bool, device=x.device)


def isreal(x: ArrayLike) -> Tensor:
    """Whether each element's imaginary part is zero."""
    return ~iscomplex(x)


def _without_values(x: Any) -> Any:
    """For NumPy's questions about a dtype, which would download a tensor."""
    return np.empty(0, asarray(x).dtype) if holds_tensor(x) else x


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values are."""
    return bool(np.iscomplexobj(_without_values(x)))


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def common_type(*arrays: Any) -> type[np.inexact[Any]]:
    """The float or complex scalar type that holds them all. Integers count as float64."""
    common: type[np.inexact[Any]] = np.common_type(*map(_without_values, arrays))
    return common


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """The smallest dtype for a 0-d value, which is read. For any other array, its dtype."""
    is_number = isinstance(a, Tensor) and a.ndim == 0
    return np.min_scalar_type(asarray(a).dataSync() if is_number else _without_values(a))


def real_if_close(a: ArrayLike, tol: float = 100) -> Tensor:
    """The real parts, if every imaginary one is under `tol`. This waits for the answer.

    A `tol` over 1 counts in units of the dtype's epsilon.
    """
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    bound = float(tol) * float(np.finfo(a.dtype).eps) if tol > 1 else float(tol)
    return _core.real(a) if _core.all(abs(_core.imag(a)) < bound) else a
