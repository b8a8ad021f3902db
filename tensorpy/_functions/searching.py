"""Finding the elements that are not zero, and places in sorted vectors."""

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .._flags import flags
from .._jit.steps import guarded
from .arguments import (
    Integers,
    axes_of,
    device_of,
    holds_tensor,
    is_scalar,
    joined,
    with_unsigned_lists,
)
from .doubles import ordered_keys
from .dtypes import astype
from .manipulation import stack
from .reductions import count_true

__all__ = [
    "argwhere",
    "count_nonzero",
    "digitize",
    "flatnonzero",
    "nonzero",
    "searchsorted",
    "where",
]


def true_positions(mask: Tensor, count: int | None = None) -> Tensor:
    """Where the elements that are not zero are, as int32 and counted in C order.

    Unless their count is given, it is read from the device.
    """
    if mask.size == 0:
        return _core.counter(0, mask.device)
    if (known := _core.known_positions(mask)) is not None:
        return known
    flags = asarray(mask, _core.bool, copy=True)
    words = _core.pack_flags(flags)
    totals = _core.scan("nonzero", words >> 16, 0, False)
    positions = _core.compact(words, totals, int(totals[-1]) if count is None else count)
    if mask.dtype == _core.bool:
        _core.keep_positions(flags, positions)
    return positions


def flatnonzero(a: ArrayLike) -> Tensor:
    """The indices of the elements that are not zero, in the flattened tensor."""
    return astype(true_positions(asarray(a)), _core.int64)


def nonzero(a: ArrayLike) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    x = asarray(a)
    if x.ndim == 0:
        raise ValueError("nonzero: needs at least one axis; reshape a 0-d tensor first")
    positions = true_positions(x)
    indices = []
    for axis, length in enumerate(x.shape):
        stride = math.prod(x.shape[axis + 1 :]) if x.size else 1
        steps = positions // stride if stride > 1 else positions
        indices.append(astype(steps % length if axis else steps, _core.int64))
    return tuple(indices)


@overload
def where(condition: ArrayLike, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Tensor: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Tensor | tuple[Tensor, ...]:
    """Take x1 where the condition is true, and x2 elsewhere. With neither, this is `nonzero`."""
    if x1 is not None and x2 is not None:
        return _core.where(condition, x1, x2)
    if x1 is None and x2 is None:
        return nonzero(condition)
    raise TypeError("where: needs both x1 and x2, or neither")


def argwhere(a: ArrayLike) -> Tensor:
    """A row of indices for each element that is not zero."""
    x = asarray(a)
    if x.ndim == 0:
        return _core.zeros((int(bool(x)), 0), _core.int64, device=x.device)
    return stack(nonzero(x), axis=1)


def count_nonzero(a: ArrayLike, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The number of elements that are not zero."""
    mask = astype(a, _core.bool, copy=False)
    axes = axes_of("count_nonzero", axis, mask.ndim)
    return astype(count_true(mask, axes, keepdims), _core.int64)


def with_dtype(op: str, x: Any, device: Any) -> Any:
    """A tensor, or else an array, in which Python's floats are still doubles."""
    if isinstance(x, Tensor):
        return x
    if isinstance(x, int) and not -(2**63) <= x < 2**64:
        return np.asarray(float(x))
    is_plain = is_scalar(x) or isinstance(x, np.ndarray | list | tuple | range)
    if is_plain and (array := _core.host_array(op, x)).dtype.kind in "biufc":
        return array
    with flags(default_float="float64"):
        return asarray(x, device=device)


def _is_held_by(dtype: np.dtype[Any], x: Any) -> bool:
    """Whether these real numbers are on the host, and would keep their values in a float dtype."""
    if isinstance(x, Tensor) or dtype.kind != "f" or x.dtype.kind == "c":
        return False
    with np.errstate(over="ignore"):
        return np.array_equal(x.astype(dtype), x, equal_nan=True)


def _for_promotion(given: Any, typed: Any) -> Any:
    """Numbers are weak under tensorpy's rules alone. Python's floats are the default float."""
    if is_scalar(given) and not _core.follows_numpy():
        return given
    is_pythons = type(given) in (float, complex) or isinstance(given, list | tuple)
    defaults = {"f": float, "c": complex} if is_pythons else {}
    return defaults.get(typed.dtype.kind, typed.dtype)


def _compared_as(op: str, given: list[Any], typed: list[Any]) -> np.dtype[Any]:
    first, second = typed
    if (first.dtype.kind in "fc") != (second.dtype.kind in "fc"):
        dtype = np.promote_types(first.dtype, second.dtype)
    else:
        operands = [_for_promotion(x, array) for x, array in zip(given, typed, strict=True)]
        try:
            dtype = result_type(*operands)
        except TypeError as error:
            raise TypeError(f"{op}: {error}") from None
    for x, other in (first, second), (second, first):
        if isinstance(x, Tensor) and x.itemsize < dtype.itemsize and _is_held_by(x.dtype, other):
            return x.dtype
    return dtype


def _are_alike(x1: Any, x2: Any) -> bool:
    """Whether one is a tensor, and the other a tensor or a plain array of the same dtype."""
    return {type(x1), type(x2)} - {np.ndarray} == {Tensor} and x1.dtype == x2.dtype


def comparable(op: str, x1: ArrayLike, x2: ArrayLike) -> tuple[Tensor, Tensor]:
    """Two tensors of one dtype, whose elements order among each other as these do in NumPy.

    Where that takes doubles and the device has none, they are int64 keys, and NaN equals NaN.
    """
    device = device_of(x1, x2) or _core.default_device()
    if _are_alike(x1, x2) and (_core.has_doubles(device) or result_type(x1) != _core.float64):
        return asarray(x1, device=device), asarray(x2, device=device_of(x2) or device)
    given = with_unsigned_lists(*(joined(x, device) for x in (x1, x2)))
    typed = [with_dtype(op, x, device) for x in given]
    dtype = _compared_as(op, given, typed)
    # From the arguments again, so that a Python integer that does not fit is refused.
    sources = [x if is_scalar(x) else array for x, array in zip(given, typed, strict=True)]
    devices = [device_of(x) or device for x in typed]
    if dtype != _core.float64 or _core.has_doubles(device):
        first, second = (
            asarray(x, dtype, device=at) for x, at in zip(sources, devices, strict=True)
        )
    else:
        first, second = (
            ordered_keys(asarray(x, device=at)) for x, at in zip(typed, devices, strict=True)
        )
    return first, second


def _place_among_integers(op: str, table: Tensor, value: float, after_equals: bool) -> Tensor:
    """Exact for any real number, even one that the table's dtype cannot hold."""
    limits = np.iinfo(table.dtype)
    if not limits.min <= value <= limits.max:
        return _core.full((), 0 if value < 0 else table.size, _core.int32, device=table.device)
    whole = math.floor(value) if after_equals else math.ceil(value)
    return _core.search(op, table, asarray(whole, table.dtype, device=table.device), after_equals)


def _places(op: str, table: ArrayLike, values: Any, after_equals: bool) -> Tensor:
    # Past 2 ** 53, NumPy rounds the integers that a float meets.
    is_exact = isinstance(values, int | np.integer) or (
        isinstance(values, float | np.floating) and abs(float(values)) < 2**53
    )
    if is_exact and (integers := asarray(table)).dtype.kind in "iu":
        return _place_among_integers(op, integers, np.asarray(values).item(), after_equals)
    return _core.search(op, *comparable(op, table, values), after_equals)


def _check_vector(op: str, name: str, x: ArrayLike) -> None:
    shape = asarray(x).shape if holds_tensor(x) else np.shape(x)
    if len(shape) != 1:
        raise ValueError(f"{op}: {name} must have one axis, not shape {shape}")


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Tensor:
    """Where each element of v would go in the ascending vector a, or in `a[sorter]`."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    _check_vector("searchsorted", "a", a)
    if sorter is not None:
        device = device_of(a, sorter, v)
        with device or _core.default_device():
            # Python's floats must not be rounded before it is known what they meet.
            if not holds_tensor(a) and with_dtype("searchsorted", a, device).dtype.kind == "f":
                a, v = comparable("searchsorted", a, v)
            a, sorter = asarray(a), asarray(sorter)
        if sorter.dtype.kind not in "iu":
            raise TypeError(f"searchsorted: sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != a.shape:
            raise ValueError(f"searchsorted: sorter has shape {sorter.shape}, not {a.shape}")
        a = a[sorter]
    return astype(_places("searchsorted", a, v, side == "right"), _core.int64)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Tensor:
    """The bin of each element. The edges ascend or descend; `right` closes bins at the larger."""
    x, bins = (joined(each, device_of(x, bins)) for each in (x, bins))
    _check_vector("digitize", "bins", bins)
    # Edges that are on the host are checked there, which does not wait for the device.
    edges = bins if isinstance(bins, Tensor) else _core.host_array("digitize", bins)
    is_complex = x.dtype.kind == "c" if isinstance(x, Tensor) else np.iscomplexobj(x)
    if is_complex or edges.dtype.kind == "c":
        raise TypeError("digitize: not defined for complex numbers")
    keys = edges
    if isinstance(edges, Tensor):
        on_host = _core.is_on_host(edges)
        keys = edges.dataSync() if on_host else comparable("digitize", edges, edges)[0]
    rises, falls = (keys[1:] > keys[:-1]).any(), (keys[1:] < keys[:-1]).any()
    if not guarded(falls):
        return astype(_places("digitize", bins, x, not right), _core.int64)
    if guarded(rises):
        raise ValueError("digitize: bins must ascend or descend")
    # A list stays one, to take the dtype that lists do.
    ascending = bins[::-1] if isinstance(bins, list | tuple | range) else edges[::-1]
    return astype(edges.size - _places("digitize", ascending, x, not right), _core.int64)
