"""NumPy's ufuncs, called on tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor

_UFUNCS: dict[str, Callable[..., Tensor]] = {**_core.by_numpy_name, "matmul": _core.matmul}
_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}


def array_ufunc(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    """Keeps `ndarray + x` and `numpy.exp(x)` on the device. Other uses read the tensor."""
    if method == "__call__" and not keywords and ufunc.__name__ in _UFUNCS:
        first, *rest = inputs
        if ufunc.__name__ in _COMPARISONS and isinstance(first, np.ndarray) and first.ndim == 0:
            # A NumPy scalar makes an array of itself to compare, which would no longer be weak.
            first = first[()]
        return _UFUNCS[ufunc.__name__](first, *rest)
    written = (*keywords.get("out", ()), inputs[0] if method == "at" else None)
    if any(isinstance(target, Tensor) for target in written):
        raise TypeError(f"{ufunc.__name__}: NumPy cannot write into a tensor; assign the result")

    def on_host(value: Any) -> Any:
        return value.dataSync() if isinstance(value, Tensor) else value

    return getattr(ufunc, method)(
        *map(on_host, inputs), **{name: on_host(value) for name, value in keywords.items()}
    )
