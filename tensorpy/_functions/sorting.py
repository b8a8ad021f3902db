"""Sorting, and the largest elements."""

import math
from typing import NamedTuple, SupportsIndex

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .arguments import axis_of, integer_of
from .dtypes import astype
from .manipulation import moveaxis

__all__ = ["argsort", "sort", "top_k"]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


class TopKResult(NamedTuple):
    values: Tensor
    indices: Tensor


def _is_sorted_already(x: Tensor) -> bool:
    return x.size == 0 or x.shape[-1] == 1


def sorted_rows(op: str, x: Tensor, *, descending: bool = False) -> Tensor:
    """A copy with the last axis in order."""
    return x.copy() if _is_sorted_already(x) else _core.sort(op, x, descending, False)


def sorting_positions(op: str, x: Tensor, *, descending: bool = False) -> Tensor:
    """Where in x the elements of `sorted_rows` are, as int32 and counted in C order."""
    if _is_sorted_already(x):
        return _core.counter(x.size, x.device).reshape(x.shape)
    positions: Tensor = _core.sort(op, x, descending, True)
    return positions


def _columns_of(positions: Tensor, length: int) -> Tensor:
    """From positions in rows of this length to indices along the row."""
    if positions.ndim > 1:
        rows = _core.counter(math.prod(positions.shape[:-1]), positions.device)
        positions = positions - rows.reshape(*positions.shape[:-1], 1) * length
    return astype(positions, _core.int64)


def _axis_last(op: str, x: ArrayLike, axis: SupportsIndex | None) -> tuple[Tensor, int]:
    """A view whose last axis is the one to sort, and where that axis belongs."""
    x = asarray(x)
    if axis is None:
        return x.reshape(-1), 0
    axis = axis_of(op, axis, x.ndim)
    return moveaxis(x, axis, -1), axis


def _axis_back(rows: Tensor, axis: int) -> Tensor:
    return rows if axis == rows.ndim - 1 else moveaxis(rows, -1, axis).copy()


def _check_kind(op: str, kind: str | None) -> None:
    if kind not in _KINDS:
        raise ValueError(f"{op}: kind must be one of {_KINDS}, not {kind!r}")


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """A sorted copy. Every kind is stable, and NaNs come last in either direction."""
    _check_kind("sort", kind)
    rows, axis = _axis_last("sort", x, axis)
    return _axis_back(sorted_rows("sort", rows, descending=descending), axis)


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """The indices that sort an axis. Equal elements keep their order, in either direction."""
    _check_kind("argsort", kind)
    x = asarray(x)
    rows, axis = _axis_last("argsort", x.reshape(1) if x.ndim == 0 else x, axis)
    positions = sorting_positions("argsort", rows, descending=descending)
    return _axis_back(_columns_of(positions, rows.shape[-1]), axis)


def top_k(
    x: ArrayLike, k: SupportsIndex, /, axis: SupportsIndex | None = -1, *, largest: bool = True
) -> TopKResult:
    """The k largest or smallest elements along an axis, in order, and their indices.

    Among equals the lowest index comes first. NaNs are chosen last.
    """
    rows, axis = _axis_last("top_k", x, axis)
    k, length = integer_of("top_k", "k", k), rows.shape[-1]
    if not 0 <= k <= length:
        raise ValueError(f"top_k: k must be from 0 to the axis's length, {length}, not {k}")
    positions = sorting_positions("top_k", rows, descending=largest)[..., :k]
    values, indices = _core.gather(rows, positions), _columns_of(positions, length)
    return TopKResult(_axis_back(values, axis), _axis_back(indices, axis))
