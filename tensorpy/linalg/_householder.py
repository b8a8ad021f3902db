"""QR factorisation of stacks of matrices of any size, by the reflections that LAPACK would take."""

from typing import NamedTuple

from .. import _core
from .._core import Tensor, concat, reshape, where
from .._functions.creation import diagonal_numbers, triu
from ._stacks import PANEL, TEXEL_BYTES, adjoint, conjugate, identities, largest_whole, substituted

# A panel of more elements is too slow for one workgroup, and is cut into chunks of so many rows.
_MOST_ELEMENTS = 2**14
_CHUNK = 256


class Reflections(NamedTuple):
    """Q is the product of `I - scale * outer(v, conj(v))`, for each column in turn."""

    packed: Tensor  # R, and below its diagonal each v but for its leading 1
    scales: Tensor

    @property
    def triangle(self) -> Tensor:
        return triu(self.packed[:, : self.scales.shape[1]])


def _fits_a_kernel(a: Tensor) -> bool:
    _, rows, columns = a.shape
    is_narrow = columns <= PANEL and rows * columns <= _MOST_ELEMENTS
    return is_narrow or max(rows, columns) <= largest_whole(a)


def _unpacked(factors: Tensor, columns: int) -> Reflections:
    return Reflections(factors[:, :, :columns], factors[:, :columns, columns])


def _reflected(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The factors of a, for `_unpacked`, and its Q times b."""
    both, columns = _core.factorise("qr", a, b), b.shape[2]
    start = both.shape[2] - columns - -columns % (TEXEL_BYTES // b.itemsize)
    return both, both[:, :, start : start + columns]


def _reflect_tall_panel(a: Tensor) -> Reflections:
    """Each chunk below the first rows is replaced by its own R, all at once.

    That changes no length or angle, so the shorter matrix has the same R and scales, and its
    reflectors need only the chunks' Qs to become the panel's.
    """
    count, rows, columns = a.shape
    padding = _core.zeros((count, (columns - rows) % _CHUNK, columns), a.dtype, device=a.device)
    chunks = reshape(concat([a[:, columns:], padding], 1), (-1, _CHUNK, columns))
    factors, bases = _reflected(chunks, identities(chunks, _CHUNK, columns))
    triangles = reshape(_unpacked(factors, columns).triangle, (count, -1, columns))
    packed, scales = reflections_of(concat([a[:, :columns], triangles], 1))
    below = bases @ reshape(packed[:, columns:], (-1, columns, columns))
    below = reshape(below, (count, -1, columns))[:, : rows - columns]
    return Reflections(concat([packed[:, :columns], below], 1), scales)


def _apply_panel(panel: Reflections, x: Tensor, *, inverse: bool) -> Tensor:
    """Q @ x, or its inverse's. The reflections are taken together, as `I - V @ T @ adjoint(V)`."""
    _, rows, count = panel.packed.shape
    heights = diagonal_numbers(rows, count, x.device)
    vectors = where(heights < 0, panel.packed, heights == 0)
    scales = (conjugate(panel.scales) if inverse else panel.scales)[:, :, None]
    # T is the inverse of a triangle of this, times the scales.
    couplings = where(heights[:count] == 0, True, scales * (adjoint(vectors) @ vectors))
    along = scales * (adjoint(vectors) @ x)
    return x - vectors @ substituted("lower" if inverse else "upper", couplings, along)


def _panels(reflections: Reflections) -> list[tuple[int, Reflections]]:
    """Each with its first row."""
    packed, scales = reflections
    count = scales.shape[1]
    spans = [slice(first, min(first + PANEL, count)) for first in range(0, count, PANEL)]
    return [(own.start, Reflections(packed[:, own.start :, own], scales[:, own])) for own in spans]


def reflections_of(a: Tensor) -> Reflections:
    count, rows, columns = a.shape
    if columns == PANEL and rows <= _core.panel_rows(a):
        return _unpacked(_core.factorise("qr", a.copy()), columns)
    if _fits_a_kernel(a):
        return _unpacked(_core.factorise("qr", a), columns)
    if columns <= PANEL:
        return _reflect_tall_panel(a)
    scales = _core.zeros((count, min(rows, columns)), a.dtype, device=a.device)
    result = Reflections(a.copy(), scales)
    for first, panel in _panels(result):
        panel.packed[...], panel.scales[...] = reflections_of(panel.packed)
        right = result.packed[:, first:, first + panel.scales.shape[1] :]
        if right.size:
            right[...] = _apply_panel(panel, right, inverse=True)
    return result


def in_basis(reflections: Reflections, x: Tensor) -> Tensor:
    """`adjoint(Q) @ x`, for the square Q."""
    x = x.copy()
    for first, panel in _panels(reflections):
        x[:, first:] = _apply_panel(panel, x[:, first:], inverse=True)
    return x


def basis_of(a: Tensor, columns: int) -> tuple[Tensor, Reflections]:
    """So many columns of Q, at least as many as there are reflections, and those."""
    basis = identities(a, a.shape[1], columns)
    if _fits_a_kernel(a) and _fits_a_kernel(basis):
        factors, basis = _reflected(a, basis)
        return basis, _unpacked(factors, a.shape[2])
    reflections, basis = reflections_of(a), basis.copy()
    for first, panel in reversed(_panels(reflections)):
        basis[:, first:, first:] = _apply_panel(panel, basis[:, first:, first:], inverse=False)
    return basis, reflections
