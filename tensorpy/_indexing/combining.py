"""Combining values at positions that may repeat: counts, totals, and the common `ufunc.at`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import _core
from .._core import Tensor, asarray, bitcast, where
from .._functions.sorting import sorted_rows
from .._gradients.tape import Pulls, tapes_of, with_rule
from .along_axis import AxisSelection
from .writing import can_tally, in_order, index_counts, span_of

_Step = Callable[[Tensor, Tensor], Tensor]

# For each ufunc, the tally that does its work, and whether that takes inverted bits.
_TALLIES = {
    "add": ("add", False),
    "maximum": ("maximum", False),
    "fmax": ("maximum", False),
    "minimum": ("maximum", True),
    "fmin": ("maximum", True),
    "bitwise_or": ("bitwise_or", False),
    "bitwise_and": ("bitwise_or", True),
    "bitwise_xor": ("bitwise_xor", False),
}
# A slot for each element that the view spans costs less than a sort of the positions, up to this
# many for each position, or in all.
_MAX_SPAN_PER_POSITION, _SHORT_SPAN = 16, 2**16


def _widened(x: Tensor) -> Tensor:
    """Atomics take whole words."""
    return x if x.itemsize >= 4 else asarray(x, f"{x.dtype.kind.replace('b', 'u')}4")


def _can_tally(positions: Tensor, length: int, values: Tensor) -> bool:
    return can_tally(positions, length, max(values.itemsize, 4)) and can_tally(values, 0)


def _sums(positions: Tensor, length: int, values: Tensor) -> tuple[Tensor, Tensor]:
    """Of floats, and where they are not -0.0, which is the sum of none."""
    if values.dtype.kind == "c":
        (real, in_real), (imag, in_imag) = (
            _sums(positions, length, part(values)) for part in (_core.real, _core.imag)
        )
        return _core.from_parts(real, imag), in_real | in_imag
    sums = _core.tally("add", positions, length, values)
    return sums, (sums != 0) | ~_core.signbit(sums)


def _tallied(name: str, positions: Tensor, length: int, values: Tensor) -> tuple[Tensor, Tensor]:
    """The values combined in each slot, widened, and the slots in which that has any effect."""
    (tally, inverts), values = _TALLIES[name], _widened(values)
    kind = values.dtype.kind
    if tally == "add" and kind in "fc":
        return _sums(positions, length, values)
    words = bitcast(values, np.dtype(f"u{values.itemsize}"))
    sign = 1 << (8 * values.itemsize - 1)
    # The words then order as the values do.
    flip = sign if tally == "maximum" and kind in "if" else 0
    flip ^= 2 * sign - 1 if inverts else 0
    if kind == "f":
        words = where(words < sign, words, words ^ (sign - 1))
    words = words ^ flip if flip else words
    if kind == "f":
        words = where(_core.isnan(values), 0 if name.startswith("f") else 2 * sign - 1, words)
    slots = _core.tally(tally, positions, length, words)
    words = slots ^ flip if flip else slots
    if kind == "f":
        words = where(words < sign, words, words ^ (sign - 1))
    return bitcast(words, values.dtype), slots != 0


def _combined(
    name: str, step: _Step, old: Tensor, positions: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Which of the old elements change, and to what. The others must keep their bits."""
    totals, changes = _tallied(name, positions, old.size, values)
    if old.dtype.kind != "f":
        totals = asarray(totals, values.dtype)
    return changes, asarray(step(old, totals), old.dtype)


def _running_totals(keys: Tensor, values: Tensor) -> Tensor:
    """Sums within each run of equal keys. Doubling the distance adds pairwise, in a fixed order."""
    distance = 1
    while distance < keys.size:
        earlier = _core.counter(keys.size, keys.device) - distance
        in_run = (earlier >= 0) & (_core.gather(keys, earlier) == keys)
        values = where(in_run, _core.gather(values, earlier) + values, values)
        distance *= 2
    return values


def _add_in_order(view: Tensor, positions: Tensor, values: Tensor) -> None:
    keys, values = in_order(positions, _core.broadcast_to(_widened(values), positions.shape))
    # The last of each run has its total, and the last write wins.
    totals = _core.gather(_core.flat_base(view), keys) + _running_totals(keys, values)
    _core.scatter(view, keys, asarray(totals, view.dtype))


def combine_at(name: str, step: _Step, view: Tensor, positions: Tensor, values: Tensor) -> bool:
    """Takes each value into the element at its position in the view's flat base.

    There are some positions, and one value or one for each, in the dtype to compute in. `step` is
    the ufunc of this name. Returns False, with nothing done, if it needs the values in order.
    """
    if name not in _TALLIES or (view.dtype.kind == "c" and name != "add"):
        return False
    span, base = span_of(view), _core.flat_base(view)
    is_dense = len(span) <= max(_MAX_SPAN_PER_POSITION * positions.size, _SHORT_SPAN)
    if view.dtype.kind in "fc" and tapes_of(view, values):
        # A tally works on bits, and skips what changes nothing. Both would lose gradients.
        if name != "add":
            return False
        weights = _core.broadcast_to(_widened(values), positions.shape)
        base[span.start : span.stop] += totals_in_bins(positions - span.start, len(span), weights)
    elif is_dense and _can_tally(positions, len(span), values):
        slots = positions - span.start if span.start else positions
        old = base[span.start : span.stop]
        _core.write_where(old, *_combined(name, step, old, slots, values))
    elif _can_tally(positions, positions.size, values):
        # The slot of a run of equal positions is its last, since the last write wins.
        keys = sorted_rows("assignment", positions.reshape(-1))
        slots = _core.search("assignment", keys, positions, True) - 1
        old = _core.gather(base, keys)
        _core.scatter(view, keys, where(*_combined(name, step, old, slots, values), old))
    elif name == "add":
        _add_in_order(view, positions, values)
    else:
        return False
    return True


def _has_exact_multiples(value: Tensor, most: int) -> bool:
    """Whether its product with a count rounds once, as a tally's exact sum does."""
    if value.dtype.kind != "f":
        return value.dtype.kind in "iu"
    if (most > 2**24 and value.itemsize < 8) or not _core.is_on_host(value):
        return False
    # A product may take a subnormal for zero.
    return not (abs(value.dataSync()) < np.finfo(value.dtype).tiny).any()


def add_by_counts(selection: AxisSelection, value: Tensor) -> bool:
    """`add.at` of a value that is the same for all of the indices. False if nothing was done."""
    if value.ndim > len(selection.after) or not _has_exact_multiples(value, selection.count):
        return False
    if (counts := index_counts(selection)) is None:
        return False
    view = selection.view
    value = _widened(_core.broadcast_to(value, selection.after) if value.ndim else value)
    counts = selection.spread(counts)
    totals = view + asarray(counts, value.dtype) * value
    _core.write_where(view, counts > 0, asarray(totals, view.dtype))
    return True


def _of_totals(bins: Tensor, g: Tensor) -> Tensor:
    return where(bins < 0, 0, _core.gather(g, bins))


def _totals_rule(totals: Tensor, bins: Tensor, length: int, weights: Tensor) -> Pulls:
    return [(weights, partial(_of_totals, bins))]


@with_rule(_totals_rule)
def totals_in_bins(bins: Tensor, length: int, weights: Tensor | None) -> Tensor:
    """The int32 count of each of these int32 indices, or the sum of their weights in that dtype.

    That has four bytes or more. An index of -1 is left out.
    """
    if weights is None:
        if can_tally(bins, length):
            return _core.tally("add", bins, length)
        limits = _core.counter(length + 1, bins.device)
        starts = _core.search("bincount", sorted_rows("bincount", bins), limits, False)
        return starts[1:] - starts[:-1]
    if bins.size == 0 or length == 0:
        return _core.zeros(length, weights.dtype, device=bins.device)
    if _can_tally(bins, length, weights):
        totals, changes = _tallied("add", bins, length, weights)
        return where(changes, totals, 0)
    totals = _core.zeros(length, weights.dtype, device=bins.device)
    _add_in_order(totals, _core.maximum(bins, 0), where(bins < 0, 0, weights))
    return totals
