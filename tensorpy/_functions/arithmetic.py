"""Elementwise functions that are composed from the engine's."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor

__all__ = ["clip"]


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
    """Keep the elements between `min` and `max`, either of which may be None."""
    result = _core.tensor(x)
    if result.dtype.kind in "iu":
        # As in NumPy, a bound beyond the dtype's range binds nothing.
        limits = np.iinfo(result.dtype)
        min = None if isinstance(min, int) and min <= limits.min else min
        max = None if isinstance(max, int) and max >= limits.max else max
    if min is not None:
        result = _core.maximum(result, min)
    return result if max is None else _core.minimum(result, max)
