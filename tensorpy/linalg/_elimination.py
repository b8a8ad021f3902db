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


class _Rows(NamedTuple):
    """A panel's rows of U."""

    corner: Tensor  # on the diagonal, with the kernel's notes in the next column
    right: Tensor


def _last_side(a: Tensor) -> int:
    """The side of the largest block that is left to one kernel."""
    side = largest_whole(a)
    are_many = len(a) * min(a.shape[1], side) ** 2 * a.itemsize > _MOST_WHOLE_BYTES
    return PANEL if are_many and _core.panel_rows(a) else side


def _eliminate_panel(a: Tensor) -> tuple[_Rows, Tensor]:
    """The first rows of U, and what remains to be eliminated.

    Columns past the square are right sides. They are eliminated too, so L is never needed again.
    """
    count, rows, columns = a.shape
    panel = _core.factorise("lu", a[:, :, :PANEL])
    order = asarray(abs(_core.real(panel[:, :, PANEL])), _core.int32)
    starts = ((order + (counter(count, a.device)[:, None] * rows - 1)) * columns)[:, :, None]
    others = counter(columns, a.device)[PANEL:]
    top = gather(a, starts[:, :PANEL] + others)
    right = substituted("lower", panel[:, :PANEL, :PANEL], top)
    rest = gather(a, starts[:, PANEL:] + others) - panel[:, PANEL:, :PANEL] @ right
    return _Rows(panel[:, :PANEL], right), rest


def _joined(a: Tensor, *right_sides: Tensor) -> Tensor:
    columns = sum(x.shape[2] for x in (a, *right_sides))
    padding = _core.zeros((*a.shape[:2], -columns % _ALIGNMENT), a.dtype, device=a.device)
    return concat([a, *right_sides, padding], 2)


def pivots_of(a: Tensor) -> tuple[Tensor, Tensor]:
    """The diagonal of U, and whether a swap of rows brought each pivot there."""
    pivots, notes = [], []
    size = a.shape[1]
    rest = _joined(a) if size > _last_side(a) else a
    while size > _last_side(a):
        rows, rest = _eliminate_panel(rest)
        pivots.append(diagonals(rows.corner))
        notes.append(rows.corner[:, :, PANEL])
        size -= PANEL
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
    blocks = []
    rest = _joined(a, b)
    while size > _last_side(a):
        rows, rest = _eliminate_panel(rest)
        blocks.append(rows)
        size -= PANEL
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
