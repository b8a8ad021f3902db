"""The rules of the elementwise ops.

Each operand has a function of the result's gradient `g`. Its other parameters say what is kept for
it: the operands `x` and `y`, and the result `z`. As in JAX, a complex gradient is not conjugated.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _core
from .._core import Tensor, asarray, chain, conj, exp, sign, sqrt, square, where
from .tape import Pulls, unchanged

_LN_2, _LN_10, _ERF_SLOPE = math.log(2), math.log(10), 2 / math.sqrt(math.pi)


def _negated(g: Tensor) -> Tensor:
    return -g


def _if_larger(x: Tensor, y: Tensor, g: Tensor) -> Tensor:
    """Equals share the gradient, and a NaN passes it on."""
    return where(x < y, 0, where(x == y, g * 0.5, g))


def _if_smaller(x: Tensor, y: Tensor, g: Tensor) -> Tensor:
    return _if_larger(y, x, g)


def _of_sign(x: Tensor, z: Tensor, g: Tensor) -> Tensor:
    return chain(_core.imag(g * z) * 1j, conj(z) / abs(x))


def _over_hypotenuse(side: Tensor, z: Tensor) -> Tensor:
    return where(z == 0, 0, side / z)


def _over_squares(side: Tensor, x: Tensor, y: Tensor) -> Tensor:
    length = _core.hypot(x, y)
    return side / length / length


# An operand has no function if it is one in which the op is constant between its jumps.
_PULLS: dict[str, tuple[Callable[..., Tensor], ...]] = {
    "add": (unchanged, unchanged),
    "subtract": (unchanged, _negated),
    "multiply": (lambda y, g: chain(g, y), lambda x, g: chain(g, x)),
    "chain": (lambda y, g: chain(g, y), lambda x, g: chain(g, x)),
    "divide": (lambda y, g: chain(g, 1 / y), lambda y, z, g: chain(g, -z / y)),
    "remainder": (unchanged, lambda x, y, g: chain(g, -(x // y))),
    "pow": (
        lambda x, y, g: chain(g, chain(y, x ** (y - 1))),
        lambda x, z, g: chain(g, z * _core.log(where(x == 0, 1, x))),
    ),
    "maximum": (_if_larger, _if_smaller),
    "minimum": (_if_smaller, _if_larger),
    "negative": (_negated,),
    "abs": (lambda x, g: chain(g, conj(sign(x))),),
    "sign": (_of_sign,),
    "square": (lambda x, g: chain(g, x + x),),
    "sqrt": (lambda z, g: chain(g, 0.5 / z),),
    "cbrt": (lambda z, g: chain(g, (1 / 3) / square(z)),),
    "reciprocal": (lambda z, g: chain(g, -square(z)),),
    "hypot": (
        lambda x, z, g: chain(g, _over_hypotenuse(x, z)),
        lambda y, z, g: chain(g, _over_hypotenuse(y, z)),
    ),
    "exp": (lambda z, g: chain(g, z),),
    "exp2": (lambda z, g: chain(g, z * _LN_2),),
    "expm1": (lambda x, g: chain(g, exp(x)),),
    "log": (lambda x, g: chain(g, 1 / x),),
    "log1p": (lambda x, g: chain(g, 1 / (1 + x)),),
    "log2": (lambda x, g: chain(g, (1 / _LN_2) / x),),
    "log10": (lambda x, g: chain(g, (1 / _LN_10) / x),),
    "logaddexp": (
        lambda x, y, g: chain(g, 1 / (1 + exp(y - x))),
        lambda x, y, g: chain(g, 1 / (1 + exp(x - y))),
    ),
    "sin": (lambda x, g: chain(g, _core.cos(x)),),
    "cos": (lambda x, g: chain(g, -_core.sin(x)),),
    "tan": (lambda z, g: chain(g, 1 + square(z)),),
    "asin": (lambda x, g: chain(g, 1 / sqrt((1 - x) * (1 + x))),),
    "acos": (lambda x, g: chain(g, -1 / sqrt((1 - x) * (1 + x))),),
    "atan": (lambda x, g: chain(g, 1 / (1 + square(x))),),
    "atan2": (
        lambda x, y, g: chain(g, _over_squares(y, x, y)),
        lambda x, y, g: chain(g, _over_squares(-x, x, y)),
    ),
    "sinh": (lambda x, g: chain(g, _core.cosh(x)),),
    "cosh": (lambda x, g: chain(g, _core.sinh(x)),),
    "tanh": (lambda z, g: chain(g, (1 - z) * (1 + z)),),
    "asinh": (lambda x, g: chain(g, 1 / sqrt(1 + square(x))),),
    "acosh": (lambda x, g: chain(g, 1 / (sqrt(x - 1) * sqrt(x + 1))),),
    "atanh": (lambda x, g: chain(g, 1 / ((1 - x) * (1 + x))),),
    "erf": (lambda x, g: chain(g, exp(-square(x)) * _ERF_SLOPE),),
    "erfc": (lambda x, g: chain(g, exp(-square(x)) * -_ERF_SLOPE),),
    # By the sign bits, so that `copysign(abs(x), x)` and its like keep their slope at zero.
    "copysign": (lambda x, y, g: where(_core.signbit(x) == _core.signbit(y), g, -g),),
    "nextafter": (unchanged,),
    "times_power_of_two": (lambda y, g: _core.times_power_of_two(g, y),),
    "real": (unchanged,),
    "imag": (lambda g: g * -1j,),
    "from_parts": (lambda g: _core.real(g), lambda g: -_core.imag(g)),
    "conj": (lambda g: conj(g),),
    **dict.fromkeys(["floor", "ceil", "trunc", "round", "floor_divide", "binary_exponent"], ()),
}


def _rule(pulls: tuple[Any, ...]) -> Callable[..., Pulls]:
    codes = [pull.__code__ for pull in pulls]
    needs = [["zxy".index(name) for name in c.co_varnames[: c.co_argcount - 1]] for c in codes]
    keeps_operands = any(place for places in needs for place in places)

    def rule(op: str, z: Tensor, *operands: Tensor) -> Pulls:
        values = [z, *operands]
        if keeps_operands and (len(operands) == 2 and operands[0].dtype != operands[1].dtype):
            values[1:] = [asarray(x, z.dtype) for x in operands]
        return [
            (x, partial(pull, *[values[place] for place in places]))
            for x, pull, places in zip(operands, pulls, needs, strict=False)
        ]

    return rule


RULES = {name: _rule(pulls) for name, pulls in _PULLS.items()}
_of_complex_sign = RULES["sign"]
RULES["sign"] = lambda op, z, x: _of_complex_sign(op, z, x) if z.dtype.kind == "c" else []
