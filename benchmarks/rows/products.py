"""Matrix products, square and of awkward shapes and layouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import Work, time_everywhere
from ..libraries import GRAPH_TF32
from ..results import Measurement, Result, Verdict, within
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


def _square_product(dtype: str) -> tuple[str, list[Measurement]]:
    side = scaled(2048, 512)
    a, b = normal(2, side, side)
    operands = (a + 1j * b, b - 1j * a) if "complex" in dtype else (a, b)
    inputs = [x.astype(dtype) for x in operands]
    times = time_everywhere(lambda xp, a, b: a @ b, *inputs, tolerance=2e-5)
    return f"matmul, {side}x{side}, {dtype}", times


@row
def matmul_float64() -> Result:
    work, times = _square_product("float64")
    # The peers use tensor cores for this, so the target is a time.
    ms = times[0].median
    return Result(work, times, [Verdict("at most 0.9 ms on an H100", f"{ms:.3f} ms", ms <= 0.9)])


@row
def matmul_complex64() -> Result:
    work, times = _square_product("complex64")
    return Result(work, times, [within(1.3, times)])


@row
def matmul_vector_float16() -> Result:
    rows, columns = scaled(4096, 1024), scaled(14336, 3584)
    inputs = normal(rows).astype(np.float16), normal(rows, columns).astype(np.float16)
    times = time_everywhere(lambda xp, v, w: v @ w, *inputs, tolerance=5e-3)
    return Result(f"a vector by {rows}x{columns}, float16", times, [within(1.3, times)])
