"""Products with the standard's signatures, in which matrices lie on the last two axes."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor
from .._functions import products
from .._functions.arguments import integer_of
from .._functions.factors import factors_of
from ._lapack import lapack, square_matrices


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """The cross product of vectors of three elements."""
    return products.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Tensor:
    """A view of the elements `[..., i, i + offset]`."""
    return products.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of the elements `[..., i, i + offset]`."""
    return products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """The matrix of each element of one vector times each element of another."""
    a, b = factors_of("outer", x1, x2)
    if (a.ndim, b.ndim) != (1, 1):
        raise ValueError(f"outer: needs two vectors, not the shapes {a.shape} and {b.shape}")
    return products.outer(a, b)


def matrix_power(x: ArrayLike, n: int, /) -> Tensor:
    """The product of n copies of a matrix. For a negative n, the host finds the inverse first."""
    x = square_matrices("matrix_power", x)
    n = integer_of("matrix_power", "n", n)
    if n == 0:
        places = _core.counter(x.shape[-1], x.device)
        ones = _core.ones(x.shape, x.dtype, device=x.device)
        return _core.where(places[:, None] == places, ones, False)
    base = lapack("matrix_power", np.linalg.inv, x)[0] if n < 0 else x
    power = base.copy()
    for digit in f"{abs(n):b}"[1:]:
        power = power @ power
        if digit == "1":
            power = power @ base
    return power
