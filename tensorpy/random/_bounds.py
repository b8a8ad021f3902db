"""The bounds of `integers`, checked and turned into words wherever their values are."""

import enum
import operator
from typing import Any

import numpy as np

from .. import _core
from .._core import Device, Tensor, uint64
from .._functions.arguments import array_of, holds_tensor
from ._bits import WORD
from ._math import any_of


class _Verdict(enum.IntEnum):
    """On a pair of bounds. The greatest among the pairs holds for the call."""

    SMALL = 0  # at most 2**32 values
    LARGE = 1
    EMPTY = 2
    OUT_OF_RANGE = 3


def _whole(number: Any) -> int:
    """NumPy truncates a float, and programs give it such bounds as `n / 2` and `1e6`."""
    is_truncated = isinstance(number, float | np.floating) and _core.follows_numpy()
    return int(number) if is_truncated else operator.index(number)


def whole_numbers(value: Any, device: Device | None) -> Any:
    """A tensor, or else Python's integers, since bounds reach from -2**63 to 2**64."""
    if isinstance(value, int | np.integer):
        return int(value)
    if holds_tensor(value):
        array = array_of("integers", value, device or _core.default_device())
    else:
        array = np.asarray(value) if isinstance(value, np.ndarray) else np.array(value, object)
    try:
        if not isinstance(array, Tensor):
            numbers = [_whole(n) for n in array.ravel().tolist()]
            return np.array(numbers, object).reshape(array.shape)
        if array.dtype.kind == "f" and _core.follows_numpy():
            return array.astype(_core.int64)
        if array.dtype.kind not in "biu":
            raise TypeError
    except (OverflowError, TypeError, ValueError):
        raise TypeError(f"integers: the bounds must be integers, not {value!r}") from None
    return array.astype(_core.uint8 if array.dtype.kind == "b" else array.dtype)


def _words(numbers: Any, added: int = 0) -> Any:
    if isinstance(numbers, Tensor):
        return numbers.astype(uint64) + added % WORD
    return np.array((numbers + added) % WORD, np.uint64)[()]


def _on_host(start: Any, stop: Any, least: int, most: int) -> tuple[Any, Any, int]:
    if any_of(start < least) or any_of(stop > most + 1):
        verdict = _Verdict.OUT_OF_RANGE
    elif any_of(start >= stop):
        verdict = _Verdict.EMPTY
    else:
        verdict = _Verdict.LARGE if any_of(stop - start > 2**32) else _Verdict.SMALL
    return _words(start), _words(stop - start), verdict


def _on_device(
    start: Any, high: Any, least: int, most: int, endpoint: bool
) -> tuple[Any, Any, int]:
    """One of the bounds may be on the host. Only the verdict is read."""
    excluded = int(not endpoint)
    is_below, is_above = start < least, high > most + excluded
    # Counted from `least`, bounds that are in range fit a word and compare as they should.
    first, last = _words(start, -least), _words(high, -least - excluded)
    widths = _core.subtract(last, first)
    if widths.size == 0:
        # There are no pairs, but each bound must still be in range.
        is_outside = _core.any(is_below) or _core.any(is_above)
        return widths, widths, _Verdict.OUT_OF_RANGE if is_outside else _Verdict.SMALL
    is_empty = _core.logical_or(start > most, high < least + excluded) | _core.greater(first, last)
    is_outside = _core.logical_or(is_below, is_above)
    verdicts = _core.where(is_empty, _Verdict.EMPTY.value, (widths >= 2**32).astype(_core.int32))
    verdict = _core.where(is_outside, _Verdict.OUT_OF_RANGE.value, verdicts).max()
    return _words(start), widths + 1, int(verdict)


def ranges(
    start: Any, high: Any, dtype: np.dtype[Any], endpoint: bool, draws_none: bool
) -> tuple[Any, Any, bool]:
    """The least values and the spans, modulo 2**64, and whether no span is over 2**32."""
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if isinstance(start, Tensor) or isinstance(high, Tensor):
        offset, span, verdict = _on_device(start, high, least, most, endpoint)
    else:
        offset, span, verdict = _on_host(start, high + endpoint, least, most)
    if verdict == _Verdict.OUT_OF_RANGE:
        raise ValueError(f"integers: the bounds are out of range for {dtype}")
    if verdict == _Verdict.EMPTY and not draws_none:
        raise ValueError(f"integers: low must {'not exceed' if endpoint else 'be below'} high")
    return offset, span, verdict == _Verdict.SMALL
