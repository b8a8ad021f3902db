"""NumPy's names for functions of the standard."""

from typing import overload

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from . import arithmetic
from .searching import nonzero

__all__ = [
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "bool_",
    "concatenate",
    "conjugate",
    "degrees",
    "invert",
    "left_shift",
    "mod",
    "power",
    "radians",
    "right_shift",
    "true_divide",
    "where",
]

absolute = _core.abs
amax = _core.max
amin = _core.min
arccos = _core.acos
arccosh = _core.acosh
arcsin = _core.asin
arcsinh = _core.asinh
arctan = _core.atan
arctan2 = _core.atan2
arctanh = _core.atanh
around = arithmetic.round
bool_ = _core.bool
concatenate = _core.concat
conjugate = _core.conj
degrees = arithmetic.rad2deg
invert = _core.bitwise_invert
left_shift = _core.bitwise_left_shift
mod = _core.remainder
power = _core.pow
radians = arithmetic.deg2rad
right_shift = _core.bitwise_right_shift
true_divide = _core.divide


@overload
def where(condition: ArrayLike, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Tensor: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Tensor | tuple[Tensor, ...]:
    """Take x1 where the condition is true, and x2 elsewhere. With neither, this is `nonzero`."""
    if x1 is not None and x2 is not None:
        return _core.where(condition, x1, x2)
    if x1 is None and x2 is None:
        return nonzero(condition)
    raise TypeError("where: needs both x1 and x2, or neither")
