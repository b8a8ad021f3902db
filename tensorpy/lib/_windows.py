"""Sliding windows, for `stride_tricks`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor


def sliding_window_view(
    x: ArrayLike, /, window_shape: int | Sequence[int], axis: int | Sequence[int] | None = None
) -> Tensor:
    """A read-only view with further axes that run over each window, as in NumPy."""
    # NumPy passes a tensor on to `__array_function__`, which makes the view.
    in_numpy: Any = np.lib.stride_tricks.sliding_window_view
    view: Tensor = in_numpy(_core.asarray(x), window_shape, axis)
    return view
