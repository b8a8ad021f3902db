"""Running one of NumPy's functions on the values of tensors."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Device, Tensor
from .arguments import MAX_RANK


class Target(NamedTuple):
    """An argument that a function writes to."""

    array: Any
    # Where it stores even a value that is already there: a mask.
    stored: Any


def replaced(value: Any, replace: Callable[[Tensor], Any]) -> Any:
    """The value with each tensor in it replaced, through lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)([replaced(item, replace) for item in value])
    if type(value) is dict:
        return {name: replaced(item, replace) for name, item in value.items()}
    return replace(value) if isinstance(value, Tensor) else value


def leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        for item in value.values() if type(value) is dict else value:
            yield from leaves(item)
    else:
        yield value


def read(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """For a function whose result belongs on the host. This is a read, and no fallback."""
    return function(*replaced(tuple(args), Tensor.dataSync), **replaced(kwargs, Tensor.dataSync))


def _fits_a_tensor(value: Any) -> bool:
    return (
        type(value) is np.ndarray
        and value.dtype.char in "?bBhHiIlLqQefdFD"
        and value.ndim <= MAX_RANK
    )


def _uploaded(result: Any, device: Device, originals: dict[int, Any]) -> Any:
    if id(result) in originals:
        return originals[id(result)]
    if isinstance(result, list | tuple):
        items = [_uploaded(item, device, originals) for item in result]
        return getattr(type(result), "_make", type(result))(items)
    return _core.tensor(result, device=device) if _fits_a_tensor(result) else result


def _touched(target: Target, after: NDArray[Any]) -> Any:
    """Compares bytes, since NaN differs from itself and -0.0 equals 0.0."""
    if target.stored is True:
        return np.True_
    words = f"u{min(after.itemsize, 8)}"
    old, new = (x[..., None].view(words) for x in (target.array.dataSync(), after))
    return (old != new).any(-1) | np.asarray(replaced(target.stored, Tensor.dataSync), bool)


def _write_back(targets: Sequence[Target], arrays: dict[int, NDArray[Any]]) -> None:
    """Stores only what the function did, since another thread may have written elsewhere."""
    masks = [_touched(target, arrays[id(target.array)]) for target in targets]
    for (x, _), mask in zip(targets, masks, strict=True):
        if mask.all():
            x[...] = arrays[id(x)]
        else:
            operands = np.broadcast_to(mask, x.shape), arrays[id(x)]
            _core.write_where(x, *(_core.asarray(each, device=x.device) for each in operands))


def fall_back(
    op: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    device: Device,
    written: Sequence[Target],
) -> Any:
    """Calls the function if `host_fallback` allows, and makes tensors of the arrays that it gives.

    The tensors among `written` take its changes. NumPy sees the others as read-only arrays, so that
    a write which nobody foresaw raises.
    """
    tensors = {id(x): x for x in leaves((tuple(args), kwargs)) if isinstance(x, Tensor)}
    with device:
        _core.use_host(op, *tensors.values())
    targets = [target for target in written if isinstance(target.array, Tensor)]
    writable = {id(x) for x, _ in targets}
    arrays = {key: x.numpy() if key in writable else x.dataSync() for key, x in tensors.items()}
    args, kwargs = replaced((tuple(args), kwargs), lambda x: arrays[id(x)])
    with np.errstate(all="ignore"):
        result = function(*args, **kwargs)
    _write_back(targets, arrays)
    originals: dict[int, Any] = {id(x): x for x, _ in written if isinstance(x, np.ndarray)}
    originals |= {id(arrays[key]): x for key, x in tensors.items()}
    return _uploaded(result, device, originals)
