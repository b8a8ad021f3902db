"""Elementwise work, fused and strided."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from ..harness import Work, time_everywhere
from ..libraries import JAX
from ..results import Result, at_most, faster, within
from .registry import MEGA, long_vector, row, scaled, tall_matrix


@row
def add() -> Result:
    x, y = long_vector(), long_vector(seed=1)
    times = time_everywhere(lambda xp, x, y: x + y, x, y, tolerance=0)
    return Result(f"add, {x.size // MEGA}M", times, [within(1.05, times)])


def _add_row(matrix: NDArray[np.float32]) -> Result:
    times = time_everywhere(lambda xp, x, y: x + y, matrix, matrix[1], tolerance=0)
    return Result("add a row to {}x{}".format(*matrix.shape), times, [within(1.05, times)])


@row
def add_row() -> Result:
    return _add_row(tall_matrix())


@row
def add_row_odd() -> Result:
    return _add_row(tall_matrix(-1))


def _twelve_ops(xp: ModuleType, x: Any, y: Any) -> Any:
    return xp.exp(-x * x) * xp.sin(y) + xp.sqrt(xp.abs(x * y)) / (1 + y * y)


def _kernel_count(work: Work, *inputs: NDArray[Any]) -> int:
    """Apart from any timing, because profiling runs each kernel alone."""
    tensors = [tp.tensor(array) for array in inputs]
    with tp.profile() as profile:
        tp.synchronize(work(tp, *tensors))
    return len(profile.kernels)


@row
def expression() -> Result:
    x, y = long_vector(), long_vector(seed=1)
    times = time_everywhere(_twelve_ops, x, y, also=[JAX])
    verdicts = [
        faster(8, times),
        within(1, times, peers=[JAX]),
        at_most(1, "kernel", _kernel_count(_twelve_ops, x, y)),
    ]
    return Result(f"twelve-op expression, {x.size // MEGA}M", times, verdicts)


def _stencil(xp: ModuleType, u: Any) -> Any:
    centre = u[1:-1, 1:-1]
    return centre + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


@row
def stencil() -> Result:
    side = scaled(8192, 2048)
    times = time_everywhere(_stencil, long_vector().reshape(side, side), also=[JAX])
    return Result(f"five-point stencil by slicing, {side}x{side}", times, [faster(3, times)])


def _transposed_copy(xp: ModuleType, x: Any) -> Any:
    return x.T.contiguous() if hasattr(x, "contiguous") else x.T.copy()


@row
def transpose() -> Result:
    x = tall_matrix()
    times = time_everywhere(_transposed_copy, x, tolerance=0)
    return Result("transposed copy, {}x{}".format(*x.shape), times, [faster(1.5, times)])
