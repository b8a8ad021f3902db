"""Sorting, and the largest elements."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .arguments import axis_of, integer_of
from .dtypes import astype
from .manipulation import moveaxis

__all__ = ["argsort", "sort", "top_k"]

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")
# Up to this many keys take a sort each, which costs less than to merge them first.
_FEW_KEYS = 8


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


def split_positions(
    op: str, x: Tensor, rank: int, kept: int, *, descending: bool = False
) -> Tensor:
    """As the first `kept` of `sorting_positions`, but each side of `rank` may be in any order.

    Equal elements keep theirs. The primitive `select` must apply to x.
    """
    rows = x.reshape(-1, x.shape[-1])
    ranks = _core.full((1, len(rows)), rank, _core.int32, device=x.device)
    return _core.select_ranks(op, rows, ranks, descending, kept).reshape(*x.shape[:-1], kept)


def merged_keys(op: str, keys: Tensor) -> Tensor:
    """A few keys that order as these many do. They lie along axis 0, the most significant first.

    One sort ranks all the elements, and the ranks of several keys fit one integer.
    """
    while len(keys) > _FEW_KEYS and keys.size:
        ranks = _core.search(op, sorted_rows(op, keys.reshape(-1)), keys, False)
        bits = keys.size.bit_length()
        group = 63 // bits
        filler = _core.zeros((-len(keys) % group, *keys.shape[1:]), ranks.dtype, device=keys.device)
        digits = astype(_core.concat([ranks, filler]), _core.int64).reshape(-1, group, keys[0].size)
        shifts = astype((group - 1 - _core.counter(group, keys.device)) * bits, _core.int64)
        keys = _core.sum(digits << shifts[:, None], 1).reshape(-1, *keys.shape[1:])
    return keys if keys.size else keys[:1]


def positions_by_keys(op: str, keys: Sequence[Tensor]) -> Tensor:
    """As `sorting_positions`. Each key decides among those that the keys before it leave equal."""
    order = sorting_positions(op, keys[-1])
    for key in reversed(keys[:-1]):
        order = _core.gather(order, sorting_positions(op, _core.gather(key, order)))
    return order


def _columns_of(positions: Tensor, length: int) -> Tensor:
    """From positions in rows of this length to indices along the row."""
    if positions.ndim > 1:
        rows = _core.counter(math.prod(positions.shape[:-1]), positions.device)
        positions = positions - rows.reshape(*positions.shape[:-1], 1) * length
    return astype(positions, _core.int64)


def axis_last(op: str, x: ArrayLike, axis: SupportsIndex | None) -> tuple[Tensor, int]:
    """A view whose last axis is the one to sort, and where that axis belongs."""
    x = asarray(x)
    if axis is None:
        return x.reshape(-1), 0
    axis = axis_of(op, axis, x.ndim)
    return moveaxis(x, axis, -1), axis


def axis_back(rows: Tensor, axis: int) -> Tensor:
    return rows if axis == rows.ndim - 1 else moveaxis(rows, -1, axis).copy()


def indices_along(positions: Tensor, axis: int) -> Tensor:
    """From the positions that sort rows, to indices along the axis that those came from."""
    return axis_back(_columns_of(positions, positions.shape[-1]), axis)


def check_sorting(op: str, kind: Any, order: Any, stable: Any) -> None:
    if order is not None:
        raise ValueError(f"{op}: order= names the fields of records, and a tensor has none")
    # NumPy goes by the first letter.
    if kind is not None and str(kind)[:1].lower() not in {each[0] for each in _KINDS}:
        raise ValueError(f"{op}: kind must be one of {_KINDS}, not {kind!r}")
    if kind is not None and stable is not None and _core.follows_numpy():
        raise ValueError(f"{op}: takes kind= or stable=, not both")


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Tensor:
    """A sorted copy. Every kind is stable, and NaNs come last in either direction."""
    check_sorting("sort", kind, order, stable)
    rows, axis = axis_last("sort", a, axis)
    return axis_back(sorted_rows("sort", rows, descending=descending), axis)


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Tensor:
    """The indices that sort an axis. Equal elements keep their order, in either direction."""
    check_sorting("argsort", kind, order, stable)
    x = asarray(a)
    rows, axis = axis_last("argsort", x.reshape(1) if x.ndim == 0 else x, axis)
    return indices_along(sorting_positions("argsort", rows, descending=descending), axis)


def top_k(
    x: ArrayLike,
    k: SupportsIndex,
    /,
    axis: SupportsIndex | None = -1,
    *,
    largest: bool = True,
    mode: str = "largest",
    sorted: bool = True,
) -> TopKResult:
    """The k largest or smallest elements along an axis, in order, and their indices.

    Among equals the lowest index comes first. NaNs are chosen last. NumPy's
    `mode="smallest"` is `largest=False`.
    """
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode must be 'largest' or 'smallest', not {mode!r}")
    largest = largest and mode == "largest"
    rows, axis = axis_last("top_k", x, axis)
    k, length = integer_of("top_k", "k", k), rows.shape[-1]
    if not 0 <= k <= length:
        raise ValueError(f"top_k: k must be from 0 to the axis's length, {length}, not {k}")
    if 0 < 2 * k <= length and _core.can_apply("select", rows):
        chosen = split_positions("top_k", rows, k - 1, k, descending=largest)
        order = sorting_positions("top_k", _core.gather(rows, chosen), descending=largest)
        positions = _core.gather(chosen, order)
    else:
        positions = sorting_positions("top_k", rows, descending=largest)[..., :k]
    values, indices = _core.gather(rows, positions), _columns_of(positions, length)
    return TopKResult(axis_back(values, axis), axis_back(indices, axis))
