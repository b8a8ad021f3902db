"""Casts, and questions about dtypes."""

from numpy.typing import ArrayLike, DTypeLike

from .._core import Device, Tensor, asarray

__all__ = ["astype"]


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Tensor:
    """Cast to another dtype. With `copy=False`, a tensor that has it already is returned."""
    return asarray(asarray(x), dtype, device=device, copy=copy or None)
