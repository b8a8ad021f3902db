"""Stacks of matrices, with one leading axis, as the device's factorisations take and give them."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _core
from .._core import Tensor, asarray, broadcast_to, reshape
from .._functions.creation import diagonal_numbers, ones_where
from .._functions.factors import adjoint as adjoint
from .._functions.factors import conjugate as conjugate
from .._functions.factors import summed_in
from .._functions.products import diagonal
from ._lapack import result_dtypes

TEXEL_BYTES = 16
# The columns that a blocked algorithm gives to one kernel.
PANEL = 32


def for_device(op: str, *tensors: Tensor, precise: bool = False) -> list[Tensor]:
    """The tensors in the dtype that the device will work in, or none if LAPACK is to do the work.

    Integers, and anything `precise`, are worked on in double precision if the device has it.
    """
    given, _ = result_dtypes(op, *tensors)
    if not all(x.size for x in tensors) or not _can_factorise(tensors):
        return []
    working = summed_in(given) if given.kind in "fc" else _core.float32
    is_double = np.finfo(working).bits == 64
    if is_double or precise or given.kind not in "fc":
        if _core.has_doubles(tensors[0].device):
            working = np.promote_types(working, _core.float64)
        elif is_double:
            return []
    converted = [asarray(x, working) for x in tensors]
    return converted if _can_factorise(converted) else []


def _can_factorise(tensors: Sequence[Tensor]) -> bool:
    return any(_core.can_apply("factorise", x) for x in tensors)


def stacked(x: Tensor) -> Tensor:
    return reshape(x, (math.prod(x.shape[:-2]), *x.shape[-2:]))


def unstacked(result: Tensor, batch: Sequence[int], dtype: np.dtype[Any]) -> Tensor:
    """A new tensor with the batch's axes, in the precision of `dtype`."""
    if result.dtype.kind == "f":
        dtype = np.finfo(dtype).dtype
    return reshape(asarray(result, dtype).copy(), (*batch, *result.shape[1:]))


def identities(like: Tensor, rows: int, columns: int) -> Tensor:
    ones = ones_where(diagonal_numbers(rows, columns, like.device) == 0, like.dtype)
    return broadcast_to(ones, (len(like), rows, columns))


def diagonals(a: Tensor) -> Tensor:
    return diagonal(a, 0, 1, 2)


def largest_whole(a: Tensor) -> int:
    """The side up to which one kernel takes a square matrix whole, in shared memory."""
    return 2 * PANEL if a.itemsize < TEXEL_BYTES else PANEL


def substituted(triangle: Literal["lower", "upper"], a: Tensor, b: Tensor) -> Tensor:
    """The x of `a @ x = b`, for one triangle of a. The lower one has ones on its diagonal."""
    return _core.factorise(triangle, a, b)[:, :, : b.shape[2]]
