"""NumPy's names for functions of the standard."""

from .. import _core
from .._ufuncs import op_table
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
    "bitwise_not",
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

absolute = op_table.abs
amax = reductions.max
amin = reductions.min
arccos = op_table.acos
arccosh = op_table.acosh
arcsin = op_table.asin
arcsinh = op_table.asinh
arctan = op_table.atan
arctan2 = op_table.atan2
arctanh = op_table.atanh
around = arithmetic.round
bitwise_not = op_table.bitwise_invert
bool_ = _core.bool
concatenate = manipulation.concat
conjugate = op_table.conj
degrees = op_table.rad2deg
invert = op_table.bitwise_invert
left_shift = op_table.bitwise_left_shift
mod = op_table.remainder
power = op_table.pow
radians = op_table.deg2rad
right_shift = op_table.bitwise_right_shift
true_divide = op_table.divide
