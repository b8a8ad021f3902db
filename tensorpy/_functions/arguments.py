"""Checking the arguments that many composed functions share."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from .._core import Tensor, asarray

Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

MAX_RANK = 32


def is_scalar(value: object) -> bool:
    """Whether the value takes the dtype of a tensor that it meets."""
    return isinstance(value, int | float | complex | np.number | np.bool_)


def tensors_of(*values: ArrayLike) -> list[Tensor]:
    """The values as tensors. Those that are not yet go to the device of the first that is."""
    device = next((value.device for value in values if isinstance(value, Tensor)), None)
    return [x if isinstance(x, Tensor) else asarray(x, device=device) for x in values]


def integer_of(op: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{op}: {name} takes integers, not {value!r}") from None


def integers_of(op: str, name: str, values: Any) -> tuple[int, ...]:
    """One integer or a sequence of them."""
    is_sequence = isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0
    return tuple(integer_of(op, name, value) for value in (values if is_sequence else [values]))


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
