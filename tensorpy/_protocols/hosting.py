"""Running one of NumPy's functions on the values of tensors."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Device, Tensor
from .._functions.arguments import MAX_RANK


def replaced(value: Any, replace: Callable[[Tensor], Any]) -> Any:
    """The value with each tensor in it replaced, through lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)([replaced(item, replace) for item in value])
    if type(value) is dict:
        return {name: replaced(item, replace) for name, item in value.items()}
    return replace(value) if isinstance(value, Tensor) else value


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        for item in value.values() if type(value) is dict else value:
            yield from _leaves(item)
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


def fall_back(
    op: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    device: Device,
    written: Sequence[Any],
) -> Any:
    """Calls the function if `host_fallback` allows, and makes tensors of the arrays that it gives.

    The tensors among `written` take its changes. NumPy sees the others as read-only arrays, so that
    a write which nobody foresaw raises.
    """
    tensors = {id(x): x for x in _leaves((tuple(args), kwargs)) if isinstance(x, Tensor)}
    with device:
        _core.use_host(op, *tensors.values())
    targets = {id(x): x for x in written if isinstance(x, Tensor)}
    arrays = {key: x.numpy() if key in targets else x.dataSync() for key, x in tensors.items()}
    args, kwargs = replaced((tuple(args), kwargs), lambda x: arrays[id(x)])
    with np.errstate(all="ignore"):
        result = function(*args, **kwargs)
    for key, target in targets.items():
        target[...] = arrays[key]
    originals: dict[int, Any] = {id(x): x for x in written if isinstance(x, np.ndarray)}
    originals |= {id(arrays[key]): x for key, x in tensors.items()}
    return _uploaded(result, device, originals)
