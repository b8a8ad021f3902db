"""The ufuncs that `import tensorpy` brings: the engine's ops, and a few that are composed."""

import numpy as np

from .. import _core
from .._core import imag, real
from .._functions import arithmetic, products
from .objects import composed, of_engine

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "divide",
    "equal",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "floor_divide",
    "gcd",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "rad2deg",
    "real",
    "reciprocal",
    "remainder",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    "vecdot",
]

abs = of_engine(_core.abs)
acos = of_engine(_core.acos)
acosh = of_engine(_core.acosh)
add = of_engine(_core.add)
asin = of_engine(_core.asin)
asinh = of_engine(_core.asinh)
atan = of_engine(_core.atan)
atan2 = of_engine(_core.atan2)
atanh = of_engine(_core.atanh)
bitwise_and = of_engine(_core.bitwise_and)
bitwise_invert = of_engine(_core.bitwise_invert)
bitwise_left_shift = of_engine(_core.bitwise_left_shift)
bitwise_or = of_engine(_core.bitwise_or)
bitwise_right_shift = of_engine(_core.bitwise_right_shift)
bitwise_xor = of_engine(_core.bitwise_xor)
cbrt = of_engine(_core.cbrt)
ceil = of_engine(_core.ceil)
conj = of_engine(_core.conj)
copysign = of_engine(_core.copysign)
cos = of_engine(_core.cos)
cosh = of_engine(_core.cosh)
divide = of_engine(_core.divide)
equal = of_engine(_core.equal)
erf = of_engine(_core.erf, like=np.cbrt)
erfc = of_engine(_core.erfc, like=np.cbrt)
exp = of_engine(_core.exp)
exp2 = of_engine(_core.exp2)
expm1 = of_engine(_core.expm1)
floor = of_engine(_core.floor)
floor_divide = of_engine(_core.floor_divide)
gcd = of_engine(_core.gcd)
greater = of_engine(_core.greater)
greater_equal = of_engine(_core.greater_equal)
hypot = of_engine(_core.hypot)
isfinite = of_engine(_core.isfinite)
isinf = of_engine(_core.isinf)
isnan = of_engine(_core.isnan)
less = of_engine(_core.less)
less_equal = of_engine(_core.less_equal)
log = of_engine(_core.log)
log10 = of_engine(_core.log10)
log1p = of_engine(_core.log1p)
log2 = of_engine(_core.log2)
logaddexp = of_engine(_core.logaddexp)
logical_and = of_engine(_core.logical_and)
logical_not = of_engine(_core.logical_not)
logical_or = of_engine(_core.logical_or)
logical_xor = of_engine(_core.logical_xor)
maximum = of_engine(_core.maximum)
minimum = of_engine(_core.minimum)
multiply = of_engine(_core.multiply)
negative = of_engine(_core.negative)
nextafter = of_engine(_core.nextafter)
not_equal = of_engine(_core.not_equal)
positive = of_engine(_core.positive)
pow = of_engine(_core.pow)
reciprocal = of_engine(_core.reciprocal)
remainder = of_engine(_core.remainder)
sign = of_engine(_core.sign)
signbit = of_engine(_core.signbit)
sin = of_engine(_core.sin)
sinh = of_engine(_core.sinh)
sqrt = of_engine(_core.sqrt)
square = of_engine(_core.square)
subtract = of_engine(_core.subtract)
tan = of_engine(_core.tan)
tanh = of_engine(_core.tanh)
trunc = of_engine(_core.trunc)

matmul = of_engine(_core.matmul)
vecdot = composed(products.vecdot)
rint = composed(arithmetic.rint)
deg2rad = composed(arithmetic.deg2rad)
rad2deg = composed(arithmetic.rad2deg)
