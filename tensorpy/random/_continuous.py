"""The distributions of floats that need no gamma. All but von Mises's have a closed form."""

import math
from typing import Any

import numpy as np

from .. import _core
from . import _bits
from ._draw import Draw
from ._math import (
    any_of,
    atan,
    cast,
    compute,
    exp,
    expm1,
    hypot,
    log,
    log1p,
    maximum,
    minimum,
    rint,
    sqrt,
    where,
)
from ._rejection import until_accepted

# As kappa grows, the chance of rejection rises to 1 - sqrt(e / tau) = 0.342.
_VON_MISES_FAILURE = 0.35


def _scale(draw: Draw, scale: Any, name: str = "scale") -> Any:
    return draw.place(draw.not_negative(name, cast(scale, draw.working)))


def random(draw: Draw) -> Any:
    return _bits.below_one(draw.word(), draw.dtype)


def uniform(draw: Draw, low: Any, high: Any, *, may_descend: bool = False) -> Any:
    low, high = cast(low, draw.working), cast(high, draw.working)
    width = high - low
    is_finite = abs(width) < math.inf
    if any_of(~(is_finite if may_descend else is_finite & (width >= 0))):
        error = OverflowError if _core.follows_numpy() and any_of(~is_finite) else ValueError
        rule = f"finite in {draw.dtype}{'' if may_descend else ' and not negative'}"
        raise error(f"uniform: high - low must be {rule}")
    return cast(random(draw), draw.working) * width + low


def standard_normal(draw: Draw) -> Any:
    return draw.normal()


def normal(draw: Draw, loc: Any, scale: Any) -> Any:
    scale = _scale(draw, scale)
    return draw.normal() * scale + draw.real(loc)


def lognormal(draw: Draw, mean: Any, sigma: Any) -> Any:
    sigma = _scale(draw, sigma, "sigma")
    return exp(draw.normal() * sigma + draw.real(mean))


def standard_exponential(draw: Draw) -> Any:
    return _bits.exponential(draw.word(), draw.working)


def exponential(draw: Draw, scale: Any) -> Any:
    scale = _scale(draw, scale)
    return standard_exponential(draw) * scale


def standard_cauchy(draw: Draw) -> Any:
    return _bits.cauchy(draw.word(), draw.working)


def laplace(draw: Draw, loc: Any, scale: Any) -> Any:
    scale, bits = _scale(draw, scale), draw.word()
    return _bits.signed(_bits.exponential(bits, draw.working), bits) * scale + draw.real(loc)


def logistic(draw: Draw, loc: Any, scale: Any) -> Any:
    scale, bits = _scale(draw, scale), draw.word()
    tail = 0.5 * _bits.above_zero(bits, draw.working)
    return _bits.signed(log1p((1 - 2 * tail) / tail), bits) * scale + draw.real(loc)


def gumbel(draw: Draw, loc: Any, scale: Any) -> Any:
    scale = _scale(draw, scale)
    return draw.real(loc) - log(draw.exponential()) * scale


def rayleigh(draw: Draw, scale: Any) -> Any:
    scale = _scale(draw, scale)
    return sqrt(2 * draw.exponential()) * scale


def pareto(draw: Draw, a: Any) -> Any:
    a = draw.real(draw.positive("a", a))
    return expm1(draw.exponential() / a)


def power(draw: Draw, a: Any) -> Any:
    a = draw.real(draw.positive("a", a))
    return exp(-draw.exponential() / a)


def weibull(draw: Draw, a: Any) -> Any:
    is_zero = draw.place(draw.not_negative("a", a) == 0)
    return where(is_zero, 0, draw.exponential() ** (1 / draw.real(a)))


def triangular(draw: Draw, left: Any, mode: Any, right: Any) -> Any:
    left, mode, right = draw.alike(left, mode, right)
    is_broken = (left > mode) | (mode > right) | (left == right)
    draw.require("left <= mode <= right", "true, with left < right", is_broken)
    share, width = draw.real((mode - left) / (right - left)), draw.real(right - left)
    chance = draw.uniform()
    rising = draw.real(left) + width * sqrt(chance * share)
    falling = draw.real(right) - sqrt(width) * sqrt((1 - chance) * draw.real(right - mode))
    return where(chance < share, rising, falling)


def wald(draw: Draw, mean: Any, scale: Any) -> Any:
    """Michael, Schucany and Haas's roots, as `mean` times or over a ratio that cannot cancel."""
    mean, scale = draw.alike(draw.positive("mean", mean), draw.positive("scale", scale))
    normal = draw.normal()
    spread = normal * normal * draw.real(mean / scale / 2)
    ratio = 1 + (spread + sqrt(spread) * sqrt(spread + 2))
    is_larger = _bits.above_zero(draw.word(), draw.working) * (1 + ratio) < 1
    return where(is_larger, draw.real(mean) * ratio, draw.real(mean) / ratio)


def _von_mises_attempt(words: list[Any], kappa: Any, least: Any, width: Any) -> tuple[Any, Any]:
    """Gives the tangent of half the angle, which keeps its digits however large kappa is."""
    tangent = _bits.cauchy(words[0], kappa.dtype) * width
    compute(tangent)
    level = least + 2 * kappa * (tangent * tangent / (1 + tangent * tangent))
    return tangent, _bits.exponential(words[1], kappa.dtype) < level - 1 - log(level)


def _wrapped(angle: Any) -> Any:
    return angle - math.tau * rint(angle / math.tau)


def vonmises(draw: Draw, mu: Any, kappa: Any) -> Any:
    """Best and Fisher, "Efficient simulation of the von Mises distribution" (1979)."""
    largest = float(np.finfo(draw.working).max) / 2**10
    kappa = minimum(draw.real(draw.not_negative("kappa", kappa)), largest)
    least = 0.5 + 0.25 / (hypot(kappa, 0.5) + kappa)
    width = sqrt(least / (least + 2 * kappa))
    tangent = until_accepted(draw, _von_mises_attempt, 2, _VON_MISES_FAILURE, kappa, least, width)
    angle = _wrapped(2 * atan(tangent) + draw.real(_wrapped(draw.precise(mu))))
    return minimum(maximum(angle, -math.pi), math.pi)
