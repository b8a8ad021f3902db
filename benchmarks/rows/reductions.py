"""Reductions, whole and along an axis."""

import numpy as np
from numpy.typing import NDArray

from ..harness import Work, time_everywhere
from ..libraries import JAX
from ..results import Result, faster, within
from .registry import MEGA, long_vector, row, tall_matrix


def _against_peers(work: str, function: Work, x: NDArray[np.float32]) -> Result:
    # NumPy adds the rows of a matrix one by one, and is the least accurate.
    times = time_everywhere(function, x, tolerance=2e-5)
    size = f"{x.size // MEGA}M" if x.ndim == 1 else "{}x{}".format(*x.shape)
    return Result(f"{work}, {size}", times, [within(1.15, times)])


@row
def sum_all() -> Result:
    return _against_peers("sum", lambda xp, x: x.sum(), long_vector())


@row
def argmax() -> Result:
    x = long_vector().copy()
    x[x.size // 3] = 2
    times = time_everywhere(lambda xp, x: x.argmax(), x, tolerance=0)
    return Result(f"argmax, {x.size // MEGA}M", times, [within(1.15, times)])


@row
def sum_columns() -> Result:
    return _against_peers("sum over axis 0", lambda xp, x: x.sum(0), tall_matrix())


@row
def sum_columns_odd() -> Result:
    return _against_peers("sum over axis 0", lambda xp, x: x.sum(0), tall_matrix(-1))


@row
def sum_rows() -> Result:
    return _against_peers("sum over axis 1", lambda xp, x: x.sum(1), tall_matrix())


@row
def sum_rows_odd() -> Result:
    return _against_peers("sum over axis 1", lambda xp, x: x.sum(1), tall_matrix(-1))


@row
def variance() -> Result:
    x = long_vector()
    # CuPy's float32 totals are off by 2e-5.
    times = time_everywhere(lambda xp, x: x.var(), x, tolerance=1e-4)
    return Result(f"var, {x.size // MEGA}M", times, [within(1.25, times)])


@row
def squared_distance() -> Result:
    x, y = long_vector(), long_vector(seed=1)
    times = time_everywhere(lambda xp, x, y: ((x - y) ** 2).sum(), x, y, also=[JAX])
    return Result(f"((x - y) ** 2).sum(), {x.size // MEGA}M", times, [faster(2.9, times)])
