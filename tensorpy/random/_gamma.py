"""The gamma distribution, and those that are made of it."""

from typing import Any, NamedTuple

from . import _bits
from ._draw import Draw
from ._math import compute, exp, log1p, maximum, polynomial, sqrt, where
from ._rejection import until_accepted

# At a shape of 1, which is the worst, 4.9% of attempts are rejected.
_FAILURE = 0.05
# Of gammas with shapes this small, one dwarfs the others, with a chance in proportion to its shape.
_NEGLIGIBLE_SHAPE = 2.0**-60


class Gamma(NamedTuple):
    """The values `base * (1 + step)**3 * exp(log_factor)`, in parts that do not underflow."""

    base: Any
    step: Any
    log_factor: Any

    def excess(self) -> Any:
        """`(1 + step)**3 - 1`, with the digits that a huge shape needs."""
        return self.step * polynomial(self.step, 3, 3, 1)

    def body(self) -> Any:
        """The values without their factor."""
        root, base = 1 + self.step, self.base
        return where(self.step > -0.125, base + base * self.excess(), base * root * root * root)

    def values(self) -> Any:
        return self.body() * exp(self.log_factor)


def _times_exp(x: Any, exponent: Any) -> Any:
    """In two steps, since `x` may bring a factor that is out of range back into it."""
    root = exp(0.5 * exponent)
    return x * root * root


def _attempt(words: list[Any], slope: Any) -> tuple[Any, Any]:
    """Marsaglia and Tsang, "A simple method for generating gamma variables" (2000)."""
    normal = _bits.normal(words[1:], slope.dtype)
    step = normal * slope
    compute(step)
    # What is left of log1p after three terms of its series, over step**2.
    rest = where(
        abs(step) < 0.02,
        step * step * polynomial(step, -1 / 4, 1 / 5, -1 / 6, 1 / 7, -1 / 8, 1 / 9),
        (log1p(step) - step) / (step * step) + (0.5 - step / 3),
    )
    normal = step / slope
    log_chance = normal * normal * rest / 3
    return step, (step <= -1) | (_bits.exponential(words[0], slope.dtype) < -log_chance)


def parts(draw: Draw, shape: Any) -> Gamma:
    """Below 1, a gamma is that of `shape + 1` times a uniform to the power `1 / shape`."""
    shape = draw.real(shape)
    base = where(shape < 1, shape + 2 / 3, shape - 1 / 3)
    each = 1 + _bits.words_for_normal(draw.working)
    step = until_accepted(draw, _attempt, each, _FAILURE, (1 / 3) / sqrt(base))
    log_factor = where(shape < 1, -draw.exponential() / abs(shape), 0)
    compute(log_factor)
    return Gamma(base, step, log_factor)


def lifted(shape: Any, largest: Any) -> Any:
    """Scales shapes that only their ratios can tell apart, so that the factors stay finite."""
    return where(largest < _NEGLIGIBLE_SHAPE, shape / largest * _NEGLIGIBLE_SHAPE, shape)


def _pair(draw: Draw, a: Any, b: Any) -> tuple[Any, Any]:
    a, b = draw.alike(a, b)
    largest = maximum(a, b)
    return draw.real(lifted(a, largest)), draw.real(lifted(b, largest))


def standard_gamma(draw: Draw, shape: Any) -> Any:
    return parts(draw, draw.not_negative("shape", shape)).values()


def gamma(draw: Draw, shape: Any, scale: Any) -> Any:
    scale = draw.real(draw.not_negative("scale", scale))
    unscaled = parts(draw, draw.not_negative("shape", shape))
    return _times_exp(unscaled.body() * scale, unscaled.log_factor)


def _half(draw: Draw, name: str, df: Any) -> Any:
    return draw.precise(draw.positive(name, df)) / 2


def chisquare(draw: Draw, df: Any) -> Any:
    return 2 * parts(draw, _half(draw, "df", df)).values()


def standard_t(draw: Draw, df: Any) -> Any:
    shape = draw.real(_half(draw, "df", df))
    spread = parts(draw, shape)
    return draw.normal() * sqrt(shape / spread.body()) * exp(-0.5 * spread.log_factor)


def beta(draw: Draw, a: Any, b: Any) -> Any:
    a, b = _pair(draw, draw.positive("a", a), draw.positive("b", b))
    first, second = parts(draw, a), parts(draw, b)
    largest = maximum(first.log_factor, second.log_factor)
    x, y = (
        each._replace(log_factor=each.log_factor - largest).values() for each in (first, second)
    )
    compute(x, y)
    # Near 1, the complement rounds once.
    return where(x > y, 1 - y / (x + y), x / (x + y))


def _noncentral_part(draw: Draw, nonc: Any) -> Any:
    """What noncentrality adds to a chi-square, for any degrees of freedom.

    It adds two degrees for each arrival of a Poisson process by the time `nonc / 2`. The first
    arrival and those in the time that is left make a noncentral chi-square with two degrees.
    """
    left = draw.real(nonc) - 2 * draw.exponential()
    x, y = draw.normal(), draw.normal()
    compute(left, x, y)
    return where(left <= 0, 0, left + (x * (x + 2 * sqrt(left)) + y * y))


def noncentral_chisquare(draw: Draw, df: Any, nonc: Any) -> Any:
    nonc = draw.not_negative("nonc", nonc)
    return chisquare(draw, df) + _noncentral_part(draw, nonc)


def _ratio(draw: Draw, dfnum: Any, dfden: Any, nonc: Any) -> Any:
    a, b = _pair(draw, _half(draw, "dfnum", dfnum), _half(draw, "dfden", dfden))
    above, below = parts(draw, a), parts(draw, b)
    scale = b / a / below.body()
    ratio = _times_exp(above.body() * scale, above.log_factor - below.log_factor)
    if nonc is None:
        return ratio
    added = _noncentral_part(draw, nonc)
    return ratio + where(added == 0, 0, _times_exp(0.5 * added * scale, -below.log_factor))


def f(draw: Draw, dfnum: Any, dfden: Any) -> Any:
    return _ratio(draw, dfnum, dfden, None)


def noncentral_f(draw: Draw, dfnum: Any, dfden: Any, nonc: Any) -> Any:
    return _ratio(draw, dfnum, dfden, draw.not_negative("nonc", nonc))
