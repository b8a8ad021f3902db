"""Products with the standard's signatures, in which matrices lie on the last two axes."""

import math
from collections.abc import Sequence

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor
from .._functions import products
from .._functions.arguments import axis_of, integer_of
from .._functions.factors import factors_of
from ._lapack import square_matrices
from ._solvers import inverse_of


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """The cross product of vectors of three elements."""
    a, b = factors_of("cross", x1, x2)
    lengths = [x.shape[axis_of("cross", axis, x.ndim)] for x in (a, b)]
    if lengths != [3, 3]:
        raise ValueError(f"cross: needs vectors of length 3, not {lengths[0]} and {lengths[1]}")
    return products.cross(a, b, axis=axis)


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
        raise ValueError(
            "outer: Input arrays must be one-dimensional: "
            f"needs two vectors, not the shapes {a.shape} and {b.shape}"
        )
    return products.outer(a, b)


def matrix_power(a: ArrayLike, n: int) -> Tensor:
    """The product of n copies of a matrix. For a negative n, of its inverse."""
    x = square_matrices("matrix_power", a)
    n = integer_of("matrix_power", "n", n)
    if n == 0:
        places = _core.counter(x.shape[-1], x.device)
        ones = _core.ones(x.shape, x.dtype, device=x.device)
        return _core.where(places[:, None] == places, ones, False)
    base = inverse_of("matrix_power", x) if n < 0 else x
    power = base.copy()
    for digit in f"{abs(n):b}"[1:]:
        power = power @ power
        if digit == "1":
            power = power @ base
    return power


def _cheapest_splits(sides: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each run of matrices, where its last product divides it. Matrix i has sides i, i + 1."""
    count = len(sides) - 1
    costs = {(i, i + 1): 0 for i in range(count)}
    splits = {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            end = start + length
            costs[start, end], splits[start, end] = min(
                (costs[start, i] + costs[i, end] + sides[start] * sides[i] * sides[end], i)
                for i in range(start + 1, end)
            )
    return splits


def multi_dot(arrays: Sequence[ArrayLike], *, out: Tensor | None = None) -> Tensor:
    """The product of matrices, in the cheapest order. The first and the last may be vectors."""
    factors = factors_of("multi_dot", *arrays)
    if len(factors) < 2:
        raise ValueError(f"multi_dot: needs at least two arrays, not {len(factors)}")
    first, *middle, last = factors
    if not middle:
        return products.dot(first, last, out)
    if {first.ndim, last.ndim} - {1, 2} or any(x.ndim != 2 for x in middle):
        shapes = ", ".join(str(x.shape) for x in factors)
        raise LinAlgError(f"multi_dot: needs matrices, or vectors at the ends, not {shapes}")
    rows = [math.prod(first.shape[:-1]), *(len(x) for x in factors[1:])]
    splits = _cheapest_splits([*rows, math.prod(last.shape[1:])])

    def product(start: int, end: int, out: Tensor | None = None) -> Tensor:
        if end - start == 1:
            return factors[start]
        split = splits[start, end]
        return products.dot(product(start, split), product(split, end), out)

    return product(0, len(factors), out)
