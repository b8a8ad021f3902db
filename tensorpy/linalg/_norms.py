"""Norms of vectors and matrices."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, reshape
from .._functions.arguments import axes_of
from .._functions.factors import moved_last, summed_in
from .._gradients.tape import tapes_of
from ._elimination import solve_stacks
from ._lapack import lapack, matrices, number_of, result_dtypes, square_matrices
from ._solvers import inverse_of
from ._spectra import singular_values, small_for_device
from ._stacks import for_device, identities, stacked, unstacked

_MatrixOrder = float | Literal["fro", "nuc"]


def _extreme(op: str, magnitudes: Tensor, axes: Sequence[int], order: float) -> Tensor:
    """The largest for a positive order, and the smallest for a negative one."""
    if all(magnitudes.shape[axis] for axis in axes):
        return (_core.max if order > 0 else _core.min)(magnitudes, axes)
    if order < 0:
        raise ValueError(f"{op}: the norm of order {order} is not defined for an empty axis")
    return _core.sum(magnitudes, axes)


def _reduce_vectors(op: str, x: Tensor, axes: Sequence[int], order: float) -> Tensor:
    if order == 0:
        return _core.sum(x != 0, axes)
    if order == 2:
        parts = [_core.real(x), _core.imag(x)] if x.dtype.kind == "c" else [x]
        squares = [_core.square(part) for part in parts]
        return _core.sqrt(_core.sum(sum(squares[1:], squares[0]), axes))
    if math.isinf(order):
        return _extreme(op, abs(x), axes, order)
    if order == 1:
        return _core.sum(abs(x), axes)
    return _core.sum(abs(x) ** order, axes) ** (1 / order)


def _widened(x: Tensor) -> Tensor:
    return asarray(x, summed_in(_core.result_type(x, 1.0)))


def _finish(norms: Tensor, x: Tensor, axes: Sequence[int], keepdims: bool) -> Tensor:
    norms = asarray(norms, np.finfo(_core.result_type(x, 1.0)).dtype)
    if not keepdims:
        return norms
    return reshape(norms, [1 if axis in axes else length for axis, length in enumerate(x.shape)])


def _vector_norm(op: str, x: Tensor, axes: Sequence[int], keepdims: bool, order: object) -> Tensor:
    order = number_of(order)
    if not isinstance(order, numbers.Real):
        raise ValueError(f"{op}: the order of a vector norm is a number, not {order!r}")
    return _finish(_reduce_vectors(op, _widened(x), axes, float(order)), x, axes, keepdims)


def _matrix_norm(
    op: str, x: Tensor, axes: Sequence[int], keepdims: bool, order: _MatrixOrder
) -> Tensor:
    moved, order = moved_last(x, *axes), number_of(order)
    if order in ("fro", "f"):
        norms = _reduce_vectors(op, _widened(x), axes, 2)
    elif order == "nuc" or order in (2, -2):
        values = singular_values(op, moved)
        norms = _core.sum(values, -1) if order == "nuc" else _extreme(op, values, [-1], order)
    elif order in (1, -1, math.inf, -math.inf):
        sums = _core.sum(abs(_widened(moved)), -1 if math.isinf(order) else -2)
        norms = _extreme(op, sums, [-1], order)
    else:
        raise ValueError(
            f"{op}: the order of a matrix norm is 'fro', 'nuc', ±1, ±2 or ±inf, not {order!r}"
        )
    return _finish(norms, x, axes, keepdims)


def vector_norm(
    x: ArrayLike,
    /,
    *,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`; ±inf give the extremes, and 0 counts nonzero elements."""
    x = asarray(x)
    axes = axes_of("vector_norm", axis, x.ndim)
    return _vector_norm("vector_norm", x, axes, keepdims, ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: _MatrixOrder = "fro") -> Tensor:
    """The norm over the last two axes. Orders ±2 and "nuc" need singular values."""
    x = matrices("matrix_norm", x)
    order = "fro" if ord is None else ord
    return _matrix_norm("matrix_norm", x, [x.ndim - 2, x.ndim - 1], keepdims, order)


def norm(
    x: ArrayLike,
    ord: _MatrixOrder | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """A vector norm over one axis, or a matrix norm over two. By default, the Euclidean norm."""
    x = asarray(x)
    axes = axes_of("norm", axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _vector_norm("norm", x, axes, keepdims, 2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"norm: takes one axis or two, not {len(axes)}; see vector_norm")
    return _matrix_norm("norm", x, axes, keepdims, "fro" if ord is None else ord)


def _condition_numbers(a: Tensor, order: _MatrixOrder) -> Tensor:
    if order in (2, -2):
        values = singular_values("cond", a)
        ratios = values[:, 0] / values[:, -1] if order == 2 else values[:, -1] / values[:, 0]
    else:
        inverses = solve_stacks(a, identities(a, *a.shape[1:]))[0]
        ratios = _matrix_norm("cond", a, [1, 2], False, order)
        is_finite = _core.all(_core.isfinite(inverses), (1, 2))
        inverses = _core.where(is_finite[:, None, None], inverses, 0)
        ratios *= _matrix_norm("cond", inverses, [1, 2], False, order)
        ratios = _core.where(is_finite, ratios, math.nan)
    # NaN that the matrix did not bring means that it is singular.
    return _core.where(_core.isnan(ratios) > _core.any(_core.isnan(a), (1, 2)), math.inf, ratios)


def _composed_condition(x: Tensor, order: Any) -> Tensor:
    """From functions that have gradients."""
    if order in (2, -2):
        return matrix_norm(x, ord=order) / matrix_norm(x, ord=-order)
    return matrix_norm(x, ord=order) * matrix_norm(inverse_of("cond", x), ord=order)


def cond(x: ArrayLike, p: float | Literal["fro", "nuc"] | None = None) -> Tensor:
    """The norm of order p, by default 2, times that of the inverse."""
    order = 2 if p is None else number_of(p)
    x = matrices("cond", x) if order in (2, -2) else square_matrices("cond", x)
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond: is not defined for empty matrices, as in the shape {x.shape}")
    if tapes_of(x):
        return _composed_condition(x, order)
    if not (ready := (small_for_device if order in (2, -2, "nuc") else for_device)("cond", x)):
        return lapack("cond", np.linalg.cond, x, p=order)[0]
    ratios = _condition_numbers(stacked(ready[0]), order)
    return unstacked(ratios, x.shape[:-2], result_dtypes("cond", x)[1])
