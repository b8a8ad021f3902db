"""The rule of each primitive that gives floats.

A rule takes the name of the user's op, the result, the operands, and then the parameters that the
primitive's NumPy equivalent takes. That of a write takes the old target, and the place written.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from .. import _core
from .._core import Place, Tensor, asarray, broadcast_to, chain, reshape, where
from .._functions.arguments import MAX_ELEMENTS, along
from .._functions.reductions import count_true
from .._functions.remapping import coordinates
from .._functions.results import broadcast_like
from . import convolution, elementwise
from .backward import Cleared, added_at
from .checkpoints import view_at
from .tape import RULES, Pulls, Source, no_rule, unchanged

_BACKWARDS = slice(None, None, -1)


def _without_rule(op: str, result: Tensor, *arguments: Any) -> Pulls:
    return [(x, partial(no_rule, op)) for x in arguments if isinstance(x, Tensor)]


def _cast(op: str, result: Tensor, x: Tensor) -> Pulls:
    return [(x, partial(unchanged))]


def _where_true(condition: Tensor, g: Tensor) -> Tensor:
    return where(condition, g, 0)


def _where_false(condition: Tensor, g: Tensor) -> Tensor:
    return where(condition, 0, g)


def _where(op: str, result: Tensor, condition: Tensor, x: Tensor, y: Tensor) -> Pulls:
    return [(x, partial(_where_true, condition)), (y, partial(_where_false, condition))]


def _concat(op: str, result: Tensor, *arguments: Any) -> Pulls:
    *pieces, axis = arguments
    start = 0
    for piece in pieces:
        start, part = start + piece.shape[axis], slice(start, start + piece.shape[axis])
        yield piece, partial(lambda key, g: g[key], along(axis, part))


# Reductions and scans


def _kept(shape: tuple[int, ...], axes: Sequence[int]) -> list[int]:
    return [1 if axis in axes else length for axis, length in enumerate(shape)]


def _sum(op: str, result: Tensor, x: Tensor, axes: tuple[int, ...]) -> Pulls:
    shape = x.shape
    if x.size > MAX_ELEMENTS:
        # Such pairs are never stored, so holding them keeps no memory of their own.
        return [(x, partial(lambda g: broadcast_like(op, reshape(g, _kept(shape, axes)), x)))]
    return [(x, partial(lambda g: broadcast_to(reshape(g, _kept(shape, axes)), shape)))]


def _shared_among(is_chosen: Tensor, axes: Sequence[int], g: Tensor) -> Tensor:
    counts = count_true(is_chosen, axes, keepdims=True)
    return where(is_chosen, reshape(g, counts.shape) / asarray(counts, g.dtype), 0)


def _is_among(x: Tensor, chosen: Tensor) -> Tensor:
    return (x == chosen) | (_core.isnan(x) & _core.isnan(chosen))


def _of_extreme(x: Tensor, result: Tensor, axes: tuple[int, ...], g: Tensor) -> Tensor:
    return _shared_among(_is_among(x, reshape(result, _kept(x.shape, axes))), axes, g)


def _extreme(op: str, result: Tensor, x: Tensor, axes: tuple[int, ...]) -> Pulls:
    return [(x, partial(_of_extreme, x, result, axes))]


def _moved(x: Tensor, axis: int, distance: int, fill: int) -> Tensor:
    """Each element so many places later along the axis, or earlier."""
    length = x.shape[axis]
    shape = *x.shape[:axis], abs(distance), *x.shape[axis + 1 :]
    margin = _core.full(shape, fill, x.dtype, device=x.device)
    if distance > 0:
        return _core.concat([margin, x[along(axis, slice(length - distance))]], axis)
    return _core.concat([x[along(axis, slice(-distance, None))], margin], axis)


def _products_before(x: Tensor, axis: int) -> Tensor:
    return _core.scan("prod", _moved(x, axis, 1, 1), axis, True)


def _of_product(x: Tensor, axes: tuple[int, ...], g: Tensor) -> Tensor:
    """The product of the others, with no division, which a zero would spoil."""
    order = [axis for axis in range(x.ndim) if axis not in axes] + list(axes)
    moved = _core.permute_dims(asarray(x, g.dtype), order)
    rows = reshape(moved, (g.size, -1))
    others = _products_before(rows, 1) * _products_before(rows[:, ::-1], 1)[:, ::-1]
    gradient = reshape(chain(reshape(g, (-1, 1)), others), moved.shape)
    return _core.permute_dims(gradient, [order.index(axis) for axis in range(x.ndim)])


def _product(op: str, result: Tensor, x: Tensor, axes: tuple[int, ...]) -> Pulls:
    return [(x, partial(_of_product, x, axes))]


def _of_running_sum(axis: int, g: Tensor) -> Tensor:
    return _core.scan("cumsum", g[along(axis, _BACKWARDS)], axis, False)[along(axis, _BACKWARDS)]


def _of_running_product(x: Tensor, result: Tensor, axis: int, g: Tensor) -> Tensor:
    """Solves s[i] = g[i] + x[i + 1] * s[i + 1] by doubling its reach, with no division."""
    factors, reach = _moved(x, axis, -1, 0), 1
    while reach < x.shape[axis]:
        g = g + chain(_moved(g, axis, -reach, 0), factors)
        factors = factors * _moved(factors, axis, -reach, 0)
        reach *= 2
    return chain(g, _moved(result, axis, 1, 1))


def _of_running_extreme(x: Tensor, result: Tensor, axis: int, g: Tensor) -> Tensor:
    """Of equals, the latest takes the gradient."""
    positions = reshape(_core.counter(x.size, x.device), x.shape)
    latest = _core.scan_extremes(
        "accumulate", where(_is_among(x, result), positions, 0), axis, True
    )
    return reshape(added_at(x.size, latest, g), x.shape)


def _running_sum(op: str, result: Tensor, x: Tensor, axis: int, dtype: Any) -> Pulls:
    return [(x, partial(_of_running_sum, axis))]


def _scan(pull: Any, op: str, result: Tensor, x: Tensor, axis: int, dtype: Any) -> Pulls:
    return [(x, partial(pull, x, result, axis))]


# Order


def _of_sort(x: Tensor, descending: bool, g: Tensor) -> Tensor:
    return reshape(added_at(x.size, _core.sort("sort", x, descending, True), g), x.shape)


def _sort(op: str, result: Tensor, x: Tensor, descending: bool, gives_positions: bool) -> Pulls:
    return [(x, partial(_of_sort, x, descending))]


def _of_selection(rows: Tensor, result: Tensor, g: Tensor) -> Tensor:
    """For each rank, a gradient of all the rows."""
    return _shared_among(_is_among(rows, result[..., None]), [2], g)


def _select(op: str, result: Tensor, rows: Tensor, ranks: Tensor) -> Pulls:
    return [(rows, partial(_of_selection, rows, result))]


# Products


def _is_transposed(x: Tensor) -> bool:
    return x.ndim > 1 and _core.layout(x)[1][-2] == 1 != x.shape[-1]


def _product_like(a: Tensor, b: Tensor, is_transposed: bool) -> Tensor:
    """In the order that its operand has in memory, so that nothing need copy it."""
    return (b.mT @ a.mT).mT if is_transposed else a @ b


def _as_matrices(g: Tensor, a_is_vector: bool, b_is_vector: bool) -> Tensor:
    g = g[..., None] if b_is_vector else g
    return g[..., None, :] if a_is_vector else g


def _of_left(b: Tensor, rank: int, is_transposed: bool, g: Tensor) -> Tensor:
    g = _as_matrices(g, rank == 1, b.ndim == 1)
    b = asarray(b[:, None] if b.ndim == 1 else b, g.dtype)
    return _product_like(g, b.mT, is_transposed)


def _of_right(a: Tensor, rank: int, is_transposed: bool, g: Tensor) -> Tensor:
    g = _as_matrices(g, a.ndim == 1, rank == 1)
    a = asarray(a[None] if a.ndim == 1 else a, g.dtype)
    if rank <= 2:
        # A batch that shares one matrix is more rows, over which the product itself adds.
        a, g = reshape(a, (-1, a.shape[-1])), reshape(g, (-1, g.shape[-1]))
    gradient = _product_like(a.mT, g, is_transposed)
    return gradient[:, 0] if rank == 1 else gradient


def _matmul(op: str, result: Tensor, a: Tensor, b: Tensor) -> Pulls:
    return [
        (a, partial(_of_left, b, a.ndim, _is_transposed(a))),
        (b, partial(_of_right, a, b.ndim, _is_transposed(b))),
    ]


def _of_fourier(
    shape: tuple[int, ...], steps: Sequence[Any], inverse: bool, real_output: bool, g: Tensor
) -> Tensor:
    """The matrix of a transform is symmetric, so its transpose is the same transform."""
    lengths, before = list(shape), []
    for axis, _, kept, _ in steps:
        before.append(lengths[axis])
        lengths[axis] = kept
    for number in reversed(range(len(steps))):
        axis, length, _, scale = steps[number]
        is_half = real_output and number == len(steps) - 1
        read = length // 2 + 1 if is_half else length
        g = _core.fourier("fft", g, ((axis, length, read, scale),), inverse, False)
        if is_half:
            # All but the first and the middle frequency also stood for their conjugates.
            frequencies = coordinates(g, g.shape, axis)
            g = where((frequencies == 0) | (2 * frequencies == length), g, 2 * g)
        g = _with_length(g, axis, before[number])
    return g


def _with_length(x: Tensor, axis: int, length: int) -> Tensor:
    if length <= x.shape[axis]:
        return x[along(axis, slice(length))]
    shape = *x.shape[:axis], length - x.shape[axis], *x.shape[axis + 1 :]
    return _core.concat([x, _core.zeros(shape, x.dtype, device=x.device)], axis)


def _fourier(op: str, result: Tensor, x: Tensor, steps: Sequence[Any], *options: Any) -> Pulls:
    steps = [(axis % x.ndim, *rest) for axis, *rest in steps]
    return [(x, partial(_of_fourier, x.shape, steps, *options))]


# Reads and writes at positions


def _of_gather(shape: tuple[int, ...], positions: Tensor, g: Tensor) -> Tensor:
    return reshape(added_at(math.prod(shape), positions, g), shape)


def _gather(op: str, result: Tensor, table: Tensor, positions: Tensor) -> Pulls:
    return [(table, partial(_of_gather, table.shape, positions))]


def _of_written(place: Place, g: Tensor) -> Tensor:
    """A copy of the elements, so that what is left of `g` can be changed in place."""
    return _core.tensor(view_at(_core.tensor(g), place))


def _write(op: str, result: Tensor, value: Tensor, old: Source, place: Place) -> Pulls:
    yield value, partial(_of_written, place)
    if result.size < place.base_size:
        yield old, partial(lambda g: Cleared(g, place))


def _of_written_where(mask: Tensor, place: Place, g: Tensor) -> Tensor:
    return where(mask, view_at(_core.tensor(g), place), 0)


def _of_kept_where(mask: Tensor, place: Place, g: Tensor) -> Tensor:
    g = _core.tensor(g)
    _core.write_where(view_at(g, place), mask, _core.zeros((), g.dtype, device=g.device))
    return g


def _write_where(
    op: str, result: Tensor, mask: Tensor, value: Tensor, old: Source, place: Place
) -> Pulls:
    return [
        (value, partial(_of_written_where, mask, place)),
        (old, partial(_of_kept_where, mask, place)),
    ]


def _of_scattered(positions: Tensor, shape: tuple[int, ...], g: Tensor) -> Tensor:
    """Of equal positions, only the last was stored."""
    numbers = reshape(_core.counter(positions.size, g.device), positions.shape)
    winners = _core.zeros(g.size, _core.int32, device=g.device)
    _core.scatter(winners, positions, numbers)
    return reshape(
        where(_core.gather(winners, positions) == numbers, _core.gather(g, positions), 0), shape
    )


def _of_not_scattered(positions: Tensor, g: Tensor) -> Tensor:
    g = _core.tensor(g)
    _core.scatter(g, positions, _core.zeros(positions.shape, g.dtype, device=g.device))
    return g


def _scatter(
    op: str, result: Tensor, positions: Tensor, values: Tensor, old: Source, place: Place
) -> Pulls:
    return [
        (values, partial(_of_scattered, positions, values.shape)),
        (old, partial(_of_not_scattered, positions)),
    ]


def install() -> None:
    RULES.update(
        elementwise.RULES,
        cast=_cast,
        where=_where,
        concat=_concat,
        sum=_sum,
        prod=_product,
        min=_extreme,
        max=_extreme,
        cumsum=_running_sum,
        cumprod=partial(_scan, _of_running_product),
        running_maximum=partial(_scan, _of_running_extreme),
        running_minimum=partial(_scan, _of_running_extreme),
        sort=_sort,
        select=_select,
        matmul=_matmul,
        convolve=convolution.rule,
        fourier=_fourier,
        gather=_gather,
        write=_write,
        write_where=_write_where,
        scatter=_scatter,
        **dict.fromkeys(["custom", "bitcast"], _without_rule),
        # The functions that use these have rules of their own, or compose their work instead. That
        # also serves the devices that lack the kernels.
        **dict.fromkeys(["factorise", "normalise", "attend", "tally", "image"], _without_rule),
    )
