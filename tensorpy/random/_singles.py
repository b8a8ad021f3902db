"""The commonest single numbers in plain Python, for programs that draw them in a loop.

Each takes the words that its sampler would, and gives its number about five times as soon. It gives
None, and takes no word, for parameters that the sampler must judge.
"""

import math
from collections.abc import Callable

from ._stream import Stream


def _fraction(word: int) -> float:
    return (word >> 11) * 2.0**-53


def _uniform(stream: Stream, low: float = 0.0, high: float = 1.0) -> float | None:
    width = float(high) - float(low)
    return _fraction(stream._next_words(1)[0]) * width + low if 0 <= width < math.inf else None


def _normal(stream: Stream, loc: float = 0.0, scale: float = 1.0) -> float | None:
    if not scale > 0:
        return None
    radial, angular = stream._next_words(2)
    radius = math.sqrt(-2 * math.log((radial | 1) * 2.0**-64))
    return radius * math.cos(math.tau * _fraction(angular)) * scale + loc


def _exponential(stream: Stream, scale: float = 1.0) -> float | None:
    if not scale > 0:
        return None
    return abs(math.log((stream._next_words(1)[0] | 1) * 2.0**-64)) * scale


def integer(stream: Stream, start: int, stop: int) -> int | None:
    if not (-(2**63) <= start < stop <= min(start + 2**32, 2**63)):
        return None
    return start + (stream._next_words(1)[0] * (stop - start) >> 64)


# By the name of the sampler, for float64.
FLOATS: dict[str, Callable[..., float | None]] = {
    **dict.fromkeys(["random", "uniform"], _uniform),
    **dict.fromkeys(["standard_normal", "normal"], _normal),
    **dict.fromkeys(["standard_exponential", "exponential"], _exponential),
}
