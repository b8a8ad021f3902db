"""Work that only moves or draws values: indexing, joining, and making distinct or random ones."""

import functools
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import libraries
from ..harness import GPU_BATCH, Work, check, on_peers, time_everywhere, time_work
from ..libraries import EAGER_PEERS, PYTORCH, Library
from ..results import Measurement, Result, within
from .registry import MEGA, long_vector, normal, random, row, scaled, uniform


def _moved(title: str, work: Work, *inputs: NDArray[Any], writes_inputs: bool = False) -> Result:
    times = time_everywhere(work, *inputs, tolerance=0, writes_inputs=writes_inputs)
    return Result(title, times, [within(1.25, times)])


@row
def gather() -> Result:
    x = uniform(scaled(16 * MEGA, MEGA))
    positions = random.integers(0, x.size, x.size)
    return _moved(f"x[positions], {x.size // MEGA}M", lambda xp, x, i: x[i], x, positions)


@row
def gather_rows() -> Result:
    x = uniform(scaled(50_000, 5000), 768)
    rows = random.integers(0, len(x), 2 * len(x))
    return _moved(f"x[rows], {len(rows):,} of 768 values", lambda xp, x, i: x[i], x, rows)


def _scatter(xp: ModuleType, x: Any, positions: Any, values: Any) -> Any:
    x[positions] = values
    return x


@row
def scatter() -> Result:
    x = uniform(scaled(16 * MEGA, MEGA))
    positions = random.permutation(x.size)[: x.size // 4]
    title = f"x[positions] = values, a quarter of {x.size // MEGA}M"
    return _moved(title, _scatter, x, positions, normal(positions.size), writes_inputs=True)


@row
def mask() -> Result:
    x = normal(scaled(32 * MEGA, 2 * MEGA))
    return _moved(f"x[mask], half of {x.size // MEGA}M", lambda xp, x, m: x[m], x, x > 0)


@row
def concatenate() -> Result:
    a, b = long_vector().reshape(2, -1)
    title = f"concatenate two of {a.size // MEGA}M"
    return _moved(title, lambda xp, a, b: xp.concatenate([a, b]), a, b)


@row
def add_bytes() -> Result:
    a, b = (long_vector(seed).view(np.uint8) for seed in (0, 1))
    return _moved(f"add, {a.size // MEGA}M uint8", lambda xp, a, b: a + b, a, b)


@row
def unique() -> Result:
    x = random.integers(0, MEGA, scaled(16 * MEGA, MEGA), np.int32)
    times = time_everywhere(lambda xp, x: xp.unique(x), x, tolerance=0)
    return Result(f"unique, {x.size // MEGA}M int32", times, [within(1.5, times)])


@row
def normal_draws() -> Result:
    count = scaled(64 * MEGA, 4 * MEGA)

    def time_on(library: Library) -> Measurement:
        xp = library.xp
        if library.name == PYTORCH:
            draw = functools.partial(xp.randn, count, device="cuda")
        else:
            draw = functools.partial(xp.random.default_rng(0).standard_normal, count, np.float32)
        # Each library has a stream of its own.
        check(library.name, library.download(draw()[:MEGA]).std(), np.float32(1), 0.01)
        return time_work(library, lambda xp: draw(), [[]], GPU_BATCH)

    times = [time_on(libraries.ours()), *on_peers(EAGER_PEERS, time_on)]
    return Result(f"{count // MEGA}M normal draws, float32", times, [within(1.5, times)])
