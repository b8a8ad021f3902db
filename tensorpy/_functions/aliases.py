"""NumPy's names for functions of the standard."""

from .. import _core
from . import arithmetic, manipulation, reductions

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
]

absolute = _core.abs
amax = reductions.max
amin = reductions.min
arccos = _core.acos
arccosh = _core.acosh
arcsin = _core.asin
arcsinh = _core.asinh
arctan = _core.atan
arctan2 = _core.atan2
arctanh = _core.atanh
around = arithmetic.round
bool_ = _core.bool
concatenate = manipulation.concat
conjugate = _core.conj
degrees = arithmetic.rad2deg
invert = _core.bitwise_invert
left_shift = _core.bitwise_left_shift
mod = _core.remainder
power = _core.pow
radians = arithmetic.deg2rad
right_shift = _core.bitwise_right_shift
true_divide = _core.divide
