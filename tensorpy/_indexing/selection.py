"""What a key with arrays or masks selects, by NumPy's rules."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions.searching import true_positions
from .indices import Array, InRange, Wait, as_index_array, from_start, is_integer, on_axis

_ALL = slice(None)


@dataclass(frozen=True)
class _Picker:
    """An array in a key, with the first axis that it indexes in the tensor and in the view."""

    array: Array | InRange
    axis: int
    view_axis: int

    @property
    def mask(self) -> Array | None:
        return None if isinstance(self.array, InRange) or self.array.dtype != bool else self.array

    @property
    def view_axes(self) -> range:
        # A 0-d mask indexes a new axis.
        count = 1 if self.mask is None else max(self.mask.ndim, 1)
        return range(self.view_axis, self.view_axis + count)


def _is_basic(item: Any) -> bool:
    return item is None or item is Ellipsis or isinstance(item, slice)


def _classify(item: Any) -> Any:
    """A basic item, an int, or an array."""
    if _is_basic(item) or isinstance(item, InRange):
        return item
    if is_integer(item) and not isinstance(item, Tensor):
        return item.__index__()
    return as_index_array("indexing", item)


def _axes_taken(item: Any) -> int:
    if isinstance(item, Tensor | np.ndarray) and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is Ellipsis else 1


class Selection:
    """The result has the axes of `view` that no array indexes and, from `place` on, the axes that
    the arrays broadcast to."""

    def __init__(self, x: Tensor, key: Any) -> None:
        items = [_classify(item) for item in (key if isinstance(key, tuple) else (key,))]
        skipped = x.ndim - sum(map(_axes_taken, items))
        self.pickers: list[_Picker] = []
        basic: list[Any] = []
        axis = view_axis = 0
        for item in items:
            if _is_basic(item) or isinstance(item, int):
                basic.append(item)
                view_axis += skipped if item is Ellipsis else not isinstance(item, int)
            else:
                self.pickers.append(_Picker(item, axis, view_axis))
                basic += [_ALL] * _axes_taken(item) or [None]
                view_axis = self.pickers[-1].view_axes.stop
            axis += skipped if item is Ellipsis else _axes_taken(item)
        self.view = x[tuple(basic)]
        self._x_shape = x.shape
        for picker in self.pickers:
            self._check_mask(picker)
        # Integers count as arrays here. If a slice parts two arrays, their axes go first.
        fancy = [number for number, item in enumerate(items) if not _is_basic(item)]
        together = fancy[-1] - fancy[0] + 1 == len(fancy)
        self.place = self.pickers[0].view_axis if together else 0

    def _check_mask(self, picker: _Picker) -> None:
        mask = picker.mask
        if mask is None:
            return
        # An empty axis of a mask fits any axis.
        lengths = zip(mask.shape, self._x_shape[picker.axis :], strict=False)
        if any(own not in (0, length) for own, length in lengths):
            raise IndexError(
                f"indexing: a mask of shape {mask.shape} does not match shape {self._x_shape} "
                f"from axis {picker.axis}"
            )

    def _view_of(self, axes: list[int] | range, offset: int) -> Tensor:
        shape, strides = self.view.shape, _core.layout(self.view)[1]
        return _core.strided(
            self.view, [shape[axis] for axis in axes], [strides[axis] for axis in axes], offset
        )

    def _listed(self, picker: _Picker) -> Array | InRange:
        if picker.mask is None:
            return picker.array
        return InRange(true_positions(_core.asarray(picker.mask, device=self.view.device)))

    def _distance(self, picker: _Picker, indices: Tensor) -> Tensor:
        """How far these indices lead from the view's first element."""
        offset, strides = _core.layout(self.view)
        if len(picker.view_axes) == 1:
            stride = strides[picker.view_axis]
            return indices if stride == 1 else indices * stride
        covered = self._view_of(picker.view_axes, offset)
        try:
            return indices * _core.layout(_core.reshape(covered, -1, copy=False))[1][0]
        except ValueError:
            return _core.gather(_core.addresses(covered), indices) - offset

    def positions(self, *, wait: Wait) -> Tensor:
        """Where each selected element lies in the view's flat base."""
        arrays = [self._listed(picker) for picker in self.pickers]
        shapes = [each.shape for each in arrays]
        try:
            picked = np.broadcast_shapes(*shapes)
        except ValueError:
            listed = ", ".join(map(str, shapes))
            raise IndexError(f"indexing: the index shapes {listed} do not broadcast") from None
        taken = {axis for picker in self.pickers for axis in picker.view_axes}
        kept = [axis for axis in range(self.view.ndim) if axis not in taken]
        lengths = [self.view.shape[axis] for axis in kept]
        shape = (*lengths[: self.place], *picked, *lengths[self.place :])
        is_empty = 0 in shape
        checked = [
            on_axis(array, self._x_shape, picker.axis, self.view.device, wait=is_empty or wait)
            for picker, array in zip(self.pickers, arrays, strict=True)
            if math.prod(picked)
        ]
        if is_empty:
            return _core.zeros(shape, _core.int32, device=self.view.device)
        first, *others = map(self._distance, self.pickers, checked)
        distances = sum(others, first)
        offset = _core.layout(self.view)[0]
        if not kept and offset == 0:
            return distances
        starts = _core.addresses(self._view_of(kept, offset))
        after = (None,) * (len(kept) - self.place)
        return starts[(_ALL,) * self.place + (None,) * len(picked)] + distances[(..., *after)]

    def read(self) -> Tensor:
        return _core.gather(_core.flat_base(self.view), self.positions(wait=False))


def flat_selection(x: Tensor, indices: Array | InRange) -> Selection:
    """The elements at these indices in C order, whatever the strides are. x must not be empty."""
    if not isinstance(indices, InRange):
        bounds = f"size {x.size}"
        indices = InRange(from_start(indices, x.size, bounds, x.device, wait=True))
    try:
        return Selection(_core.reshape(x, -1, copy=False), indices)
    except ValueError:
        steps = [indices.indices // math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim)]
        return Selection(x, tuple(InRange(i % n) for i, n in zip(steps, x.shape, strict=True)))
