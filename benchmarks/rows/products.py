"""Matrix products, square and of awkward shapes and layouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import Work, time_everywhere
from ..libraries import GRAPH_TF32
from ..results import Result, within
from .registry import MEGA, normal, random, row, scaled


def _product(
    name: str, work: Work, *inputs: NDArray[Any], factor: float = 1.35, also: Sequence[str] = ()
) -> Result:
    # TF32 would be more than ten times outside this tolerance.
    times = time_everywhere(work, *inputs, tolerance=2e-5, also=also)
    return Result(f"{name}, float32, TF32 off", times, [within(factor, times)])


@row
def matmul() -> Result:
    side = scaled(4096, 512)
    operands = normal(2, side, side)
    return _product(
        f"matmul, {side}x{side}", lambda xp, a, b: a @ b, *operands, factor=1.12, also=[GRAPH_TF32]
    )


@row
def matmul_odd() -> Result:
    side = scaled(4001, 501)
    return _product(f"matmul, {side}x{side}", lambda xp, a, b: a @ b, *normal(2, side, side))


@row
def matmul_transposed() -> Result:
    side = scaled(4096, 512)
    return _product(f"a @ b.T, {side}x{side}", lambda xp, a, b: a @ b.T, *normal(2, side, side))


@row
def matmul_batches() -> Result:
    count = scaled(256, 64)
    operands = normal(2, count, 128, 128)
    return _product(f"matmul, {count} batches of 128x128", lambda xp, a, b: a @ b, *operands)


@row
def matmul_vector() -> Result:
    side = scaled(8192, 2048)
    operands = normal(side, side), random.standard_normal(side, np.float32)
    return _product(f"{side}x{side} by a vector", lambda xp, a, b: a @ b, *operands)


@row
def matmul_tall() -> Result:
    x = normal(scaled(MEGA, MEGA // 32), 64)
    return _product(f"x.T @ x, {len(x):,}x64", lambda xp, x: x.T @ x, x)
