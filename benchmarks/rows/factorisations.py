"""Factorisations of one large matrix, and of many small ones."""

import numpy as np
from numpy.typing import NDArray

from ..harness import time_everywhere
from ..results import Result, faster, within
from .registry import normal, row, scaled


def _well_conditioned(side: int, dtype: str) -> NDArray[np.floating]:
    """Its large elements lie off the diagonal, so elimination must swap rows."""
    return (normal(side, side) + 3 * side**0.5 * np.eye(side)[::-1]).astype(dtype)


def _solve(dtype: str, target: float | None = None) -> Result:
    side = scaled(4096, 256)
    a, b = _well_conditioned(side, dtype), normal(side).astype(dtype)
    times = time_everywhere(lambda xp, a, b: xp.linalg.solve(a, b), a, b, tolerance=1e-4, batch=1)
    verdicts = [] if target is None else [within(target, times)]
    return Result(f"solve, {side}x{side} {dtype}", times, verdicts)


@row
def solve() -> Result:
    return _solve("float32", 3)


@row
def solve_doubles() -> Result:
    return _solve("float64")


@row
def cholesky() -> Result:
    side = scaled(4096, 256)
    a = normal(side, side) + normal(side, side).T + 4 * side**0.5 * np.eye(side, dtype="float32")
    times = time_everywhere(lambda xp, a: xp.linalg.cholesky(a), a, batch=1)
    return Result(f"cholesky, {side}x{side} float32", times, [within(5, times)])


@row
def qr() -> Result:
    a = normal(scaled(16384, 1024), scaled(256, 64))
    times = time_everywhere(lambda xp, a: xp.linalg.qr(a)[0], a, tolerance=1e-4, batch=1)
    return Result(f"qr, {a.shape[0]}x{a.shape[1]} float32", times, [])


@row
def inv_small() -> Result:
    a = normal(scaled(1_000_000, 20_000), 3, 3) + 8 * np.eye(3, dtype="float32")[::-1]
    times = time_everywhere(lambda xp, a: xp.linalg.inv(a), a, batch=1)
    return Result(f"inv, {len(a):,} of 3x3 float32", times, [faster(1, times)])


@row
def eigh_small() -> Result:
    roots = normal(scaled(20_000, 2_000), 3, 3)
    times = time_everywhere(lambda xp, a: xp.linalg.eigh(a)[0], roots @ roots.mT, batch=1)
    return Result(f"eigh, {len(roots):,} of 3x3 float32", times, [faster(1, times)])


@row
def svd_small() -> Result:
    a = normal(scaled(20_000, 2_000), 3, 3)
    times = time_everywhere(lambda xp, a: xp.linalg.svd(a)[1], a, batch=1)
    return Result(f"svd, {len(a):,} of 3x3 float32", times, [])
