"""Counts, totals at repeated positions, and the selection of a few elements."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import time_everywhere
from ..results import Result, faster, within
from .registry import MEGA, normal, random, row, scaled, uniform


def _is_torch(xp: ModuleType) -> bool:
    return xp.__name__ == "torch"


@row
def bincount() -> Result:
    x = random.integers(0, 256, scaled(32 * MEGA, 2 * MEGA), np.uint8)
    times = time_everywhere(lambda xp, x: xp.bincount(x), x, tolerance=0)
    return Result(f"bincount, {x.size // MEGA}M bytes", times, [faster(4, times)])


def _histogram(xp: ModuleType, x: Any) -> Any:
    return xp.histc(x, 256, -4, 4) if _is_torch(xp) else xp.histogram(x, 256, (-4, 4))[0]


@row
def histogram() -> Result:
    x = normal(scaled(32 * MEGA, 2 * MEGA))
    # PyTorch puts a few samples beside an edge in the other bin.
    times = time_everywhere(_histogram, x, tolerance=1e-4)
    return Result(f"histogram, {x.size // MEGA}M float32 in 256 bins", times, [faster(1, times)])


def _repeated_positions() -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    count = scaled(16 * MEGA, MEGA)
    return random.integers(0, count // 16, count, np.int32), uniform(count)


def _add_at(xp: ModuleType, positions: Any, values: Any) -> Any:
    totals = xp.zeros_like(values[: len(values) // 16])
    if _is_torch(xp):
        return totals.index_add_(0, positions, values)
    xp.add.at(totals, positions, values)
    return totals


@row
def add_at() -> Result:
    """The peers' float atomics give other bits each time, and tensorpy's sums repeat exactly."""
    positions, values = _repeated_positions()
    times = time_everywhere(_add_at, positions, values)
    title = f"add.at, {values.size // MEGA}M float32 into a sixteenth as many"
    return Result(title, times, [within(6, times)])


def _minimum_at(xp: ModuleType, positions: Any, values: Any) -> Any:
    depths = xp.ones_like(values[: len(values) // 16])
    if _is_torch(xp):
        return depths.index_reduce_(0, positions, values, "amin")
    xp.minimum.at(depths, positions, values)
    return depths


@row
def minimum_at() -> Result:
    positions, values = _repeated_positions()
    times = time_everywhere(_minimum_at, positions, values, tolerance=0)
    title = f"minimum.at, {values.size // MEGA}M float32 into a sixteenth as many"
    return Result(title, times, [within(2, times)])


def _top_50(xp: ModuleType, x: Any) -> Any:
    """NumPy and CuPy have no such function. They find the values alone."""
    if _is_torch(xp):
        return xp.topk(x, 50).values
    if hasattr(xp, "top_k"):
        return xp.top_k(x, 50).values
    return xp.sort(xp.partition(x, -50)[:, -50:])[:, ::-1]


@row
def top_k() -> Result:
    x = normal(scaled(64, 8), 2**17)
    times = time_everywhere(_top_50, x, tolerance=0)
    return Result(f"top 50 of {len(x)} rows of 128k float32", times, [within(1.3, times)])


@row
def median() -> Result:
    # An odd length, since PyTorch gives the lower of the middle two.
    x = normal(scaled(16 * MEGA, MEGA) + 1)
    times = time_everywhere(lambda xp, x: xp.median(x), x, tolerance=0)
    return Result(f"median, {x.size // MEGA}M float32", times, [within(1, times)])
