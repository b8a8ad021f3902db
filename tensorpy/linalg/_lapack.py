"""Factorisations and solvers, which NumPy runs on the host as `host_fallback` allows."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import holds_tensor, values_of
from .._functions.factors import factors_of, summed_in


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def matrices(op: str, x: ArrayLike) -> Tensor:
    x = asarray(x)
    if x.ndim < 2:
        raise LinAlgError(f"{op}: needs a matrix or a stack of them, not the shape {x.shape}")
    return x


def square_matrices(op: str, x: ArrayLike) -> Tensor:
    x = matrices(op, x)
    if x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"{op}: needs square matrices, not the shape {x.shape}")
    return x


def lapack(
    op: str, function: Callable[..., Any], *tensors: Tensor, **keywords: Any
) -> list[Tensor]:
    """The results of a NumPy function, on the tensors' device and in their precision."""
    given = _core.result_type(*tensors)
    result = _core.result_type(given, 1.0)
    # LAPACK has no float16, and NumPy gives integers the tolerances of float64.
    working = summed_in(given) if given.kind in "fc" else _core.float64
    dtypes = {
        "i": _core.int64,
        "f": np.finfo(result).dtype,
        "c": np.promote_types(result, _core.complex64),
    }
    _core.use_host(op, *tensors)
    arrays = [tensor.dataSync() for tensor in tensors]
    with np.errstate(all="ignore"):
        try:
            found = function(*(array.astype(working, copy=False) for array in arrays), **keywords)
        except ValueError as error:
            raise type(error)(f"{op}: {error}") from None
        parts = map(np.asarray, found if isinstance(found, tuple) else [found])
        results = [part.astype(dtypes[part.dtype.kind], copy=False) for part in parts]
    return [asarray(part, device=tensors[0].device) for part in results]


def _on_host(tolerance: ArrayLike | None) -> Any:
    return values_of("linalg", tolerance) if holds_tensor(tolerance) else tolerance


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Tensor:
    """The triangular L for which `x = L @ conj(L).mT`, or with `upper` its conjugate transpose."""
    return lapack("cholesky", np.linalg.cholesky, square_matrices("cholesky", x), upper=upper)[0]


def det(x: ArrayLike, /) -> Tensor:
    """The determinant."""
    return lapack("det", np.linalg.det, square_matrices("det", x))[0]


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*lapack("slogdet", np.linalg.slogdet, square_matrices("slogdet", x)))


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues and the right eigenvectors, in columns. Both are always complex."""

    def decompose(a: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        return tuple(part.astype(complex) for part in np.linalg.eig(a))

    return EigResult(*lapack("eig", decompose, square_matrices("eig", x)))


def eigvals(x: ArrayLike, /) -> Tensor:
    """The eigenvalues, which are always complex."""
    x = square_matrices("eigvals", x)
    return lapack("eigvals", lambda a: np.linalg.eigvals(a).astype(complex), x)[0]


def eigh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors, in columns."""
    return EighResult(*lapack("eigh", np.linalg.eigh, square_matrices("eigh", x), UPLO=UPLO))


def eigvalsh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix."""
    return lapack("eigvalsh", np.linalg.eigvalsh, square_matrices("eigvalsh", x), UPLO=UPLO)[0]


def inv(x: ArrayLike, /) -> Tensor:
    """The inverse."""
    return lapack("inv", np.linalg.inv, square_matrices("inv", x))[0]


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Tensor:
    """The pseudo-inverse, without singular values up to `rtol` (or `rcond`) times the largest.

    The default is the dtype's epsilon times the longer side.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: takes rcond or rtol, not both")
    tolerance = _on_host(rtol if rcond is None else rcond)
    x = matrices("pinv", x)
    return lapack("pinv", np.linalg.pinv, x, hermitian=hermitian, rtol=tolerance)[0]


def matrix_rank(
    x: ArrayLike,
    /,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Tensor:
    """The number of singular values above `tol`, or above `rtol` times the largest."""
    x = asarray(x)
    if x.ndim >= 2 and x.size == 0:
        return _core.zeros(x.shape[:-2], _core.int64, device=x.device)
    tolerances = {"tol": _on_host(tol), "rtol": _on_host(rtol)}
    return lapack("matrix_rank", np.linalg.matrix_rank, x, hermitian=hermitian, **tolerances)[0]


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> Tensor: ...
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete", "r"] = "reduced") -> Any:
    """An orthonormal Q and an upper triangular R whose product is x. Mode "r" gives R alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    factors = lapack("qr", np.linalg.qr, matrices("qr", x), mode=mode)
    return factors[0] if mode == "r" else QRResult(*factors)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """The x for which `x1 @ x` is x2. Only a one-dimensional x2 is a vector."""
    a, b = factors_of("solve", x1, x2)
    size = square_matrices("solve", a).shape[-1]
    if b.ndim == 0 or b.shape[max(b.ndim - 2, 0)] != size:
        raise ValueError(f"solve: the right side {b.shape} does not fit the matrices {a.shape}")
    return lapack("solve", np.linalg.solve, a, b)[0]


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The x that brings `a @ x` nearest to b, the residuals, a's rank and its singular values."""
    a, b = factors_of("lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise LinAlgError(f"lstsq: needs (m, n) and (m,) or (m, k), not {a.shape} and {b.shape}")
    x, residuals, rank, singular = lapack("lstsq", np.linalg.lstsq, a, b, rcond=_on_host(rcond))
    return x, residuals, rank, singular


@overload
def svd(
    x: ArrayLike,
    /,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    x: ArrayLike,
    /,
    full_matrices: bool = True,
    *,
    compute_uv: Literal[False],
    hermitian: bool = False,
) -> Tensor: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor: ...
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the descending singular values S, and Vh. Without `compute_uv`, S alone."""
    options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian}
    factors = lapack("svd", np.linalg.svd, matrices("svd", x), **options)
    return SVDResult(*factors) if compute_uv else factors[0]


def svdvals(x: ArrayLike, /) -> Tensor:
    """The singular values, in descending order."""
    return lapack("svdvals", np.linalg.svdvals, matrices("svdvals", x))[0]
