"""Factorisations and solvers, which NumPy runs on the host as `host_fallback` allows."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import holds_tensor, values_of
from .._functions.factors import factors_of, summed_in
from .._functions.results import ABSENT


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
    is_numpys = _core.follows_numpy()
    if is_numpys and any(tensor.dtype == _core.float16 for tensor in tensors):
        raise TypeError(f"{op}: float16 is unsupported in linalg; cast to float32")
    given = _core.result_type(*tensors)
    if is_numpys and given.kind in "fc":
        # Even the smallest integers count as the default float.
        given = _core.result_type(*(_core.result_type(tensor, 1.0) for tensor in tensors))
    result = _core.result_type(given, 1.0)
    # LAPACK has no float16, and NumPy gives integers the tolerances of float64.
    working = summed_in(given) if given.kind in "fc" else _core.float64
    dtypes = {
        "i": _core.int32 if is_numpys and op == "lstsq" else _core.int64,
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


def number_of(order: Any) -> Any:
    """The order of a norm, which a 0-d tensor may hold."""
    return order.item() if isinstance(order, Tensor) and order.ndim == 0 else order


def _on_host(tolerance: ArrayLike | None) -> Any:
    return values_of("linalg", tolerance) if holds_tensor(tolerance) else tolerance


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Tensor:
    """The triangular L for which `a = L @ conj(L).mT`, or with `upper` its conjugate transpose."""
    return lapack("cholesky", np.linalg.cholesky, square_matrices("cholesky", a), upper=upper)[0]


def det(a: ArrayLike) -> Tensor:
    """The determinant."""
    return lapack("det", np.linalg.det, square_matrices("det", a))[0]


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*lapack("slogdet", np.linalg.slogdet, square_matrices("slogdet", a)))


def _spectral(part: NDArray[Any]) -> NDArray[Any]:
    return part if _core.follows_numpy() else part.astype(complex)


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues and the right eigenvectors, in columns.

    Both are always complex, except under NumPy's rules, where they are real if they can be.
    """
    a = square_matrices("eig", a)
    return EigResult(*lapack("eig", lambda x: tuple(map(_spectral, np.linalg.eig(x))), a))


def eigvals(a: ArrayLike) -> Tensor:
    """The eigenvalues, as `eig` gives them."""
    a = square_matrices("eigvals", a)
    return lapack("eigvals", lambda x: _spectral(np.linalg.eigvals(x)), a)[0]


def eigh(a: ArrayLike, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors, in columns."""
    return EighResult(*lapack("eigh", np.linalg.eigh, square_matrices("eigh", a), UPLO=UPLO))


def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U"] = "L") -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix."""
    return lapack("eigvalsh", np.linalg.eigvalsh, square_matrices("eigvalsh", a), UPLO=UPLO)[0]


def inv(a: ArrayLike) -> Tensor:
    """The inverse."""
    return lapack("inv", np.linalg.inv, square_matrices("inv", a))[0]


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
        rtol = 1e-15 if rcond is None and _core.follows_numpy() else None
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: takes rcond or rtol, not both")
    tolerance = _on_host(rtol if rcond is None else rcond)
    a = matrices("pinv", a)
    return lapack("pinv", np.linalg.pinv, a, hermitian=hermitian, rtol=tolerance)[0]


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Tensor:
    """The number of singular values above `tol`, or above `rtol` times the largest."""
    A = asarray(A)
    if A.ndim >= 2 and A.size == 0:
        return _core.zeros(A.shape[:-2], _core.int64, device=A.device)
    tolerances = {"tol": _on_host(tol), "rtol": _on_host(rtol)}
    return lapack("matrix_rank", np.linalg.matrix_rank, A, hermitian=hermitian, **tolerances)[0]


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Tensor: ...
@overload
def qr(a: ArrayLike, mode: Literal["raw"]) -> tuple[Tensor, Tensor]: ...
def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """An orthonormal Q and an upper triangular R whose product is `a`.

    Mode "r" gives R alone, and "raw" LAPACK's reflectors and their scales.
    """
    deprecated = ("full", "f", "economic", "e") if _core.follows_numpy() else ()
    if mode not in ("reduced", "complete", "r", "raw", *deprecated):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    factors = lapack("qr", np.linalg.qr, matrices("qr", a), mode=mode)
    if mode == "raw":
        return tuple(factors)
    return factors[0] if len(factors) == 1 else QRResult(*factors)


def solve(a: ArrayLike, b: ArrayLike) -> Tensor:
    """The x for which `a @ x` is b. Only a one-dimensional b is a vector."""
    a, b = factors_of("solve", a, b)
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
        raise LinAlgError(
            "lstsq: Incompatible dimensions: needs (m, n) and (m,) or (m, k), "
            f"not {a.shape} and {b.shape}"
        )
    x, residuals, rank, singular = lapack("lstsq", np.linalg.lstsq, a, b, rcond=_on_host(rcond))
    return x, residuals, rank, singular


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
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the descending singular values S, and Vh. Without `compute_uv`, S alone."""
    options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian}
    factors = lapack("svd", np.linalg.svd, matrices("svd", a), **options)
    return SVDResult(*factors) if compute_uv else factors[0]


def svdvals(x: ArrayLike, /) -> Tensor:
    """The singular values, in descending order."""
    return lapack("svdvals", np.linalg.svdvals, matrices("svdvals", x))[0]


def cond(x: ArrayLike, p: float | Literal["fro", "nuc"] | None = None) -> Tensor:
    """The norm of order p, by default 2, times that of the inverse."""
    p = number_of(p)
    x = matrices("cond", x) if p in (None, 2, -2) else square_matrices("cond", x)
    return lapack("cond", np.linalg.cond, x, p=p)[0]


def tensorinv(a: ArrayLike, ind: int = 2) -> Tensor:
    """The inverse under `tensordot` over `ind` axes."""
    return lapack("tensorinv", np.linalg.tensorinv, asarray(a), ind=ind)[0]


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Tensor:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `axes` of `a` are moved last."""
    a, b = factors_of("tensorsolve", a, b)
    return lapack("tensorsolve", np.linalg.tensorsolve, a, b, axes=axes)[0]
