"""Times work on each library in the same way, and checks what it computed."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import libraries
from .libraries import NUMPY, Library
from .results import Measurement

# An idle card lowers its clock, and takes up to half a second of work to recover.
GPU_WARM_UP_SECONDS = 0.5
GPU_SAMPLES = 15
CPU_SAMPLES = 3
# Runs queued back to back share one wait. Five results of 256 MiB fit tensorpy's reuse pool.
GPU_BATCH = 5
# Temporaries of this many elements stay in the cache.
CHECKED_AT_ONCE = 2**16

# Whether the run that gives the expected result is NumPy's only sample.
times_numpy_once = False

# Takes a library's module, then its arrays.
Work = Callable[..., Any]


class WrongResultError(Exception):
    """A library's result is not NumPy's, so its time means nothing."""


def check(library: str, actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> None:
    """`tolerance` is a fraction of the largest expected magnitude."""
    if actual.shape != expected.shape:
        raise WrongResultError(f"{library} gave shape {actual.shape}, not {expected.shape}")
    actual, expected = actual.ravel(), expected.ravel()
    parts = [slice(i, i + CHECKED_AT_ONCE) for i in range(0, actual.size, CHECKED_AT_ONCE)]
    error = np.max([np.abs(actual[part] - expected[part]).max() for part in parts])
    allowed = tolerance * np.max([np.abs(expected[part]).max() for part in parts])
    if not error <= allowed:
        raise WrongResultError(f"{library} is {error:g} from NumPy; {allowed:g} is allowed")


def measure(library: Library, sample_seconds: Callable[[], float]) -> Measurement:
    """Warms the device with the same work that is then sampled."""
    sample_seconds()
    warm_at = time.perf_counter() + (GPU_WARM_UP_SECONDS if library.on_gpu else 0)
    while time.perf_counter() < warm_at:
        sample_seconds()
    count = GPU_SAMPLES if library.on_gpu else CPU_SAMPLES
    samples = [sample_seconds() * 1e3 for _ in range(count)]
    return Measurement.of(library.name, library.device, "ms", samples)


def _time_on(
    library: Library,
    work: Work,
    inputs: Sequence[NDArray[Any]],
    expected: NDArray[Any],
    tolerance: float,
    gpu_batch: int,
) -> Measurement:
    function = library.prepare(work, library.xp)
    arrays = [library.upload(array) for array in inputs]
    batch = gpu_batch if library.on_gpu else 1
    results: list[Any] = []

    def sample_seconds() -> float:
        results.clear()
        library.synchronize()
        start = time.perf_counter()
        # A lazy result is computed only if it is still held when the library synchronises.
        results.extend(function(*arrays) for _ in range(batch))
        library.synchronize()
        return (time.perf_counter() - start) / batch

    measurement = measure(library, sample_seconds)
    check(library.name, library.download(results[-1]), expected, tolerance)
    return measurement


def time_everywhere(
    work: Work,
    *inputs: NDArray[Any],
    tolerance: float = 1e-5,
    batch: int = GPU_BATCH,
    also: Sequence[Library] = (),
) -> list[Measurement]:
    """Times `work` on inputs that are already on each library's device."""
    start = time.perf_counter()
    expected = np.asarray(work(np, *inputs))
    numpy_ms = (time.perf_counter() - start) * 1e3
    return [
        Measurement.of(library.name, library.device, "ms", [numpy_ms])
        if times_numpy_once and library.name == NUMPY
        else _time_on(library, work, inputs, expected, tolerance, batch)
        for library in [*libraries.installed(), *also]
    ]
