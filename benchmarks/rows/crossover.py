"""The size below which NumPy is faster than the device. Each call is waited for."""

import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from .. import libraries, settings
from ..harness import Work, check
from ..libraries import TENSORPY
from ..results import Measurement, Result, Verdict
from .elementwise import _twelve_ops
from .registry import MEGA, random, row, scaled

SMALLEST = 256
SAMPLES = 7
# One win may be noise.
WINS_IN_A_ROW = 3

Array = NDArray[np.float32]
# Takes the work and its inputs, and gives what is timed.
Route = Callable[[Work, Array, Array], Callable[[], Any]]


def _resident(work: Work, x: Array, y: Array) -> Callable[[], tp.Tensor]:
    tensors = tp.tensor(x), tp.tensor(y)

    def run() -> tp.Tensor:
        result = work(tp, *tensors)
        tp.synchronize(result)
        return result

    return run


def _round_trip(work: Work, x: Array, y: Array) -> Callable[[], Array]:
    return lambda: work(tp, tp.tensor(x), tp.tensor(y)).dataSync()


def _time_both(work: Work, route: Route, size: int) -> list[Measurement]:
    x, y = random.random((2, size), np.float32)
    ours, numpy = libraries.ours(), libraries.numpy()
    runs = {ours: route(work, x, y), numpy: lambda: work(np, x, y)}
    check(TENSORPY, np.asarray(runs[ours]()), runs[numpy](), tolerance=1e-5)
    times = []
    for library, run in runs.items():
        samples = []
        for _ in range(SAMPLES):
            start = time.perf_counter()
            run()
            samples.append((time.perf_counter() - start) * 1e3)
        times.append(Measurement.of(f"{library.name}, {size:,}", library.device, "ms", samples))
    return times


def _warm_up() -> None:
    run = _resident(_add, *np.ones((2, MEGA), np.float32))
    warm_at = time.perf_counter() + settings.gpu_warm_up_seconds
    while libraries.ours().on_gpu and time.perf_counter() < warm_at:
        run()


def _crossover(name: str, work: Work, route: Route) -> Result:
    """Doubles the size until the device keeps winning."""
    largest = scaled(32 * MEGA, 4 * MEGA)
    wins: list[tuple[int, list[Measurement]]] = []
    size = SMALLEST
    with tp.flags(cpu_forward_threshold=0):
        _warm_up()
        while size <= largest and len(wins) < WINS_IN_A_ROW:
            ours, numpy = times = _time_both(work, route, size)
            wins = [*wins, (size, times)] if ours.median < numpy.median else []
            size *= 2
    if not wins:
        found = f"NumPy is still faster at {largest:,} values, the most tried"
    elif wins[0][0] == SMALLEST:
        found, times = f"faster than NumPy from {SMALLEST} values, the fewest tried", wins[0][1]
    else:
        size, times = wins[0]
        found = f"NumPy is faster at {size // 2:,} values, and slower from {size:,}"
    return Result(name, times, [Verdict("", found, None)])


def _add(xp: ModuleType, x: Any, y: Any) -> Any:
    return x + y


@row
def crossover_add() -> Result:
    return _crossover("add against NumPy, resident", _add, _resident)


@row
def crossover_add_round_trip() -> Result:
    return _crossover("add against NumPy, with upload and read", _add, _round_trip)


@row
def crossover_expression() -> Result:
    return _crossover("twelve ops against NumPy, resident", _twelve_ops, _resident)


@row
def crossover_expression_round_trip() -> Result:
    return _crossover("twelve ops against NumPy, with upload and read", _twelve_ops, _round_trip)
