"""The distributions of counts. They compute in float32 and 64-bit integers, on every device."""

import math
from typing import Any

from .._core import float32, int64, uint64
from . import _bits, _factorials, _gamma
from ._draw import INT64_MAX, Draw
from ._math import (
    any_of,
    cast,
    compute,
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    sqrt,
    where,
)
from ._rejection import until_accepted

# NumPy's limits. The second keeps the products of two counts within int64.
_LARGEST_MEAN = INT64_MAX - 10 * math.sqrt(INT64_MAX)
TOO_MANY_ITEMS = 10**9
# As `a` falls to 1, the chance of rejection rises to 1 - log(2), and a little more for the cut.
_ZIPF_FAILURE = 0.31
_OCTAVES = 63


def _split(draw: Draw, x: Any) -> tuple[Any, Any]:
    """A float's whole part, as int64, and its fraction."""
    whole = floor(x)
    return draw.place(cast(whole, int64)), draw.real(x - whole)


def _near_mean(draw: Draw, mode: Any, fraction: Any, signs: tuple[int, ...], *others: Any) -> Any:
    """For a ratio of `(mode + fraction) / (mode + 1)`."""
    size = cast(mode, float32)
    ratio, excess = (size + fraction) / (size + 1), (fraction - 1) / (size + 1)
    return mode + _factorials.offsets(draw, ratio, excess, signs, mode, *others)


def poisson(draw: Draw, lam: Any) -> Any:
    lam = draw.precise(lam)
    is_valid = (lam >= 0) & (lam <= _LARGEST_MEAN) & (lam < 2.0**63)
    draw.require("lam", f"from 0 to {_LARGEST_MEAN:.9g}", ~is_valid)
    return _near_mean(draw, *_split(draw, lam), (1,))


def _rarer_outcomes(draw: Draw, n: Any, p: Any) -> Any:
    # The mode is the whole part of (n + 1) * p, which takes more digits than a float has.
    scaled = p * 2.0**64
    fixed, trials = draw.place(cast(floor(scaled), uint64)), cast(n, uint64) + 1
    compute(fixed, trials)
    beyond = cast(trials, float32) * draw.real(scaled - floor(scaled))
    fraction = (cast(trials * fixed, float32) + beyond) * 2.0**-64
    mode = cast(_bits.multiply_high(trials, fixed), int64)
    compute(mode, fraction)
    mode, fraction = mode + cast(floor(fraction), int64), fraction - floor(fraction)
    return _near_mean(draw, mode, fraction / draw.real(1 - p), (1, -1), n - mode)


def successes(draw: Draw, n: Any, p: Any, q: Any, is_single: bool) -> Any:
    """A binomial, given both chances, since the smaller has the digits that matter.

    `is_single` tells that no `n` is over 1. Masks and categories are drawn so, with no rejection.
    """
    n, is_flipped, p = draw.place(n), draw.place(p > q), minimum(p, q)
    if is_single:
        count = where(draw.word() < draw.place(cast(p * 2.0**64, uint64)), n, 0)
    else:
        count = _rarer_outcomes(draw, n, p)
    return where(is_flipped, n - count, count)


def binomial(draw: Draw, n: Any, p: Any) -> Any:
    n, p = draw.whole("n", n), draw.precise(p)
    draw.require("p", "from 0 to 1", ~((p >= 0) & (p <= 1)))
    return successes(draw, n, p, 1 - p, not any_of(n > 1))


def negative_binomial(draw: Draw, n: Any, p: Any) -> Any:
    """A Poisson whose mean is a gamma."""
    p = draw.precise(p)
    draw.require("p", "above 0 and at most 1", ~((p > 0) & (p <= 1)))
    n, odds = draw.alike(n, (1 - p) / p)
    draw.require("n", "positive", ~(n > 0))
    is_too_large = ~(odds * (n + 10 * sqrt(n)) < _LARGEST_MEAN)
    draw.require("n * (1 - p) / p", "well below 2**63", is_too_large)
    gamma = _gamma.parts(draw, n)
    # A float32 cannot tell the gammas of a huge shape apart, so the mean is kept apart from them.
    is_narrow = n > 2**10
    centre, fraction = _split(draw, where(is_narrow, (n - 1 / 3) * odds, 0))
    rest = where(draw.place(is_narrow), gamma.base * gamma.excess(), gamma.values())
    whole, fraction = _split(draw, minimum(rest * draw.real(odds) + fraction, 2.0**63 - 2.0**40))
    return _near_mean(draw, centre + whole, fraction, (1,))


def good_items(draw: Draw, good: Any, bad: Any, sample: Any) -> Any:
    """A hypergeometric."""
    good, bad, sample = map(draw.place, (good, bad, sample))
    mode = (sample + 1) * (good + 1) // (good + bad + 2)
    compute(mode)
    counts = mode, bad - sample + mode, good - mode, sample - mode
    below, above = (counts[0] + 1) * (counts[1] + 1), (counts[2] + 1) * (counts[3] + 1)
    ratio, excess = (cast(x, float32) / cast(below, float32) for x in (above, above - below))
    return mode + _factorials.offsets(draw, ratio, excess, (1, 1, -1, -1), *counts)


def hypergeometric(draw: Draw, ngood: Any, nbad: Any, nsample: Any) -> Any:
    good, bad = draw.whole("ngood", ngood), draw.whole("nbad", nbad)
    sample = draw.whole("nsample", nsample)
    draw.require("ngood and nbad", f"below {TOO_MANY_ITEMS}", maximum(good, bad) >= TOO_MANY_ITEMS)
    draw.require("nsample", "at most ngood + nbad", sample > good + bad)
    return good_items(draw, good, bad, sample)


def _trials(draw: Draw, rate: Any) -> Any:
    """A geometric whose trials fail with the chance `exp(-rate)`, held at the largest int64.

    A float32 chooses a block of values, and random bits the place in it. The chances in a block
    fall by 2**-8 at most, which is a straight line, so moving some places to their mirror image
    gives them.
    """
    width = maximum(floor(minimum(2**-8 / rate, 2.0**62)), 1)
    blocks = floor(draw.exponential() / (rate * width))
    span = cast(width, int64)
    place = _bits.below(draw.word(), span)
    compute(blocks, place)
    mirrored = span - 1 - place
    is_moved = draw.uniform() < 0.5 * rate * cast(place - mirrored, float32)
    count = cast(minimum(blocks, 2.0**20), int64) * span + where(is_moved, mirrored, place) + 1
    return where(((blocks + 1) * width > 1.5 * 2.0**63) | (count <= 0), INT64_MAX, count)


def geometric(draw: Draw, p: Any) -> Any:
    p = draw.precise(p)
    draw.require("p", "above 0 and at most 1", ~((p > 0) & (p <= 1)))
    return _trials(draw, draw.real(-log1p(-p)))


def logseries(draw: Draw, p: Any) -> Any:
    """A geometric whose chance of success is `1 - p` to a uniform power (Kemp, 1981)."""
    p = draw.precise(p)
    draw.require("p", "at least 0 and below 1", ~((p >= 0) & (p < 1)))
    exponent = _bits.above_zero(draw.word(), float32) * draw.real(log1p(-p))
    rate = -where(exponent < -1, log1p(-exp(exponent)), log(abs(expm1(exponent))))
    compute(rate)
    return _trials(draw, rate)


def _zipf_attempt(words: list[Any], a: Any, rate: Any, within: Any, beyond: Any) -> tuple[Any, Any]:
    """A hat that is level from each power of two to the next, so its octave is a geometric."""
    chance = _bits.above_zero(words[0], float32)
    depth = -where(beyond > 0.5, log1p(-chance * within), log(chance * within + beyond))
    start = 1 << cast(minimum(depth / rate, _OCTAVES - 1), int64)
    compute(start)
    place = _bits.below(words[1], start)
    compute(place)
    rise = log1p(cast(place, float32) / cast(start, float32))
    return start + place, _bits.exponential(words[2], float32) < a * rise


def zipf(draw: Draw, a: Any) -> Any:
    """As in NumPy, it is cut off at the largest int64."""
    a = draw.precise(a)
    draw.require("a", "above 1", ~(a > 1))
    rate = draw.real((a - 1) * math.log(2))
    within, beyond = -expm1(-_OCTAVES * rate), exp(-_OCTAVES * rate)
    return until_accepted(draw, _zipf_attempt, 3, _ZIPF_FAILURE, draw.real(a), rate, within, beyond)
