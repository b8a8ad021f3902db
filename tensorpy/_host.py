"""Composed functions that only NumPy can run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor


def run_on_host(op: str, function: Callable[..., Any], *tensors: Tensor, **keywords: Any) -> Any:
    """Calls `function` on the tensors' values, if `host_fallback` allows."""
    _core.use_host(op, True, *tensors)
    with np.errstate(all="ignore"):
        return function(*(tensor.dataSync() for tensor in tensors), **keywords)
