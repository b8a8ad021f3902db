"""Solutions, inverses and determinants, and the factors of Cholesky and QR."""

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, broadcast_to, reshape, where
from .._functions.arguments import axes_of, integer_of
from .._functions.creation import triu
from .._functions.factors import factors_of, moved_last
from .._functions.manipulation import common_shape
from .._gradients.tape import with_rule
from .._jit.steps import guarded_later
from . import _rules
from ._elimination import pivots_of, solve_stacks, upper_root
from ._householder import basis_of, reflections_of
from ._lapack import QRResult, SlogdetResult, lapack, matrices, result_dtypes, square_matrices
from ._stacks import diagonals, for_device, identities, stacked, unstacked


def _unless_zeros(op: str, result: Tensor, pivots: Tensor, problem: str) -> Tensor:
    has_zeros = guarded_later(_core.any(pivots == 0))
    _core.start(result)
    if has_zeros():
        raise LinAlgError(f"{op}: {problem}")
    return result


@with_rule(_rules.cholesky)
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Tensor:
    """The triangular L for which `a = L @ conj(L).mT`, or with `upper` its conjugate transpose."""
    a = square_matrices("cholesky", a)
    if not (ready := for_device("cholesky", a)):
        return lapack("cholesky", np.linalg.cholesky, a, upper=upper)[0]
    stack = stacked(ready[0])
    root = upper_root(stack if upper else stack.mT)
    result = unstacked(root if upper else root.mT, a.shape[:-2], result_dtypes("cholesky", a)[1])
    return _unless_zeros("cholesky", result, diagonals(root), "Matrix is not positive definite")


def _signs_and_logarithms(pivots: Tensor, swaps: Tensor) -> tuple[Tensor, Tensor]:
    """Of the determinants. A zero pivot decides, whatever the others are."""
    is_singular = _core.any(pivots == 0, 1)
    if pivots.dtype.kind == "c":
        signs = _core.sign(_core.prod(_core.sign(where(swaps, -pivots, pivots)), 1))
    else:
        one = _core.ones((), pivots.dtype, device=pivots.device)
        signs = _core.prod(where((pivots < 0) != swaps, -one, one), 1)
    logarithms = _core.sum(_core.log(abs(pivots)), 1)
    return where(is_singular, 0, signs), where(is_singular, -math.inf, logarithms)


@with_rule(_rules.det)
def det(a: ArrayLike) -> Tensor:
    """The determinant."""
    a = square_matrices("det", a)
    if not (ready := for_device("det", a)):
        return lapack("det", np.linalg.det, a)[0]
    pivots, swaps = pivots_of(stacked(ready[0]))
    signs, logarithms = _signs_and_logarithms(pivots, swaps)
    # The plain product is the more accurate, if no part of it can leave the range.
    is_safe = _core.sum(abs(_core.log(abs(pivots))), 1) < -math.log(np.finfo(pivots.dtype).tiny)
    product = _core.prod(where(swaps, -pivots, pivots), 1)
    determinants = where(is_safe, product, signs * _core.exp(logarithms))
    return unstacked(determinants, a.shape[:-2], result_dtypes("det", a)[1])


@with_rule(_rules.slogdet)
def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    a = square_matrices("slogdet", a)
    if not (ready := for_device("slogdet", a)):
        return SlogdetResult(*lapack("slogdet", np.linalg.slogdet, a))
    parts = _signs_and_logarithms(*pivots_of(stacked(ready[0])))
    dtype = result_dtypes("slogdet", a)[1]
    return SlogdetResult(*(unstacked(part, a.shape[:-2], dtype) for part in parts))


@with_rule(_rules.inverse)
def inverse_of(op: str, a: Tensor, checks: bool = True) -> Tensor:
    if not (ready := for_device(op, a)):
        return lapack(op, np.linalg.inv, a)[0]
    stack = stacked(ready[0])
    inverses, pivots = solve_stacks(stack, identities(stack, *a.shape[-2:]))
    result = unstacked(inverses, a.shape[:-2], result_dtypes(op, a)[1])
    return _unless_zeros(op, result, pivots, "Singular matrix") if checks else result


def inv(a: ArrayLike) -> Tensor:
    """The inverse."""
    return inverse_of("inv", square_matrices("inv", a))


@with_rule(_rules.solution)
def _solution(op: str, a: Tensor, b: Tensor) -> Tensor:
    batch = common_shape(op, [a.shape[:-2], b.shape[:-2]])
    if 0 in (shape := (*batch, *b.shape[-2:])):
        if 0 not in (*batch, a.size):
            inverse_of(op, a)  # NumPy refuses a singular matrix even so.
        return _core.zeros(shape, result_dtypes(op, a, b)[1], device=a.device)
    if not (ready := for_device(op, a, b)):
        return lapack(op, np.linalg.solve, a, b)[0]
    left, right = ready[0], ready[1][:, None] if b.ndim == 1 else ready[1]
    size, columns = right.shape[-2:]
    right = stacked(broadcast_to(right, (*batch, size, columns)))
    if left.size == size * size:
        # One elimination serves all the right sides.
        x, pivots = solve_stacks(stacked(left), reshape(right.swapaxes(0, 1), (1, size, -1)))
        x = reshape(x, (size, -1, columns)).swapaxes(0, 1)
    else:
        x, pivots = solve_stacks(stacked(broadcast_to(left, (*batch, size, size))), right)
    result = unstacked(x[:, :, 0] if b.ndim == 1 else x, batch, result_dtypes(op, a, b)[1])
    return _unless_zeros(op, result, pivots, "Singular matrix")


def solve(a: ArrayLike, b: ArrayLike) -> Tensor:
    """The x for which `a @ x` is b. Only a one-dimensional b is a vector."""
    a, b = factors_of("solve", a, b)
    size = square_matrices("solve", a).shape[-1]
    if b.ndim == 0 or b.shape[max(b.ndim - 2, 0)] != size:
        raise ValueError(f"solve: the right side {b.shape} does not fit the matrices {a.shape}")
    return _solution("solve", a, b)


def _as_square(op: str, a: Tensor, axes: int) -> Tensor:
    """With the first so many axes as the rows."""
    rows, columns = math.prod(a.shape[:axes]), math.prod(a.shape[axes:])
    if rows != columns:
        raise LinAlgError(f"{op}: {a.shape[:axes]} and {a.shape[axes:]} must have the same size")
    return reshape(a, (rows, columns))


def tensorinv(a: ArrayLike, ind: int = 2) -> Tensor:
    """The inverse under `tensordot` over `ind` axes."""
    a, ind = asarray(a), integer_of("tensorinv", "ind", ind)
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}")
    inverse = inverse_of("tensorinv", _as_square("tensorinv", a, ind))
    return reshape(inverse, a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Tensor:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `axes` of `a` are moved last."""
    a, b = factors_of("tensorsolve", a, b)
    if axes is not None:
        a = moved_last(a, *axes_of("tensorsolve", axes, a.ndim))
    square = _as_square("tensorsolve", a, b.ndim)
    if b.size != len(square):
        raise ValueError(f"tensorsolve: the right side {b.shape} does not fit {a.shape}")
    return reshape(_solution("tensorsolve", square, reshape(b, b.size)), a.shape[b.ndim :])


def _qr_factors(a: Tensor, mode: str) -> list[Tensor]:
    if mode == "r":
        return [reflections_of(a).triangle]
    if mode == "raw":
        packed, scales = reflections_of(a)
        return [packed.mT, scales]
    columns = a.shape[1] if mode == "complete" else min(a.shape[1:])
    basis, reflections = basis_of(a, columns)
    return [basis, triu(reflections.packed[:, :columns])]


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Tensor: ...
@overload
def qr(a: ArrayLike, mode: Literal["raw"]) -> tuple[Tensor, Tensor]: ...
@with_rule(_rules.qr)
def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """An orthonormal Q and an upper triangular R whose product is `a`.

    Mode "r" gives R alone, and "raw" LAPACK's reflectors and their scales.
    """
    deprecated = ("full", "f", "economic", "e") if _core.follows_numpy() else ()
    if mode not in ("reduced", "complete", "r", "raw", *deprecated):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    a = matrices("qr", a)
    if mode not in deprecated and (ready := for_device("qr", a)):
        dtype = result_dtypes("qr", a)[1]
        factors = [unstacked(x, a.shape[:-2], dtype) for x in _qr_factors(stacked(ready[0]), mode)]
    else:
        factors = lapack("qr", np.linalg.qr, a, mode=mode)
    if mode == "raw":
        return tuple(factors)
    return factors[0] if len(factors) == 1 else QRResult(*factors)
