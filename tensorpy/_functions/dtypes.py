"""Casts, and questions about dtypes."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Device, Tensor, asarray, result_type

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype"]

Kind: TypeAlias = DTypeLike | tuple[DTypeLike, ...]

# The standard's names for kinds of dtype, and NumPy's letters for them.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]

    @property
    def tiny(self) -> float:
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: np.dtype[Any]


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Tensor:
    """Cast to another dtype. With `copy=False`, a tensor that has it already is returned."""
    return asarray(asarray(x), dtype, device=device, copy=copy or None)


def check_same_values(x: Tensor, cast: Tensor) -> None:
    """That a cast changed no value. The way back alone would miss an integer that wrapped."""
    cast = asarray(cast, device=x.device)
    back = asarray(cast if x.dtype.kind == "c" else _core.real(cast), x.dtype)
    if not _core.all(((back == x) & (cast == x)) | ((x != x) & (cast != cast))):
        raise ValueError(f"astype: could not cast 'same_value' {x.dtype} to {cast.dtype}")


def can_cast(from_: DTypeLike | ArrayLike, to: DTypeLike, /) -> bool:
    """Whether `from_` and `to` promote to `to`."""
    source, target = result_type(from_), result_type(to)
    try:
        return result_type(source, target) == target
    except TypeError:
        return False


def finfo(type: DTypeLike | ArrayLike, /) -> FloatInfo:
    """The limits of a float dtype, or of the parts of a complex one, as Python numbers."""
    dtype = result_type(type)
    if dtype.kind not in "fc":
        raise ValueError(f"finfo: {dtype} is not a float or complex dtype")
    info = np.finfo(dtype)
    limits = info.eps, info.max, info.min, info.smallest_normal
    eps, largest, lowest, smallest_normal = map(float, limits)
    return FloatInfo(info.bits, eps, largest, lowest, smallest_normal, info.dtype)


def iinfo(type: DTypeLike | ArrayLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = result_type(type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    """Whether the dtype is of a kind: a dtype, a name such as "integral", or a tuple of these."""
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"isdtype: takes a dtype, not a {type(dtype).__name__}")
    given = np.dtype(dtype)
    kinds: tuple[Any, ...] = kind if isinstance(kind, tuple) else (kind,)
    for name in kinds:
        if isinstance(name, str) and name not in _KINDS:
            raise ValueError(f"isdtype: there is no kind {name!r}; the kinds are {list(_KINDS)}")
    return any(
        given.kind in _KINDS[one] if isinstance(one, str) else given == result_type(one)
        for one in kinds
    )
