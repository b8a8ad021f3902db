"""Reductions that are composed from the engine's."""

from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .dtypes import astype

__all__ = ["mean"]


def mean(
    x: ArrayLike,
    /,
    axis: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """The average of the elements. For bool and integers it is the default float."""
    x = asarray(x)
    result = result_type(x, 1.0) if dtype is None else result_type(dtype)
    # A float16 total would overflow long before the mean does.
    total = _core.sum(
        x, axis, _core.float32 if result == _core.float16 else result, keepdims=keepdims
    )
    count = x.size // max(total.size, 1)
    if result.kind in "iu":
        # Rounded toward zero, as NumPy's cast does, without passing through a float.
        return _core.sign(total) * (abs(total) // count)
    return astype(total / count, result, copy=False)
