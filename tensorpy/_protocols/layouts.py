"""NumPy's functions that need only shapes and dtypes.

NumPy itself answers these, about arrays that stand in for the tensors. It never reads their values.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import Tensor
from .._functions.hosting import replaced

QUERIES = {"result_type", "can_cast", "common_type", "iscomplexobj", "isrealobj", "einsum_path"}


def query(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    def stand_in(x: Tensor) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape)

    return function(*replaced(tuple(args), stand_in), **replaced(kwargs, stand_in))
