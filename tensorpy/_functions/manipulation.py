"""Rearranging, joining and splitting."""

import operator
from collections.abc import Iterable

from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray

__all__ = ["stack"]


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    items = list(arrays)
    if not items:
        raise ValueError("stack: needs at least one tensor")
    device = next((item.device for item in items if isinstance(item, Tensor)), None)
    tensors = [item if isinstance(item, Tensor) else asarray(item, device=device) for item in items]
    shape = tensors[0].shape
    for other in tensors:
        if other.shape != shape:
            raise ValueError(f"stack: shapes {shape} and {other.shape} differ")
    rank = len(shape) + 1
    if not -rank <= operator.index(axis) < rank:
        raise AxisError(axis, rank, "stack")
    new_axis = (*(slice(None),) * (axis % rank), None)
    return _core.concat([tensor[new_axis] for tensor in tensors], axis)
