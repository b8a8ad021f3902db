"""The commonest key with an array: integers along one axis, and the whole of each other axis.

It takes less of the host's time than a general key, and a write of one value needs a slot for each
index of the axis, not for each element.
"""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .indices import Array, InRange, Wait, as_index_array, on_axis
from .selection import Selection


class AxisSelection:
    def __init__(self, x: Tensor, indices: Array | InRange, axis: int) -> None:
        self.view, self.axis, self._indices = x, axis, indices
        self.length, self.after = x.shape[axis], x.shape[axis + 1 :]
        self.count = math.prod(indices.shape)

    def indices(self, *, wait: Wait) -> Tensor:
        return on_axis(self._indices, self.view.shape, self.axis, self.view.device, wait=wait)

    def positions(self, *, wait: Wait) -> Tensor:
        """Where each selected element lies in the view's flat base."""
        indices = self.indices(wait=wait)
        offset, strides = _core.layout(self.view)
        distances = indices if strides[self.axis] == 1 else indices * strides[self.axis]
        if self.view.ndim == 1:
            return distances + offset if offset else distances
        first = self.view[(*(slice(None),) * self.axis, 0, *(None,) * indices.ndim)]
        return _core.addresses(first) + self.spread(distances)

    def spread(self, x: Tensor) -> Tensor:
        """With new axes for those after the indexed one."""
        return x[(..., *(None,) * len(self.after))]

    def read(self) -> Tensor:
        return _core.gather(_core.flat_base(self.view), self.positions(wait=False))


def along_axis(x: Tensor, indices: Array | InRange, axis: int) -> AxisSelection | Selection:
    """For integers with at least one axis."""
    if x.size and 0 not in indices.shape:
        return AxisSelection(x, indices, axis)
    return Selection(x, (*(slice(None),) * axis, indices))


def selection_of(x: Tensor, key: Any) -> AxisSelection | Selection:
    *before, last = key if type(key) is tuple and key else (key,)
    has_integers = isinstance(last, Tensor | np.ndarray) and last.ndim and last.dtype.kind in "iu"
    if has_integers and len(before) < x.ndim and all(map(_is_whole_axis, before)):
        return along_axis(x, as_index_array("indexing", last), len(before))
    return Selection(x, key)


def _is_whole_axis(item: Any) -> bool:
    return type(item) is slice and item.start is item.stop is item.step is None
