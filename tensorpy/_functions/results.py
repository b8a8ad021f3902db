"""NumPy's `out=` and `where=`."""

import inspect
from typing import Any, cast

import numpy as np

from .. import _core
from .._core import Tensor
from .arguments import MAX_ELEMENTS

# NumPy's default for an argument for which None means something.
ABSENT: Any = inspect.signature(np.sum).parameters["keepdims"].default


class Unsupported(TypeError):
    """NumPy takes these arguments and the device does not, so the call follows `host_fallback`."""


def mask_of(op: str, where: Any) -> Tensor:
    mask = _core.asarray(where, None if hasattr(where, "dtype") else _core.bool)
    if mask.dtype != _core.bool:
        raise TypeError(f"{op}: where= takes bools, not {mask.dtype}")
    return mask


def broadcast_like(op: str, value: Tensor, x: Tensor) -> Tensor:
    """The value in the shape of x, even if that is of more pairs than a view can hold."""
    if x.size <= MAX_ELEMENTS:
        return _core.broadcast_to(value, x.shape)
    if np.broadcast_shapes(value.shape, x.shape) != x.shape:
        raise ValueError(f"{op}: shape {value.shape} does not broadcast to {x.shape}")
    return _core.where(_core.asarray(x, _core.bool), value, value)


def mask_over(op: str, where: Any, x: Tensor) -> Tensor:
    """A reduction's `where=`, in the shape of x."""
    with x.device:
        return broadcast_like(op, mask_of(op, where), x)


def check_cast(op: str, source: np.dtype[Any], target: np.dtype[Any], casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{op}: cannot cast {source} to {target} with casting rule {casting!r}")


def store(
    op: str,
    result: Tensor,
    out: Any,
    *,
    where: Any = True,
    casting: Any = "same_kind",
    broadcasts: bool = False,
) -> Tensor:
    """Puts the result in `out`, a tensor or an array, and returns that. With none, it is kept."""
    mask = None if where is True else mask_of(op, where)
    if out is None:
        return result if mask is None else _core.where(mask, result, False)
    if not isinstance(out, Tensor | np.ndarray):
        raise TypeError(f"{op}: out= takes a tensor or an array, not {type(out).__name__}")
    shapes = [result.shape] if mask is None else [result.shape, mask.shape]
    if (np.broadcast_shapes(out.shape, *shapes) if broadcasts else result.shape) != out.shape:
        raise ValueError(f"{op}: a result of shape {result.shape} does not fit in {out.shape}")
    check_cast(op, result.dtype, out.dtype, casting)
    if isinstance(out, np.ndarray):
        np.copyto(out, result.dataSync(), casting, True if mask is None else mask.dataSync())
    elif mask is None:
        out[...] = result
    else:
        operands = mask, _core.asarray(result, out.dtype)
        _core.write_where(out, *(_core.broadcast_to(x, out.shape) for x in operands))
    return cast("Tensor", out)
