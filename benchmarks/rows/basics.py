"""Elementwise work, reductions, matmul, transfers and sharing."""

import importlib.util
import time
from contextlib import closing
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from .. import libraries
from ..cold_concat.compare import time_first_concat
from ..harness import Work, check, measure, time_everywhere
from ..libraries import NUMPY, TENSORPY, TFJS, Library
from ..processes import UnavailableError
from ..results import Measurement, Result, Verdict, at_most, faster, within
from .registry import MEGA, long_vector, random, row, scaled


@row
def add() -> Result:
    x, y = long_vector(), long_vector()
    times = time_everywhere(lambda xp, x, y: x + y, x, y, tolerance=0)
    return Result(f"add, {x.size // MEGA}M float32", times, [within(1.1, times)])


def _twelve_ops(xp: ModuleType, x: Any, y: Any) -> Any:
    return xp.exp(-x * x) * xp.sin(y) + xp.sqrt(xp.abs(x * y)) / (1 + y * y)


def _kernel_count(work: Work, *inputs: NDArray[Any]) -> int:
    """Apart from any timing, because profiling runs each kernel alone."""
    tensors = [tp.tensor(array) for array in inputs]
    with tp.profile() as profile:
        tp.synchronize(work(tp, *tensors))
    return len(profile.kernels)


@row
def expression() -> Result:
    x, y = long_vector(), long_vector()
    times = time_everywhere(_twelve_ops, x, y)
    verdicts = [at_most(1, "kernel", _kernel_count(_twelve_ops, x, y)), faster(6, times)]
    return Result(f"twelve-op expression, {x.size // MEGA}M float32", times, verdicts)


@row
def sum_all() -> Result:
    x = long_vector()
    times = time_everywhere(lambda xp, x: x.sum(), x)
    return Result(f"sum, {x.size // MEGA}M float32", times, [within(1.3, times)])


@row
def matmul() -> Result:
    side = scaled(4096, 512)
    a, b = random.standard_normal((2, side, side), np.float32)
    # TF32 would be more than ten times outside this tolerance.
    times = time_everywhere(lambda xp, a, b: a @ b, a, b, tolerance=2e-5)
    return Result(f"matmul, {side}x{side} float32, TF32 off", times, [within(1.3, times)])


def _time_download(library: Library, values: NDArray[np.float32]) -> Measurement:
    x = library.upload(values)

    def sample_seconds() -> float:
        fresh = x + x  # never read before, so no cache can serve it
        library.synchronize()
        start = time.perf_counter()
        array = library.download(fresh)
        seconds = time.perf_counter() - start
        del array  # only now, so that freeing it is not timed
        return seconds

    measurement = measure(library, sample_seconds)
    check(library.name, library.download(x + x), values + values, tolerance=0)
    return measurement


@row
def download() -> Result:
    values = long_vector()
    times = [_time_download(each, values) for each in libraries.installed() if each.name != NUMPY]
    work = f"dataSync of {values.nbytes // MEGA} MiB, steady state"
    return Result(work, times, [faster(3, times)])


_MATRIX_OPS: dict[str, Work] = {
    "x + x": lambda xp, x: x + x,
    "x + x[0]": lambda xp, x: x + x[0],
    "exp(x.T)": lambda xp, x: xp.exp(x.T),
    "x.sum()": lambda xp, x: x.sum(),
    "x.sum(axis=0)": lambda xp, x: x.sum(axis=0),
    "x.max(axis=1)": lambda xp, x: x.max(axis=1),
    "x @ x.T": lambda xp, x: x @ x.T,
    "concat([x, x], axis=1)": lambda xp, x: xp.concat([x, x], axis=1),
}


def _compile_count(work: Work, matrices: list[NDArray[np.float32]]) -> int:
    # A device of its own has an empty program cache, whatever ran before.
    with closing(tp.Device()) as device, tp.flags(cpu_forward_threshold=0):
        with tp.profile() as profile:
            results = [work(tp, tp.tensor(matrix, device=device)) for matrix in matrices]
            tp.synchronize(*results)
        for result, matrix in zip(results, matrices, strict=True):
            check(TENSORPY, result.dataSync(), np.asarray(work(np, matrix)), tolerance=1e-5)
        return profile.compiles


@row
def new_shapes() -> Result:
    lengths = np.arange(3, scaled(600, 300))
    shapes = zip(random.permutation(lengths)[:200], random.choice(lengths, 200), strict=True)
    matrices = [random.random(shape, np.float32) for shape in shapes]
    verdicts = [
        at_most(3, f"compiles for {name}", _compile_count(work, matrices))
        for name, work in _MATRIX_OPS.items()
    ]
    return Result(f"one op on {len(matrices)} new shapes of rank 2", verdicts=verdicts)


@row
def cold_concat() -> Result:
    work = "concat of 1,500 GPU tensors of 16 values and read: first call, no shader cache"
    try:
        times = time_first_concat(random.random((1500, 16), np.float32))
    except UnavailableError as reason:
        return Result(work, verdicts=[Verdict("4x faster", f"not available: {reason}", None)])
    return Result(work, times, [faster(4, times, peers=[TFJS])])


def _without_host_application(work: str) -> Result | None:
    missing = [name for name in ("moderngl", "PIL") if importlib.util.find_spec(name) is None]
    note = Verdict("every target", f"not available: needs {' and '.join(missing)}", None)
    return Result(work, verdicts=[note]) if missing else None


@row
def texture_frame() -> Result:
    work = "1080p RGBA8 texture graded into another; NumPy's time includes read() and write()"
    if skipped := _without_host_application(work):
        return skipped
    from ..interop import grade_frame

    return Result(work, *grade_frame(random.integers(0, 256, (1080, 1920, 4), np.uint8)))


@row
def viewer_soak() -> Result:
    frames, steps = scaled(10_000, 10), scaled(8, 1)
    work = f"{frames:,} headless viewer frames, 1024x1024, steps a frame: {steps}; time per frame"
    if skipped := _without_host_application(work):
        return skipped
    from ..interop import soak_viewer

    return Result(work, *soak_viewer(frames, steps))
