"""The reductions of ufuncs, with NumPy's `initial=` and `where=`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions.arguments import axes_of
from .._functions.results import ABSENT, Unsupported, mask_of


class Reduction(NamedTuple):
    over_axes: Callable[..., Tensor]
    combine: Callable[[Any, Any], Tensor]
    identity: bool | None


REDUCTIONS = {
    "add": Reduction(_core.sum, _core.add, False),
    "multiply": Reduction(_core.prod, _core.multiply, True),
    "maximum": Reduction(_core.max, _core.maximum, None),
    "minimum": Reduction(_core.min, _core.minimum, None),
    "logical_and": Reduction(_core.all, _core.logical_and, True),
    "logical_or": Reduction(_core.any, _core.logical_or, False),
}


def reduce(
    name: str,
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Any = True,
) -> Tensor:
    """`ufunc.reduce` for the ufunc of this name, over all axes by default."""
    over_axes, combine, identity = REDUCTIONS[name]
    op = over_axes.__name__
    accumulates = name in ("add", "multiply")
    if initial is None or (dtype is not None and not accumulates):
        raise Unsupported(f"{op}: the device takes neither this dtype= nor initial=None")
    x = _core.asarray(x)
    # NumPy lets a scalar have the default axis of `reduce`.
    axes = axes_of(op, None if x.ndim == 0 and axis in (0, -1) else axis, x.ndim)
    if identity is None and initial is not ABSENT:
        initial = _core.asarray(initial, x.dtype)
        if math.prod(x.shape[axis] for axis in axes) == 0:
            return _core.add(_core.sum(x, axes, x.dtype, keepdims=keepdims), initial)
    if where is not True:
        if identity is None and initial is ABSENT:
            raise ValueError(f"{op}: has no identity, so where= needs initial=")
        mask = _core.broadcast_to(mask_of(op, where), x.shape)
        x = _core.where(mask, x, initial if identity is None else identity)
    options = {} if dtype is None else {"dtype": np.dtype(dtype)}
    result = over_axes(x, axes, keepdims=keepdims, **options)
    return result if initial is ABSENT else combine(result, _core.asarray(initial, result.dtype))
