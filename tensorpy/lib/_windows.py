"""Views with strides of the caller's choosing, for `stride_tricks`."""

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from .._functions.arguments import Integers, axis_of, integers_of
from .._orders import is_contiguous


def _view(x: Tensor, shape: Sequence[int], strides: Sequence[int], writeable: bool) -> Tensor:
    view = _core.strided(x, shape, strides, _core.layout(x)[0])
    return view if writeable else _core.broadcast_to(view, shape)


def as_strided(
    x: ArrayLike,
    shape: Integers | None = None,
    strides: Integers | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Tensor:
    """A view with these strides in bytes. It is read-only if its elements may overlap.

    The bounds are always checked.
    """
    x = _core.asarray(x)
    lengths = x.shape if shape is None else integers_of("as_strided", "shape", shape)
    if strides is not None:
        given = integers_of("as_strided", "strides", strides)
        if any(stride % x.itemsize for stride in given):
            raise ValueError(f"as_strided: strides {given} must be whole elements of {x.dtype}")
        steps = [stride // x.itemsize for stride in given]
    elif is_contiguous(x):
        steps = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    else:
        steps = list(_core.layout(x)[1])
    if len(steps) != len(lengths):
        raise ValueError(f"as_strided: shape {lengths} does not have {len(steps)} axes to stride")
    return _view(x, lengths, steps, writeable)


def sliding_window_view(
    x: ArrayLike,
    window_shape: Integers,
    axis: Integers | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Tensor:
    """A view with further axes that run over each window. It is read-only if they overlap."""
    op, x = "sliding_window_view", _core.asarray(x)
    window = integers_of(op, "window_shape", window_shape)
    given = range(x.ndim) if axis is None else integers_of(op, "axis", axis)
    axes = [axis_of(op, each, x.ndim) for each in given]
    if min(window, default=0) < 0:
        raise ValueError(f"{op}: window_shape {window} has a negative length")
    if len(window) != len(axes):
        raise ValueError(f"{op}: window_shape {window} needs a length for each of {len(axes)} axes")
    shape, strides = list(x.shape), _core.layout(x)[1]
    for each, length in zip(axes, window, strict=True):
        if length > shape[each]:
            raise ValueError(f"{op}: window_shape {window} does not fit in shape {x.shape}")
        shape[each] -= length - 1
    return _view(x, [*shape, *window], [*strides, *(strides[each] for each in axes)], writeable)
