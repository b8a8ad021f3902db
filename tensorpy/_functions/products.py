"""Products of vectors, matrices and tensors, and their diagonals."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, permute_dims, reshape
from .arguments import axes_of, axis_of, check_size, integer_of, is_sequence, size_of
from .einsum import einsum, einsum_path
from .factors import factors_of, moved_last, summed_in
from .results import store

__all__ = [
    "cross",
    "diagonal",
    "dot",
    "einsum",
    "einsum_path",
    "inner",
    "kron",
    "matrix_transpose",
    "outer",
    "tensordot",
    "trace",
    "vdot",
]


def matrix_transpose(x: ArrayLike, /) -> Tensor:
    """A view with the last two axes swapped."""
    x = asarray(x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: needs at least two axes, not the shape {x.shape}")
    return x.mT


def _contract(
    op: str, a: Tensor, b: Tensor, a_axes: Sequence[int], b_axes: Sequence[int]
) -> Tensor:
    summed = [a.shape[axis] for axis in a_axes]
    if summed != [b.shape[axis] for axis in b_axes]:
        found = f"{list(a_axes)} of {a.shape} and {list(b_axes)} of {b.shape}"
        raise ValueError(f"{op}: the summed axes differ: {found}")
    a = moved_last(a, *a_axes)
    b = permute_dims(b, [*b_axes, *(axis for axis in range(b.ndim) if axis not in b_axes)])
    rows, columns = a.shape[: a.ndim - len(summed)], b.shape[len(summed) :]
    m, k, n = map(math.prod, (rows, summed, columns))
    left, right = reshape(a, (m, k)), reshape(b, (k, n))
    return reshape(left @ right if summed else left * right, rows + columns)


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Any] = 2) -> Tensor:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or two lists of axes."""
    a, b = factors_of("tensordot", a, b)
    pair: Sequence[Any]
    if is_sequence(axes):
        pair = list(axes)  # type: ignore[arg-type]
    else:
        count = integer_of("tensordot", "axes", axes)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise ValueError(f"tensordot: cannot sum {count} axes of {a.shape} and {b.shape}")
        pair = [range(-count, 0), range(count)]
    if len(pair) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair of lists, not {axes!r}")
    a_axes = axes_of("tensordot", pair[0], a.ndim)
    return _contract("tensordot", a, b, a_axes, axes_of("tensordot", pair[1], b.ndim))


def dot(a: ArrayLike, b: ArrayLike, out: Tensor | None = None) -> Tensor:
    """Sum products over the last axis of `a` and the last but one, or only, axis of `b`."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a.device is b.device):
        a, b = factors_of("dot", a, b)
    if 0 < b.ndim <= 2 and a.shape[-1:] == b.shape[:1]:
        product = a @ b
    elif a.ndim == 0 or b.ndim == 0:
        product = a * b
    else:
        product = _contract("dot", a, b, [a.ndim - 1], [max(b.ndim - 2, 0)])
    if out is None:
        return product
    if _core.follows_numpy() and getattr(out, "dtype", product.dtype) != product.dtype:
        raise ValueError(f"dot: out must have the result's dtype, {product.dtype}, not {out.dtype}")
    return store("dot", product, out)


def inner(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """Sum products over the last axis of each."""
    a, b = factors_of("inner", a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return _contract("inner", a, b, [a.ndim - 1], [b.ndim - 1])


def _check_batches(op: str, a: Tensor, b: Tensor) -> None:
    try:
        np.broadcast_shapes(a.shape[:-1], b.shape[:-1])
    except ValueError:
        raise ValueError(
            f"{op}: the batch shapes {a.shape[:-1]} and {b.shape[:-1]} do not broadcast"
        ) from None


def _sum_products(a: Tensor, b: Tensor) -> Tensor:
    result = _core.result_type(a, b)
    working = summed_in(result)
    conjugate = _core.conj(a) if a.dtype.kind == "c" else a
    products = asarray(conjugate, working) * asarray(b, working)
    return asarray(_core.sum(products, -1, working), result)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """Sum `conj(x1) * x2` along an axis. The other axes broadcast."""
    a, b = (moved_last(x, axis_of("vecdot", axis, x.ndim)) for x in factors_of("vecdot", x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: the vectors' lengths differ: {a.shape[-1]} and {b.shape[-1]}")
    _check_batches("vecdot", a, b)
    return _sum_products(a, b)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """Sum `conj(a) * b` over all the elements, in C order."""
    a, b = factors_of("vdot", a, b)
    if a.size != b.size:
        raise ValueError(f"vdot: the shapes {a.shape} and {b.shape} differ in size")
    return _sum_products(reshape(a, a.size), reshape(b, b.size))


def outer(a: ArrayLike, b: ArrayLike, out: Tensor | None = None) -> Tensor:
    """The matrix of each element of `a` times each element of `b`."""
    check_size("outer", size_of("outer", a) * size_of("outer", b))
    a, b = factors_of("outer", a, b)
    return store("outer", reshape(a, (a.size, 1)) * reshape(b, b.size), out, broadcasts=True)


def kron(a: ArrayLike, b: ArrayLike) -> Tensor:
    """The Kronecker product: blocks of `b`, each scaled by an element of `a`."""
    check_size("kron", size_of("kron", a) * size_of("kron", b))
    a, b = factors_of("kron", a, b)
    rank = max(a.ndim, b.ndim)
    pairs = list(zip(*((1,) * (rank - x.ndim) + x.shape for x in (a, b)), strict=True))
    # Each axis becomes one for `a` and one for `b`. Those of length 1 would only add to the rank.
    spread = [axis for m, n in pairs for axis in ((m, 1), (1, n)) if axis != (1, 1)]
    blocks = reshape(a, [m for m, _ in spread]) * reshape(b, [n for _, n in spread])
    return reshape(blocks, [m * n for m, n in pairs])


def _components(x: Tensor) -> list[Tensor]:
    return [x[..., i : i + 1] for i in range(x.shape[-1])]


def _crossed(u: Sequence[Tensor], v: Sequence[Tensor], i: int, j: int) -> Tensor:
    """A missing third component is left out, since a zero would make NaN of an infinity."""
    if j >= len(v) or i >= len(u):
        return -(u[j] * v[i])
    return u[i] * v[j] if j >= len(u) or i >= len(v) else u[i] * v[j] - u[j] * v[i]


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Tensor:
    """The cross product of vectors of three elements. `axis` stands for all three others.

    NumPy's rules still allow vectors of two. A pair of those gives the third component alone.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = factors_of("cross", a, b)
    if 0 in (a.ndim, b.ndim) and _core.follows_numpy():
        raise ValueError("cross: At least one array has zero dimensions, and so holds no vector")
    a = moved_last(a, axis_of("cross", axisa, a.ndim))
    b = moved_last(b, axis_of("cross", axisb, b.ndim))
    lengths = {a.shape[-1], b.shape[-1]}
    if not lengths <= ({2, 3} if _core.follows_numpy() else {3}):
        raise ValueError(f"cross: needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    if _core.result_type(a, b) == _core.bool:
        raise TypeError("cross: not defined for bool")
    _check_batches("cross", a, b)
    if 2 in lengths:
        message = "cross: NumPy has deprecated 2-dimensional vectors; give them a third element"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    u, v = _components(a), _components(b)
    if lengths == {2}:
        return _crossed(u, v, 0, 1)[..., 0]
    last = max(a.ndim, b.ndim) - 1
    place = axis_of("cross", axisc, last + 1)
    order = [*range(place), last, *range(place, last)]
    parts = [_crossed(u, v, i, j) for i, j in ((1, 2), (2, 0), (0, 1))]
    return _core.concat([permute_dims(part, order) for part in parts], place)


def _diagonal(op: str, x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"{op}: needs at least two axes, not the shape {x.shape}")
    offset = integer_of(op, "offset", offset)
    x = moved_last(x, *axes_of(op, (axis1, axis2), x.ndim))
    corner = x[..., max(-offset, 0) :, max(offset, 0) :]
    start, (*strides, down, across) = _core.layout(corner)
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    return _core.strided(corner, shape, (*strides, down + across), start)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A view of the elements `[i, i + offset]` of two axes, along a new last axis."""
    return _diagonal("diagonal", asarray(a), offset, axis1, axis2)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of a diagonal."""
    total = _core.sum(_diagonal("trace", asarray(a), offset, axis1, axis2), -1, dtype)
    return store("trace", total, out, casting="unsafe")
