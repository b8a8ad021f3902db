"""Scans and sorts."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import time_everywhere
from ..results import Result, within
from .registry import MEGA, normal, random, row, scaled


@row
def cumsum() -> Result:
    # Small whole numbers add up exactly in any order, so every library must give the same result.
    x = random.integers(-4, 5, scaled(64 * MEGA, 4 * MEGA), np.int8).astype(np.float32)
    times = time_everywhere(lambda xp, x: xp.cumsum(x, 0), x, tolerance=0)
    return Result(f"cumsum, {x.size // MEGA}M float32", times, [within(2, times)])


def _unsorted() -> NDArray[np.float32]:
    return normal(scaled(16 * MEGA, MEGA))


def _sort(xp: ModuleType, x: Any) -> Any:
    """PyTorch has no sort without indices, so the argsort row is the fair one for it."""
    return xp.sort(x).values if xp.__name__ == "torch" else xp.sort(x)


def _stable_argsort(xp: ModuleType, x: Any) -> Any:
    return xp.argsort(x, stable=True) if xp.__name__ == "torch" else xp.argsort(x, kind="stable")


@row
def sort() -> Result:
    x = _unsorted()
    times = time_everywhere(_sort, x, tolerance=0)
    return Result(f"sort, {x.size // MEGA}M float32", times, [within(3, times)])


@row
def argsort() -> Result:
    x = _unsorted()
    times = time_everywhere(_stable_argsort, x, tolerance=0)
    return Result(f"stable argsort, {x.size // MEGA}M float32", times, [within(3, times)])
