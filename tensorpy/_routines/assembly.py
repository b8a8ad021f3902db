"""Tensors assembled from pieces, or cut into them."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

from numpy.exceptions import AxisError
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import MAX_RANK, Integers, axis_of, integer_of, tensors_of
from .._functions.manipulation import (
    at_least,
    moveaxis,
    one_or_all,
    parts_of,
    vstack,
    with_channels,
)

__all__ = ["atleast_3d", "block", "dsplit", "hsplit", "rollaxis", "row_stack", "vsplit"]


def _blocks_in(nest: Any, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Each block, after the indices that lead to it."""
    if isinstance(nest, tuple):
        raise TypeError(f"block: {_place(path)} is a tuple, and only lists arrange blocks")
    if not isinstance(nest, list):
        yield path, nest
    elif not nest:
        raise ValueError(f"block: the list at {_place(path)} cannot be empty")
    elif len(path) == MAX_RANK:
        raise ValueError(f"block: the lists nest deeper than the limit of {MAX_RANK} axes")
    else:
        for index, item in enumerate(nest):
            yield from _blocks_in(item, (*path, index))


def _place(path: tuple[int, ...]) -> str:
    return "arrays" + "".join(f"[{index}]" for index in path)


def block(arrays: Any) -> Tensor:
    """Join nested lists of blocks: the innermost along the last axis, and so on outward."""
    paths, blocks = zip(*_blocks_in(arrays, ()), strict=True)
    depth = len(paths[0])
    for path in paths:
        if len(path) != depth:
            places = f"{_place(paths[0])} and {_place(path)}"
            raise ValueError(f"block: List depths are mismatched between the blocks {places}")
    _core.check_join("block", blocks)
    tensors = tensors_of(*blocks)
    rank, dtype = max(depth, *(x.ndim for x in tensors)), _core.result_type(*tensors)
    remaining = (at_least(asarray(x, dtype), rank) for x in tensors)

    def joined(nest: Any, axis: int) -> Tensor:
        if axis == 0:
            return next(remaining)
        return _core.concat([joined(item, axis + 1) for item in nest], axis)

    return joined(arrays, -depth) if depth else _core.tensor(tensors[0])


def row_stack(
    tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Tensor:
    """An old name of `vstack`."""
    if _core.follows_numpy():
        warnings.warn("`row_stack` alias is deprecated. Use `np.vstack`.", DeprecationWarning, 2)
    return vstack(tup, dtype=dtype, casting=casting)


def atleast_3d(*arys: ArrayLike) -> Any:
    """A view with at least three axes, or a tuple of them. A matrix becomes one channel."""
    return one_or_all([with_channels(x) for x in tensors_of(*arys)])


def _split(op: str, ary: ArrayLike, where: Integers, axis: int, rank: int) -> list[Tensor]:
    x = asarray(ary)
    if x.ndim < rank:
        raise ValueError(f"{op}: only works on arrays of {rank} or more dimensions, not {x.ndim}")
    return parts_of(op, x, where, min(axis, x.ndim - 1), even=True)


def hsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Tensor]:
    """As `split`, along the second axis, or the first of a vector."""
    return _split("hsplit", ary, indices_or_sections, 1, 1)


def vsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Tensor]:
    """As `split`, along the first axis of at least two."""
    return _split("vsplit", ary, indices_or_sections, 0, 2)


def dsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Tensor]:
    """As `split`, along the third axis."""
    return _split("dsplit", ary, indices_or_sections, 2, 3)


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: SupportsIndex = 0) -> Tensor:
    """A view in which an axis lies just before the one that was at `start`."""
    x = asarray(a)
    source, before = axis_of("rollaxis", axis, x.ndim), integer_of("rollaxis", "start", start)
    if not -x.ndim <= before <= x.ndim:
        raise AxisError(f"rollaxis: start must be from {-x.ndim} to {x.ndim}, not {before}")
    before += x.ndim * (before < 0)
    return moveaxis(x, source, before - (source < before))
