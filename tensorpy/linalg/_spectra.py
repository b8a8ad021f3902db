"""Eigenvalues of Hermitian matrices, singular values, and what follows from them.

The device takes matrices whose shorter side is at most `LARGEST`, by Jacobi's method.
"""

from typing import Any, Literal, overload

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, reshape, where
from .._functions.arguments import holds_tensor, values_of
from .._functions.creation import diagonal_numbers
from .._functions.factors import factors_of
from .._functions.results import ABSENT
from .._gradients.tape import constant, with_rule
from .._jit.steps import guarded
from . import _rules
from ._householder import basis_of, in_basis, reflections_of
from ._lapack import EighResult, SVDResult, lapack, matrices, result_dtypes, square_matrices
from ._stacks import adjoint, conjugate, diagonals, for_device, identities, stacked, unstacked

LARGEST = 32
_NUMPYS_CUTOFF = 1e-15


def small_for_device(op: str, a: Tensor, *, precise: bool = False) -> list[Tensor]:
    return for_device(op, a, precise=precise) if min(a.shape[-2:]) <= LARGEST else []


def _on_host(tolerance: ArrayLike | None) -> Any:
    return values_of("linalg", tolerance) if holds_tensor(tolerance) else tolerance


def _jacobi(method: str, a: Tensor) -> tuple[Tensor, Tensor]:
    """The values, and the vectors in columns."""
    both, size = _core.factorise(method, a), a.shape[2]
    return _core.real(both[:, :, size]), both[:, :, :size]


@with_rule(_rules.eigh)
def _eigh(op: str, a: ArrayLike, triangle: str, wants_vectors: bool) -> list[Tensor]:
    a = square_matrices(op, a)
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"{op}: UPLO must be 'L' or 'U', not {triangle!r}")
    if not (ready := small_for_device(op, a)):
        return lapack(op, np.linalg.eigh if wants_vectors else np.linalg.eigvalsh, a, UPLO=triangle)
    stack, is_upper = stacked(ready[0]), triangle.upper() == "U"
    if a.shape[-1] == 1:
        values, vectors = _core.real(stack[:, 0]), identities(stack, 1, 1)
    else:
        values, vectors = _jacobi("eigh", stack.mT if is_upper else stack)
    # LAPACK has formulas for the smallest matrices, which pass NaN on.
    if a.shape[-1] > 2 and _core.any(_core.isnan(values)):
        raise LinAlgError(f"{op}: Eigenvalues did not converge, since the input is not finite")
    parts = [values, conjugate(vectors) if is_upper else vectors] if wants_vectors else [values]
    return [unstacked(part, a.shape[:-2], result_dtypes(op, a)[1]) for part in parts]


def eigh(a: ArrayLike, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors, in columns."""
    return EighResult(*_eigh("eigh", a, UPLO, wants_vectors=True))


def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U"] = "L") -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix."""
    return _eigh("eigvalsh", a, UPLO, wants_vectors=False)[0]


def _checked_stack(op: str, a: Tensor, hermitian: bool = False) -> Tensor:
    """Of a Hermitian matrix, only the lower triangle counts."""
    stack = stacked(a)
    if hermitian:
        size = square_matrices(op, a).shape[-1]
        stack = where(diagonal_numbers(size, size, a.device) > 0, adjoint(stack), stack)
    if guarded(_core.any(_core.isnan(stack))):
        raise LinAlgError(f"{op}: SVD did not converge, since the input has NaN")
    return stack


def _values_and_right_vectors(tall: Tensor) -> tuple[Tensor, Tensor]:
    is_square = tall.shape[1] == tall.shape[2]
    return _jacobi("svd", tall if is_square else reflections_of(tall).triangle)


def _singular_values(a: Tensor) -> Tensor:
    return _values_and_right_vectors(a if a.shape[1] >= a.shape[2] else a.mT)[0]


def _decomposed(a: Tensor, full: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """U, S and Vh."""
    _, rows, columns = a.shape
    if rows < columns:
        left, values, right = _decomposed(a.mT, full)
        return right.mT, values, left.mT
    values, vectors = _values_and_right_vectors(a)
    # Dividing by the values would not give orthogonal columns where those are small or zero.
    left, reflections = basis_of(a @ vectors, rows if full else columns)
    is_reversed = _core.real(diagonals(reflections.packed)) < 0
    return left, values, adjoint(where(is_reversed[:, None], -vectors, vectors))


@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    *,
    compute_uv: Literal[False],
    hermitian: bool = False,
) -> Tensor: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor: ...
@with_rule(_rules.svd)
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the descending singular values S, and Vh. Without `compute_uv`, S alone."""
    a = matrices("svd", a)
    if not compute_uv:
        return singular_values("svd", a, hermitian)
    if not (ready := small_for_device("svd", a)):
        options = {"full_matrices": full_matrices, "hermitian": hermitian}
        return SVDResult(*lapack("svd", np.linalg.svd, a, **options))
    parts = _decomposed(_checked_stack("svd", ready[0], hermitian), full_matrices)
    return SVDResult(*(unstacked(x, a.shape[:-2], result_dtypes("svd", a)[1]) for x in parts))


@with_rule(_rules.singular_values)
def singular_values(op: str, a: Tensor, hermitian: bool = False) -> Tensor:
    if not (ready := small_for_device(op, a)):
        return lapack(op, np.linalg.svd, a, compute_uv=False, hermitian=hermitian)[0]
    values = _singular_values(_checked_stack(op, ready[0], hermitian))
    return unstacked(values, a.shape[:-2], result_dtypes(op, a)[1])


def svdvals(x: ArrayLike, /) -> Tensor:
    """The singular values, in descending order."""
    return singular_values("svdvals", matrices("svdvals", x))


def _for_each_matrix(tolerance: ArrayLike, values: Tensor) -> Tensor:
    return asarray(tolerance, values.dtype, device=values.device)[..., None]


def _above_rounding(cutoff: float, a: Tensor) -> float:
    """NumPy's default cutoffs rely on double precision, which a device may lack."""
    info = np.finfo(a.dtype)
    return cutoff if info.bits == 64 else max(cutoff, float(info.eps) * min(a.shape[-2:]))


def _reciprocals(values: Tensor, cutoff: ArrayLike) -> Tensor:
    return where(values > _for_each_matrix(cutoff, values) * values[..., :1], 1 / values, 0)


@with_rule(_rules.pinv)
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = ABSENT,
) -> Tensor:
    """The pseudo-inverse, without singular values up to `rtol` (or `rcond`) times the largest.

    The default is the dtype's epsilon times the longer side. Under NumPy's rules it is 1e-15,
    unless `rtol` is None.
    """
    if rtol is ABSENT:
        rtol = _NUMPYS_CUTOFF if rcond is None and _core.follows_numpy() else None
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: takes rcond or rtol, not both")
    cutoff = rtol if rcond is None else rcond
    a = matrices("pinv", a)
    if not (ready := small_for_device("pinv", a, precise=cutoff is not None)):
        return lapack("pinv", np.linalg.pinv, a, hermitian=hermitian, rtol=_on_host(cutoff))[0]
    if cutoff is None:
        cutoff = float(np.finfo(ready[0].dtype).eps) * max(a.shape[-2:])
    elif isinstance(cutoff, float) and cutoff == _NUMPYS_CUTOFF:
        cutoff = _above_rounding(cutoff, ready[0])
    left, values, right = _decomposed(_checked_stack("pinv", ready[0], hermitian))
    reciprocals = _reciprocals(reshape(values, (*a.shape[:-2], -1)), cutoff)
    weighted = reshape(adjoint(right), (*a.shape[:-2], a.shape[-1], -1)) * reciprocals[..., None, :]
    inverses = weighted @ reshape(adjoint(left), (*a.shape[:-2], -1, a.shape[-2]))
    return asarray(inverses, result_dtypes("pinv", a)[1])


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Tensor:
    """The number of singular values above `tol`, or above `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: takes tol or rtol, not both")
    A = constant(asarray(A))
    if A.ndim < 2:
        return asarray(_core.any(A != 0), _core.int64)
    if A.size == 0:
        return _core.zeros(A.shape[:-2], _core.int64, device=A.device)
    if not (ready := small_for_device("matrix_rank", A)):
        options = {"tol": _on_host(tol), "rtol": _on_host(rtol), "hermitian": hermitian}
        return lapack("matrix_rank", np.linalg.matrix_rank, A, **options)[0]
    values = _singular_values(_checked_stack("matrix_rank", ready[0], hermitian))
    values = reshape(values, (*A.shape[:-2], -1))
    if tol is not None:
        return _core.sum(values > _for_each_matrix(tol, values), -1, _core.int64)
    if rtol is None:
        rtol = float(np.finfo(values.dtype).eps) * max(A.shape[-2:])
    return _core.sum(values > _for_each_matrix(rtol, values) * values[..., :1], -1, _core.int64)


def _fit(a: Tensor, b: Tensor, cutoff: ArrayLike) -> list[Tensor]:
    """The solution, the rank and the singular values. The rank is -1 if a is not finite."""
    if min(a.shape) > LARGEST:
        x, _, rank, values = lapack("lstsq", np.linalg.lstsq, a, b, rcond=_on_host(cutoff))
        return [x, rank, values]
    left, values, right = (part[0] for part in _decomposed(a[None]))
    reciprocals = _reciprocals(values, cutoff)
    x = adjoint(right) @ (reciprocals[:, None] * (adjoint(left) @ b))
    return [x, where(_core.isnan(values[0]), -1, _core.sum(reciprocals != 0)), values]


def _least_squares(a: Tensor, b: Tensor, rcond: ArrayLike | None) -> list[Tensor]:
    rows, columns = a.shape
    if rcond is None:
        rcond = _above_rounding(float(np.finfo(np.float64).eps) * max(a.shape), a)
    else:
        rcond = asarray(rcond, np.finfo(a.dtype).dtype, device=a.device)
        rcond = where(rcond < 0, float(np.finfo(a.dtype).eps) / 2, rcond)
    if rows > columns:
        reflections = reflections_of(a[None])
        a, b = reflections.triangle[0], in_basis(reflections, b[None])[0]
    x, rank, values = _fit(a, b[:columns], rcond)
    if (found := int(rank)) < 0:
        raise LinAlgError("lstsq: SVD did not converge, since the matrix is not finite")
    residuals = _core.sum(_core.square(abs(b[columns:])), 0)
    return [x, residuals if rows > columns == found else residuals[:0], rank, values]


@with_rule(_rules.lstsq)
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The x that brings `a @ x` nearest to b, the residuals, a's rank and its singular values."""
    a, b = factors_of("lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise LinAlgError(
            "lstsq: Incompatible dimensions: needs (m, n) and (m,) or (m, k), "
            f"not {a.shape} and {b.shape}"
        )
    suits_device = a.shape[0] > a.shape[1] or a.shape[0] <= LARGEST
    if not suits_device or not (ready := for_device("lstsq", a, b, precise=True)):
        x, residuals, rank, values = lapack("lstsq", np.linalg.lstsq, a, b, rcond=_on_host(rcond))
        return x, residuals, rank, values
    x, residuals, rank, values = _least_squares(ready[0], reshape(ready[1], (len(b), -1)), rcond)
    x, dtype = x if b.ndim > 1 else x[:, 0], result_dtypes("lstsq", a, b)[1]
    x, residuals, values = (unstacked(part[None], (), dtype) for part in (x, residuals, values))
    rank = asarray(rank, _core.int32 if _core.follows_numpy() else _core.int64)
    return x, residuals, rank, values
