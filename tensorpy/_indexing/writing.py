"""Writes at selected positions."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions.arguments import MAX_ELEMENTS
from .._functions.sorting import sorting_positions
from .along_axis import AxisSelection
from .indices import Later
from .selection import Selection

# A tally costs a pass over all that the view spans, and a sort many passes over the positions.
_MAX_SPAN_PER_POSITION = 256


def can_tally(positions: Tensor, length: int, itemsize: int = 4) -> bool:
    return _core.can_apply("tally", positions) and itemsize * length <= positions.device.max_bytes


def converted(value: Any, shape: tuple[int, ...], like: Tensor) -> Tensor:
    """The value as an assignment would store it in this shape."""
    values = _core.zeros(shape, like.dtype, device=like.device)
    values[...] = value
    return values


def span_of(view: Tensor) -> range:
    offset, strides = _core.layout(view)
    reaches = [stride * (length - 1) for stride, length in zip(strides, view.shape, strict=True)]
    below = sum(reach for reach in reaches if reach < 0)
    return range(offset + below, offset + sum(reaches) - below + 1)


def in_order(positions: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Both flat, by ascending position. Equal positions keep their order."""
    order = sorting_positions("assignment", _core.reshape(positions, -1))
    return _core.gather(positions, order), _core.gather(values, order)


def _last_writers(view: Tensor, positions: Tensor) -> Tensor | None:
    """For each element that the view spans, the number from 1 of the last position that names it.

    None if the positions are too few to repay that.
    """
    span = span_of(view)
    is_dense = 0 < len(span) <= _MAX_SPAN_PER_POSITION * positions.size
    fits = positions.size <= MAX_ELEMENTS and can_tally(positions, len(span))
    if view.device.backend == "cpu" or not is_dense or not fits:
        return None
    return _core.tally("maximum", positions - span.start if span.start else positions, len(span))


def _scatter(view: Tensor, positions: Tensor, values: Tensor, last: Tensor | None) -> None:
    if last is not None:
        span = span_of(view)
        window = _core.flat_base(view)[span.start : span.stop]
        _core.write_where(window, last > 0, _core.gather(values, last - 1))
    elif view.device.backend == "cpu":
        _core.scatter(view, positions, values)
    else:
        _core.scatter(view, *in_order(positions, values))


def _spans_only(value: Any, trailing: tuple[int, ...]) -> bool:
    """Whether the value can differ along these last axes alone."""
    is_plain = isinstance(value, Tensor | np.ndarray | np.generic | int | float | complex)
    return is_plain and len(getattr(value, "shape", ())) <= len(trailing)


def _fill(view: Tensor, mask: Tensor, value: Any, trailing: tuple[int, ...]) -> None:
    """The mask is for the axes just before the trailing ones."""
    values = converted(value, trailing if getattr(value, "shape", ()) else (), view)
    _core.write_where(view, mask[(..., *(None,) * len(trailing))], values)


def _fill_masked(selection: Selection, value: Any) -> bool:
    """Writes a value that is the same for all of one mask's elements, without listing those."""
    picker, view = selection.pickers[0], selection.view
    if len(selection.pickers) > 1 or picker.mask is None or picker.mask.size == 0:
        return False
    trailing = view.shape[picker.view_axes.stop :]
    if not _spans_only(value, trailing):
        return False
    _fill(view, _core.asarray(picker.mask, device=view.device), value, trailing)
    return True


def index_counts(selection: AxisSelection) -> Tensor | None:
    """How often each index of the axis is named, unless they are too few to repay finding that."""
    view, length = selection.view, selection.length
    is_dense = length <= _MAX_SPAN_PER_POSITION * selection.count
    if view.device.backend == "cpu" or not is_dense or not can_tally(view, length):
        return None
    return _core.tally("add", selection.indices(wait=True), length)


def _fill_along_axis(selection: AxisSelection, value: Any) -> bool:
    """Writes a value that is the same for all of the indices."""
    counts = index_counts(selection) if _spans_only(value, selection.after) else None
    if counts is not None:
        _fill(selection.view, counts > 0, value, selection.after)
    return counts is not None


def write(selection: AxisSelection | Selection, value: Any) -> None:
    """Indices are checked before anything is written, so a stray one loses nothing."""
    if isinstance(selection, AxisSelection):
        is_done = _fill_along_axis(selection, value)
    else:
        is_done = _fill_masked(selection, value)
    if is_done:
        return
    with Later() as checks:
        positions = selection.positions(wait=checks)
        last = _last_writers(selection.view, positions)
    values = converted(value, positions.shape, selection.view)
    if positions.size:
        _scatter(selection.view, positions, values, last)
