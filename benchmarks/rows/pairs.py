"""Work on all pairs of points, written by broadcasting."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from ..harness import Work, time_everywhere
from ..libraries import JAX
from ..results import Result, Verdict, at_most, faster
from .registry import row, scaled, uniform

MAX_BYTES_FOR_A_POINT = 100


def _memory(work: Work, *inputs: NDArray[np.float32]) -> Verdict:
    # Each device has a peak of its own.
    with closing(tp.Device()) as device:
        work(tp, *(tp.tensor(array, device=device) for array in inputs)).dataSync()
        peak = tp.memory(device).peak_bytes
    return at_most(MAX_BYTES_FOR_A_POINT, "bytes for each point", peak // len(inputs[0]))


def _nearest(xp: Any, a: Any, b: Any) -> Any:
    return ((a[:, None] - b) ** 2).sum(-1).argmin(1)


def _forces(xp: Any, p: Any, m: Any) -> Any:
    d = p[None] - p[:, None]
    r2 = (d * d).sum(-1) + 0.01
    return (d * (m / r2**1.5)[..., None]).sum(1)


@row
def nearest_points() -> Result:
    count = scaled(20_000, 2000)
    # Distances on a grid are exact, so every library finds the same points.
    a, b = (np.floor(uniform(count, 3, seed=seed) * 1024) for seed in (0, 1))
    times = time_everywhere(_nearest, a, b, tolerance=0, batch=2, also=[JAX])
    verdicts = [faster(2, times, [JAX]), _memory(_nearest, a, b)]
    return Result(f"nearest of {count:,} x {count:,} points", times, verdicts)


@row
def all_pairs_forces() -> Result:
    count = scaled(16_384, 2048)
    p, m = uniform(count, 3), uniform(count, seed=1)
    # NumPy adds the bodies one by one, and is the least accurate.
    times = time_everywhere(_forces, p, m, tolerance=1e-4, batch=2, also=[JAX])
    verdicts = [faster(1, times, [JAX]), _memory(_forces, p, m)]
    return Result(f"forces between {count:,} bodies", times, verdicts)
