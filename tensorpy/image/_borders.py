"""What lies outside an image. The names are those of NumPy's `pad`."""

from typing import Literal, TypeAlias, get_args

from .. import _core
from .._core import Tensor, maximum, minimum

Border: TypeAlias = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
BORDERS: tuple[str, ...] = get_args(Border)


def is_inside(index: Tensor, length: int) -> Tensor:
    # Negative indices become huge.
    return index.astype(_core.uint32) < length


def fold(at: Tensor, length: int, border: Border, *, near: bool = False) -> Tensor:
    """The coordinates inside an axis that have the values of those at `at`, whole or not.

    "constant" has none, and leaves them as they are. With "wrap", those above `length - 1` lie
    between the last pixel and the first. `near` promises that no coordinate is `length` or more
    outside, which saves a division.
    """
    last = length - 1
    if border == "constant":
        return at
    if border == "wrap":
        return at % length
    if border != "edge" and length > 1:
        # "reflect" turns at the centre of an outer pixel, and "symmetric" at its outer edge.
        gap = int(border == "symmetric")
        if not gap:
            at = abs(at)
        elif near:
            at = maximum(at, -1 - at)
        at = at if near else at % (2 * (last + gap))
        at = minimum(at, 2 * last + gap - at)
        if not gap or at.dtype.kind != "f":
            return at
    return minimum(maximum(at, 0), last)
