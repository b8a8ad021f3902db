"""Gaussian elimination and Cholesky's factorisation of stacks of square matrices of any size.

A kernel factorises a panel, and products update the rest of the matrix.
"""

from typing import NamedTuple

from .. import _core
from .._core import Tensor, asarray, concat, counter, gather
from ._stacks import PANEL, adjoint, diagonals, largest_whole, substituted

# Products are quickest with rows of a multiple of this many elements.
_ALIGNMENT = 4
# More bytes of whole blocks would queue for shared memory, which panels in registers do not need.
_MOST_WHOLE_BYTES = 2**21
# Each update passes over all that remains, into new memory of a new size. Past these bytes that
# costs more than the kernels that let a band of panels share one update.
_MOST_UPDATED_BYTES = 2**24
_BAND = 16 * PANEL


class _Rows(NamedTuple):
    """A panel's rows of U."""

    corner: Tensor  # on the diagonal, with the kernel's notes in the next column
    right: Tensor


def _last_side(a: Tensor) -> int:
    """The side of the largest block that is left to one kernel."""
    side = largest_whole(a)
    are_many = len(a) * min(a.shape[1], side) ** 2 * a.itemsize > _MOST_WHOLE_BYTES
    return PANEL if are_many and _core.panel_rows(a) else side


def _factorised(panel: Tensor) -> tuple[Tensor, Tensor]:
    """L and U with the kernel's notes, and which row of the whole stack each of theirs was."""
    count, rows, _ = panel.shape
    factors = _core.factorise("lu", panel)
    order = asarray(abs(_core.real(factors[:, :, PANEL, None])), _core.int32)
    return factors, order + (counter(count, panel.device)[:, None, None] * rows - 1)


def _eliminate_band(a: Tensor) -> tuple[list[_Rows], Tensor]:
    """The first rows of U, and what remains to be eliminated.

    Columns past the square are right sides. They are eliminated too, so L is never needed again.
    Within the band, rows and columns are brought up to date only as a panel needs them.
    """
    width = _BAND if a.nbytes > _MOST_UPDATED_BYTES and a.shape[1] > 2 * _BAND else PANEL
    factors, order = _factorised(a[:, :, :PANEL])
    starts, others = order * a.shape[2], counter(a.shape[2], a.device)[PANEL:]
    right = substituted("lower", factors[:, :PANEL, :PANEL], gather(a, starts[:, :PANEL] + others))
    blocks = [_Rows(factors[:, :PANEL], right)]
    starts, lower, upper = starts[:, PANEL:], factors[:, PANEL:, :PANEL], right
    if width > PANEL:
        # With room for the whole band, these keep their sizes, and the pool can serve them.
        lower = _with_zeros([lower], 2, width - PANEL)
        upper = _with_zeros([upper], 1, width - PANEL)
    for done in range(PANEL, width, PANEL):
        earlier = lower[:, :, :done] @ upper[:, :done, :PANEL]
        factors, order = _factorised(gather(a, starts + others[:PANEL]) - earlier)
        starts = gather(starts, order)
        lower = gather(lower, order * width + counter(width, a.device))
        others, upper = others[PANEL:], upper[:, :, PANEL:]
        top = gather(a, starts[:, :PANEL] + others) - lower[:, :PANEL, :done] @ upper[:, :done]
        right = substituted("lower", factors[:, :PANEL, :PANEL], top)
        blocks.append(_Rows(factors[:, :PANEL], right))
        starts, lower = starts[:, PANEL:], lower[:, PANEL:]
        lower[:, :, done : done + PANEL] = factors[:, PANEL:, :PANEL]
        upper[:, done : done + PANEL] = right
    return blocks, gather(a, starts + others) - lower @ upper


def _with_zeros(parts: list[Tensor], axis: int, count: int) -> Tensor:
    x = parts[0]
    zeros = _core.zeros((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.dtype, device=x.device)
    return concat([*parts, zeros], axis)


def _joined(a: Tensor, *right_sides: Tensor) -> Tensor:
    columns = sum(x.shape[2] for x in (a, *right_sides))
    return _with_zeros([a, *right_sides], 2, -columns % _ALIGNMENT)


def pivots_of(a: Tensor) -> tuple[Tensor, Tensor]:
    """The diagonal of U, and whether a swap of rows brought each pivot there."""
    pivots: list[Tensor] = []
    notes: list[Tensor] = []
    rest = _joined(a) if a.shape[1] > _last_side(a) else a
    while rest.shape[1] > _last_side(a):
        band, rest = _eliminate_band(rest)
        pivots += [diagonals(rows.corner) for rows in band]
        notes += [rows.corner[:, :, PANEL] for rows in band]
    size = rest.shape[1]
    last = _core.factorise("lu", rest[:, :, :size])
    pivots.append(diagonals(last))
    notes.append(last[:, :, size])
    return _side_by_side(pivots), _core.real(_side_by_side(notes)) < 0


def _side_by_side(parts: list[Tensor]) -> Tensor:
    return concat(parts, 1) if len(parts) > 1 else parts[0]


def solve_stacks(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The x of `a @ x = b`, and the pivots. Where one of those is zero, x is not finite."""
    size, columns = b.shape[1:]
    if size <= _last_side(a):
        both = _core.factorise("lu", a, b)
        return both[:, :, :columns], both[:, :, columns]
    blocks: list[_Rows] = []
    rest = _joined(a, b)
    while (size := rest.shape[1]) > _last_side(a):
        band, rest = _eliminate_band(rest)
        blocks += band
    x = _core.zeros(b.shape, b.dtype, device=b.device)
    x[:, -size:], pivots = solve_stacks(rest[:, :, :size], rest[:, :, size : size + columns])
    for corner, right in reversed(blocks):
        target = right[:, :, size : size + columns] - right[:, :, :size] @ x[:, -size:]
        x[:, -size - PANEL : -size] = substituted("upper", corner[:, :, :PANEL], target)
        size += PANEL
    return x, concat([*(diagonals(rows.corner) for rows in blocks), pivots], 1)


def upper_root(a: Tensor) -> Tensor:
    """The U of `a = adjoint(U) @ U`, from a's upper triangle, a block of rows at a time.

    If a is not positive definite, U's diagonal has a zero.
    """
    size, height = a.shape[1], _last_side(a)
    if size <= height:
        return _core.factorise("cholesky", a)[:, :, :size]
    root = _core.zeros(a.shape, a.dtype, device=a.device)
    for first in range(0, size, height):
        own = slice(first, first + height)
        rows = a[:, own, first:]
        if first:
            rows = rows - adjoint(root[:, :first, own]) @ root[:, :first, first:]
        parts = [rows[:, :, :height], rows[:, :, height:]] if first + height < size else [rows]
        root[:, own, first:] = _core.factorise("cholesky", *parts)[:, :, : size - first]
    return root
