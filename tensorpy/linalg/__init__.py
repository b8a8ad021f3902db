"""Linear algebra."""

from numpy.linalg import LinAlgError

from .._core import matmul
from .._functions.products import matrix_transpose, tensordot, vecdot
from ._lapack import eig, eigvals
from ._norms import cond, matrix_norm, norm, vector_norm
from ._products import cross, diagonal, matrix_power, multi_dot, outer, trace
from ._solvers import cholesky, det, inv, qr, slogdet, solve, tensorinv, tensorsolve
from ._spectra import eigh, eigvalsh, lstsq, matrix_rank, pinv, svd, svdvals

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]
