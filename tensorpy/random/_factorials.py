"""The one sampler behind the Poisson, binomial and hypergeometric distributions.

At `mode + j`, the chance of each is in proportion to `rate**j / product((a + sign * j)!)`, over
one, two or four factorials. Its logarithm is concave, so it lies under a hat with a flat top and
two straight flanks, each through a pair of neighbouring values.

Values are exact integers, however large. Only chances are floats, and they are taken relative to
the mode's, in a form that does not cancel, so float32 serves for all.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import float32, int64
from . import _bits
from ._draw import Draw
from ._math import (
    cast,
    ceil,
    compute,
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    polynomial,
    sqrt,
    where,
)
from ._rejection import until_accepted

# The tests search the parameters for the worst chance of rejection.
FAILURE = 0.22
# The logarithm of a chance that no word can pick. It stands for -inf, which would make NaN.
_NEVER = -64
# A flank goes down in steps of about this much, so that a float32 can choose the step and random
# bits the place on it.
_STEP_HEIGHT = 2**-6


class _Flank(NamedTuple):
    start: Any  # its first distance from the mode
    height: Any  # the logarithm of the hat there
    width: Any  # of a step
    drop: Any  # from one step to the next
    area: Any


def _stirling_error(x: Any) -> Any:
    """Of the logarithm of the gamma function, at whole numbers from 1."""
    inverse = 1 / x
    series = inverse * polynomial(inverse * inverse, 1 / 12, -1 / 360, 1 / 1260, -1 / 1680)
    return where(x == 1, 0.0810614668, where(x == 2, 0.0413406960, series))


def _curvature(a: Any, change: Any) -> Any:
    """`log((a + change)! / a!) - change * log(a + 1)`, or infinity where there is no factorial."""
    x, y, d = cast(a, float32) + 1, cast(a + change, float32) + 1, cast(change, float32)
    compute(y, d)
    v = d / (x + y)
    series = v * v * v * polynomial(v * v, 1 / 3, 1 / 5, 1 / 7, 1 / 9, 1 / 11, 1 / 13)
    # This is atanh(v) - v.
    rest = where(abs(v) < 0.25, series, 0.5 * log(y / x) - v)
    compute(rest)
    total = (d - 1) * v + (2 * y - 1) * rest + (_stirling_error(y) - _stirling_error(x))
    total = where(y < 1, np.inf, total)
    compute(total)
    return total


def _log_chance(offset: Any, tilt: Any, signs: Sequence[int], counts: Sequence[Any]) -> Any:
    """Relative to that of the mode."""
    total = cast(offset, float32) * tilt
    for sign, a in zip(signs, counts, strict=True):
        total = total - _curvature(a, offset * sign)
    return total


def _flank(side: int, tilt: Any, signs: Sequence[int], counts: Sequence[Any]) -> _Flank:
    sizes = [cast(a, float32) + 1 for a in counts]
    # For a normal curve, the best hat touches at sqrt(2) standard deviations.
    touch = cast(maximum(sqrt(2 / sum(1 / x for x in sizes)) - 0.25, 1), int64)
    for sign, a in zip(signs, counts, strict=True):
        touch = touch if sign == side else minimum(touch, a)
    compute(touch)
    distance, slope = cast(touch, float32), tilt * side
    for sign, x in zip(signs, sizes, strict=True):
        slope = slope + (-log1p(distance / x) if sign == side else log1p(-(distance + 1) / x))
    slope, level = maximum(slope, _NEVER), _log_chance(touch * side, tilt, signs, counts)
    compute(slope, level)
    start = maximum(ceil(distance - level / slope), 1)
    height, width = level + slope * (start - distance), maximum(floor(-_STEP_HEIGHT / slope), 1)
    area = exp(height) * width / -expm1(slope * width)
    return _Flank(cast(start, int64), height, cast(width, int64), -slope * width, area)


def hat(tilt: Any, signs: Sequence[int], *counts: Any) -> tuple[_Flank, _Flank]:
    return _flank(-1, tilt, signs, counts), _flank(1, tilt, signs, counts)


# Loops draw single values with the same parameters, and the hat is most of the work.
_hat_of_scalars = functools.lru_cache(maxsize=64)(hat)


def _attempt(signs: Sequence[int], words: list[Any], tilt: Any, *rest: Any) -> tuple[Any, Any]:
    left, right, counts = _Flank(*rest[:5]), _Flank(*rest[5:10]), rest[10:]
    top = left.start + right.start - 1
    # The right flank comes first, where floats are dense, since a tiny mean makes it tiny.
    dart = _bits.above_zero(words[0], float32) * (cast(top, float32) + left.area + right.area)
    compute(dart)
    is_right, is_top = dart < right.area, dart >= right.area + left.area
    start, height, width, drop = (where(is_right, right[n], left[n]) for n in range(4))
    steps = floor(_bits.exponential(words[1], float32) / drop)
    place = _bits.below(words[2], where(is_top, top, width))
    compute(steps, place)
    distance = start + cast(steps, int64) * width + place
    offset = where(is_top, place + (1 - left.start), where(is_right, distance, -distance))
    threshold = where(is_top, 0, height - steps * drop) - _bits.exponential(words[3], float32)
    compute(offset, threshold)
    return offset, _log_chance(offset, tilt, signs, counts) < threshold


def offsets(draw: Draw, ratio: Any, excess: Any, signs: tuple[int, ...], *counts: Any) -> Any:
    """Distances from the mode. `counts` are the factorials' arguments there, as int64.

    `ratio` is `rate / product((a + 1)**sign)`, and `excess` is that less 1, with all its digits.
    """
    tilt = maximum(where(ratio < 0.5, log(ratio), log1p(excess)), _NEVER)
    compute(tilt, *counts)
    are_scalars = all(isinstance(x, np.generic) for x in (tilt, *counts))
    left, right = (_hat_of_scalars if are_scalars else hat)(tilt, signs, *counts)
    attempt = functools.partial(_attempt, signs)
    return until_accepted(draw, attempt, 4, FAILURE, tilt, *left, *right, *counts)
