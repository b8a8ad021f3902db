"""`__array_ufunc__`: NumPy's ufuncs and their methods, called on tensors."""

import sys
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions import hosting
from .._functions.inspection import PACKAGE
from .._ufuncs.calls import Operation
from .._ufuncs.objects import apply, has_own_ufuncs

_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_ORDERING = {*_COMPARISONS, "maximum", "minimum", "fmax", "fmin"} - {"equal", "not_equal"}


def _operation_of(ufunc: np.ufunc, inputs: Any) -> Operation:
    """Ours for a ufunc, or one for the host. A name alone is not enough: anyone can make one."""
    name = ufunc.__name__
    if name in ("erf", "erfc"):
        # SciPy has these for complex numbers too.
        is_known = getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is ufunc
        is_known = is_known and not any(map(np.iscomplexobj, inputs))
    else:
        is_known = getattr(np, name, None) is ufunc
    own = getattr(PACKAGE, name, None) if is_known else None
    return own._operation if own else Operation(name, None, ufunc)


def _is_foreign(value: Any) -> bool:
    """Whether its type has ufuncs of its own. Those of pandas leave unknown arrays to us."""
    return has_own_ufuncs(value) and not hasattr(value, "__pandas_priority__")


def _has_other_values(name: str, inputs: Any) -> bool:
    """Whether only NumPy's rules give NumPy's values, and not just its dtypes."""
    return name == "reciprocal" or (name in _ORDERING and any(map(np.iscomplexobj, inputs)))


def array_ufunc(self: Tensor, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    # NumPy passes these among the inputs too.
    options = {name: value for name, value in options.items() if name not in ("array", "indices")}
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(map(_is_foreign, (*inputs, *written, options.get("where")))):
        return NotImplemented
    is_array = len(written) == 1 and isinstance(written[0], np.ndarray)
    if is_array and any(x is written[0] for x in inputs):
        # As in `array += x`: to read the tensor moves less than to send the array both ways.
        return hosting.read(getattr(ufunc, method), inputs, options)
    first, *rest = inputs
    if ufunc.__name__ in _COMPARISONS and type(first) is np.ndarray and first.ndim == 0:
        # A NumPy scalar makes an array of itself to compare, which would no longer be weak.
        inputs = first[()], *rest
    operation, followed = _operation_of(ufunc, inputs), _core.follows_numpy()
    if operation.function and options.get("dtype") is not None and not followed:
        options["dtype"] = np.dtype(options["dtype"])
    _core.follow_numpy(followed or _has_other_values(ufunc.__name__, inputs))
    try:
        with self.device:
            return apply(operation, method, inputs, options)
    finally:
        _core.follow_numpy(followed)
