"""Matrix products, square and of awkward shapes and layouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import Work, time_everywhere
from ..results import Result, within
from .registry import MEGA, random, row, scaled


def _product(name: str, work: Work, *inputs: NDArray[Any], factor: float = 1.35) -> Result:
    # TF32 would be more than ten times outside this tolerance.
    times = time_everywhere(work, *inputs, tolerance=2e-5)
    return Result(f"{name}, float32, TF32 off", times, [within(factor, times)])


def _normal(*shape: int) -> NDArray[np.float32]:
    return random.standard_normal(shape, np.float32)


@row
def matmul() -> Result:
    side = scaled(4096, 512)
    operands = _normal(2, side, side)
    return _product(f"matmul, {side}x{side}", lambda xp, a, b: a @ b, *operands, factor=1.12)


@row
def matmul_odd() -> Result:
    side = scaled(4001, 501)
    return _product(f"matmul, {side}x{side}", lambda xp, a, b: a @ b, *_normal(2, side, side))


@row
def matmul_transposed() -> Result:
    side = scaled(4096, 512)
    return _product(f"a @ b.T, {side}x{side}", lambda xp, a, b: a @ b.T, *_normal(2, side, side))


@row
def matmul_batches() -> Result:
    count = scaled(256, 64)
    operands = _normal(2, count, 128, 128)
    return _product(f"matmul, {count} batches of 128x128", lambda xp, a, b: a @ b, *operands)


@row
def matmul_vector() -> Result:
    side = scaled(8192, 2048)
    operands = _normal(side, side), _normal(side)
    return _product(f"{side}x{side} by a vector", lambda xp, a, b: a @ b, *operands)


@row
def matmul_tall() -> Result:
    x = _normal(scaled(MEGA, MEGA // 32), 64)
    return _product(f"x.T @ x, {len(x):,}x64", lambda xp, x: x.T @ x, x)
