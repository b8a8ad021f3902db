"""Checking the arguments that many composed functions share."""

import contextlib
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike, NDArray

from .._core import (
    Device,
    Tensor,
    asarray,
    default_device,
    host_array,
    is_on_host,
    result_type,
    shape_of,
    uint64,
)
from .._flags import flags

Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

MAX_RANK = 32
MAX_ELEMENTS = 2**31 - 1


def is_scalar(value: object) -> bool:
    """Whether it is a number. Python's take the dtype of a tensor that they meet."""
    if isinstance(value, Tensor):
        return False
    return isinstance(value, int | float | complex | np.number | np.bool_)


def is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def device_of(*values: object) -> Device | None:
    """That of the first tensor among the values."""
    for value in values:
        if isinstance(value, Tensor):
            return value.device
    return None


def holds_tensor(value: object) -> bool:
    """Whether it is a tensor, or lists with one among their items, which NumPy would download."""
    if not isinstance(value, list | tuple):
        return isinstance(value, Tensor)
    level = value
    # Deeper lists are no array, and may contain themselves.
    for _ in range(MAX_RANK):
        kinds = set(map(type, level))
        has_tensor = any(issubclass(kind, Tensor) for kind in kinds)
        if has_tensor or kinds.isdisjoint((list, tuple)):
            return has_tensor
        lists = {id(item): item for item in level if isinstance(item, list | tuple)}
        level = list(itertools.chain.from_iterable(lists.values()))
    return False


def joined(value: Any, device: Device | None) -> Any:
    """Lists that hold tensors as one tensor, on this device or the default. Others as they are."""
    if isinstance(value, Tensor) or not holds_tensor(value):
        return value
    return asarray(value, device=device or default_device())


def array_of(op: str, value: Any, device: Device | None = None) -> Tensor | NDArray[Any]:
    """A tensor if the values are on a device, where they stay unless `device` is another.

    Values on the host give an array, which can be checked without waiting for the device.
    """
    if not holds_tensor(value):
        return host_array(op, value)
    x = asarray(value, device=device)
    return x.dataSync() if x.size == 0 or is_on_host(x) else x


def values_of(op: str, value: Any) -> NDArray[Any]:
    """For an argument that decides shapes, and so must be read if it is on a device."""
    array = array_of(op, value)
    return array.dataSync() if isinstance(array, Tensor) else array


def _dtypes_among(values: Iterable[object]) -> set[np.dtype[Any]]:
    return {value.dtype for value in values if isinstance(value, Tensor | np.ndarray)}


def tensors_of(*values: ArrayLike) -> list[Tensor]:
    """The values as tensors. Those that are not yet go to the device of the first that is.

    Beside an array of doubles, Python's floats stay doubles.
    """
    device = device_of(*values)
    given = [value for value in values if isinstance(value, Tensor)]
    if len(given) == len(values):
        return given
    has_doubles = any(dtype.char in "dD" for dtype in _dtypes_among(values))
    with flags(default_float="float64") if has_doubles else contextlib.nullcontext():
        return [x if isinstance(x, Tensor) else asarray(x, device=device) for x in values]


def tensors_or_scalars(*values: ArrayLike) -> list[Any]:
    """As `tensors_of`, but a scalar stays one, to take the dtype of what it meets."""
    others = [value for value in values if not isinstance(value, Tensor)]
    if all(map(is_scalar, others)):
        return list(values)
    tensors = iter(tensors_of(*(value for value in values if not is_scalar(value))))
    return [value if is_scalar(value) else next(tensors) for value in values]


def _is_list_of_naturals(value: object) -> bool:
    if not isinstance(value, list | tuple | range):
        return False
    return all(type(item) is int and item >= 0 for item in value)


def with_unsigned_lists(*values: ArrayLike) -> list[ArrayLike]:
    """Beside uint64, which does not promote with int64, a list of natural numbers is uint64."""
    if uint64 not in _dtypes_among(values):
        return list(values)
    return [np.array(value, uint64) if _is_list_of_naturals(value) else value for value in values]


def operands_of(*values: ArrayLike) -> list[Tensor]:
    """As `tensors_of`, but Python's numbers keep all the digits that the others can hold.

    An integer stays int64 beside small integers, as it does in NumPy's array functions.
    """
    operands = tensors_or_scalars(*with_unsigned_lists(*values))
    device = device_of(*operands)
    if device is None:
        return tensors_of(*values)
    common = result_type(*operands)
    dtype = common if common.kind in "fc" or common == uint64 else None
    return [asarray(x, dtype, device=device) if is_scalar(x) else x for x in operands]


def size_of(op: str, x: ArrayLike) -> int:
    """The number of elements, without converting them."""
    return x.size if isinstance(x, Tensor) else math.prod(shape_of(op, x))


def check_size(op: str, count: int) -> None:
    """For a result that is larger than the arguments, before those are converted."""
    if count > MAX_ELEMENTS:
        raise ValueError(
            f"{op}: a result of {count} elements is over the limit of {MAX_ELEMENTS} elements"
        )


def integer_of(op: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{op}: {name} takes integers, not {value!r}") from None


def integers_of(op: str, name: str, values: Any) -> tuple[int, ...]:
    """One integer or a sequence of them."""
    items = values.tolist() if isinstance(values, Tensor) else values
    return tuple(integer_of(op, name, item) for item in (items if is_sequence(items) else [items]))


def axis_of(op: str, axis: SupportsIndex, rank: int) -> int:
    """The axis, counted from the first."""
    index = integer_of(op, "axis", axis)
    if not -rank <= index < rank:
        raise AxisError(index, rank, op)
    return index % rank


def axes_of(op: str, axes: Integers | None, rank: int) -> tuple[int, ...]:
    """Distinct axes, counted from the first. None is all of them."""
    if axes is None:
        return tuple(range(rank))
    result = tuple(axis_of(op, axis, rank) for axis in integers_of(op, "axis", axes))
    if len(set(result)) < len(result):
        raise ValueError(f"{op}: an axis is repeated in {axes}")
    return result


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies an index to one axis, counted from the first."""
    return (*(slice(None),) * axis, index, ...)
