"""Time and memory at ten times the size, and the memory of a fused expression."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from .. import libraries, settings
from ..harness import GPU_SAMPLES, Work, check
from ..libraries import TENSORPY
from ..results import Measurement, Result, Verdict
from .elementwise import _stencil, _twelve_ops
from .registry import Row, random, row, scaled

SPARE_MEMORY = 0.1
# The smaller input may fit a cache that the larger does not.
SPARE_TIME = 0.25


def memory_row(function: Row) -> Row:
    """A row that reads `tp.memory()`, which counts nothing on the cpu backend."""

    @functools.wraps(function)
    def run() -> Result:
        if tp.default_device().backend != "cpu":
            return function()
        note = Verdict("every target", "not available: needs a GL device", None)
        return Result(function.__name__, verdicts=[note])

    return row(run)


def _fused_verdict(name: str, work: Work, *inputs: NDArray[np.float32]) -> Verdict:
    # Each device has a peak of its own.
    with closing(tp.Device()) as device:
        result = work(tp, *(tp.tensor(array, device=device) for array in inputs)).dataSync()
        peak = tp.memory(device).peak_bytes
    check(TENSORPY, result, np.asarray(work(np, *inputs)), tolerance=1e-5)
    spare = peak / sum(array.nbytes for array in (*inputs, result)) - 1
    target = f"{name} needs its inputs and output plus {SPARE_MEMORY:.0%}"
    return Verdict(target, f"plus {spare:.1%}", spare <= SPARE_MEMORY)


@memory_row
def fused_memory() -> Result:
    x, y = random.random((2, 1500, 1500), np.float32)
    verdicts = [
        _fused_verdict("the twelve-op expression", _twelve_ops, x, y),
        _fused_verdict("the stencil", _stencil, x),
        _fused_verdict("((x - y) ** 2).sum()", lambda xp, x, y: ((x - y) ** 2).sum(), x, y),
    ]
    return Result("peak memory of fused work, 1500x1500", verdicts=verdicts)


def _grows(what: str, small: float, large: float, allowed: float, spare: float) -> Verdict:
    target = f"{what} grows at most {allowed:.3g}x, plus {spare:.0%}"
    return Verdict(target, f"{large / small:.1f}x", large / small <= allowed * (1 + spare))


def _milliseconds(work: Work, x: tp.Tensor) -> float:
    start = time.perf_counter()
    tp.synchronize(work(tp, x))
    return (time.perf_counter() - start) * 1e3


def _growth(
    name: str, work: Work, shapes: Sequence[tuple[int, ...]], cost: Callable[[int], float]
) -> Result:
    """`cost` is the work on so many elements. The two sizes are timed by turns."""
    # Small whole numbers add up exactly in any order.
    arrays = [random.integers(-4, 5, shape, np.int8).astype(np.float32) for shape in shapes]
    ours = libraries.ours()
    with closing(tp.Device()) as device:
        peaks = []
        for array in arrays:
            result = work(tp, tp.tensor(array, device=device)).dataSync()
            check(TENSORPY, result, np.asarray(work(np, array)), tolerance=0)
            peaks.append(tp.memory(device).peak_bytes)
        tensors = [tp.tensor(array, device=device) for array in arrays]
        warm_at = time.perf_counter() + (settings.gpu_warm_up_seconds if ours.on_gpu else 0)
        while time.perf_counter() < warm_at:
            _milliseconds(work, tensors[1])
        turns = [[_milliseconds(work, x) for x in tensors] for _ in range(GPU_SAMPLES)]
    times = [
        Measurement.of(f"{TENSORPY}, {array.size:,}", ours.device, "ms", samples)
        for array, samples in zip(arrays, zip(*turns, strict=True), strict=True)
    ]
    small, large = (array.size for array in arrays)
    verdicts = [
        _grows("time", times[0].median, times[1].median, cost(large) / cost(small), SPARE_TIME),
        _grows("memory", *peaks, large / small, SPARE_MEMORY),
    ]
    return Result(f"{name} of ten times the values", times, verdicts)


def _vectors(on_gpu: int, in_software: int) -> list[tuple[int]]:
    length = scaled(on_gpu, in_software)
    return [(length,), (10 * length,)]


@memory_row
def growth_map() -> Result:
    return _growth("map", lambda xp, x: x * x + 1, _vectors(3_000_000, 400_000), float)


@memory_row
def growth_sum() -> Result:
    return _growth("sum", lambda xp, x: x.sum(), _vectors(3_000_000, 400_000), float)


@memory_row
def growth_cumsum() -> Result:
    return _growth("cumsum", lambda xp, x: xp.cumsum(x, 0), _vectors(3_000_000, 400_000), float)


@memory_row
def growth_sort() -> Result:
    shapes = _vectors(1_500_000, 50_000)
    return _growth("sort", lambda xp, x: xp.sort(x), shapes, lambda n: n * math.log(n))


def _matmul_growth(name: str, remainder: int) -> Result:
    """Both sides leave this remainder by four, since one that leaves any needs padded copies."""
    sides = [round(scaled(300, 50) * factor) * 4 + remainder for factor in (1, math.sqrt(10))]
    return _growth(name, lambda xp, x: x @ x, [(n, n) for n in sides], lambda n: n**1.5)


@memory_row
def growth_matmul() -> Result:
    return _matmul_growth("matmul", 0)


@memory_row
def growth_matmul_odd() -> Result:
    return _matmul_growth("odd-sided matmul", 1)
