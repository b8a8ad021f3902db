"""Moving values to and from the host."""

import functools
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from .. import libraries, settings
from ..harness import check, measure, on_peers
from ..libraries import EAGER_PEERS, PINNED, TENSORPY, Library
from ..results import Measurement, Result, faster, within
from .registry import MEGA, long_vector, row, scaled


def _download_seconds(library: Library, x: Any) -> float:
    fresh = x + x  # never read before, so no cache can serve it
    library.synchronize()
    start = time.perf_counter()
    array = library.download(fresh)
    seconds = time.perf_counter() - start
    del array  # only now, so that freeing it is not timed
    return seconds


def _time_download(library: Library, values: NDArray[np.float32]) -> Measurement:
    x = library.upload(values)
    measurement = measure(library, lambda: _download_seconds(library, x))
    with library.mode():
        check(library.name, library.download(x + x), values + values, tolerance=0)
    return measurement


def _first_download(values: NDArray[np.float32]) -> Measurement:
    """A new device has no staging buffers, and an emptied cache no host pages."""
    library = libraries.ours()
    samples = []
    for _ in range(3):
        tp.empty_cache()
        with closing(tp.Device()) as device:
            samples.append(_download_seconds(library, tp.tensor(values, device=device)) * 1e3)
    return Measurement.of(f"{TENSORPY}, first call", library.device, "ms", samples)


@row
def download() -> Result:
    values = long_vector()
    times = [_time_download(libraries.ours(), values)]
    times += on_peers([*EAGER_PEERS, PINNED], lambda peer: _time_download(peer, values))
    if settings.with_peers:
        times.append(_first_download(values))
    verdicts = [faster(5, times), within(3, times, peers=[PINNED])]
    return Result(f"download {values.nbytes // MEGA} MiB", times, verdicts)


def _time_upload(library: Library, values: NDArray[np.float32]) -> Measurement:
    def sample_seconds() -> float:
        start = time.perf_counter()
        x = library.upload(values)
        library.synchronize()
        seconds = time.perf_counter() - start
        del x
        return seconds

    check(library.name, library.download(library.upload(values) + 1), values + 1, tolerance=0)
    return measure(library, sample_seconds)


@row
def upload() -> Result:
    values = long_vector()
    times = [_time_upload(libraries.ours(), values)]
    times += on_peers(EAGER_PEERS, lambda peer: _time_upload(peer, values))
    return Result(f"upload {values.nbytes // MEGA} MiB", times, [faster(2, times)])


def _seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _overlap(size: int) -> Result:
    """Each frame is computed, then read. The computation is sized to take as long as the read."""
    library, frames, side = libraries.ours(), 8, scaled(128, 16)
    x = tp.tensor(long_vector()[:size]).reshape(-1, side)
    weights = x[:side] / x[:side].sum(axis=0)

    def compute(rounds: int) -> tp.Tensor:
        return functools.reduce(tp.matmul, [weights] * rounds, x)

    def median_seconds(function: Callable[[], float]) -> float:
        return statistics.median(function() for _ in range(5))

    read = median_seconds(lambda: _download_seconds(library, x))
    one_round = median_seconds(lambda: _seconds(lambda: tp.synchronize(compute(20)))) / 20
    rounds = max(1, round(read / one_round))
    expected = compute(rounds).dataSync()[:4].copy()

    def blocking() -> None:
        for _ in range(frames):
            check(TENSORPY, compute(rounds).dataSync()[:4], expected, tolerance=0)

    def overlapped() -> None:
        pending: list[tp.Readback] = []
        for frame in range(frames + 1):
            if frame < frames:
                pending.append(compute(rounds).data())
            if frame > 0:
                check(TENSORPY, pending.pop(0).result()[:4], expected, tolerance=0)

    waiting = replace(library, name=f"{TENSORPY}, dataSync")
    times = [measure(library, lambda: _seconds(overlapped) / frames)]
    if settings.with_peers:
        times.append(measure(waiting, lambda: _seconds(blocking) / frames))
    work = f"compute for as long as a read of {x.nbytes // MEGA} MiB takes, then data(); a frame"
    return Result(work, times, [within(0.65, times, peers=[waiting.name])])


@row
def overlap() -> Result:
    return _overlap(scaled(8 * MEGA, MEGA // 2))


@row
def overlap_large() -> Result:
    return _overlap(scaled(64 * MEGA, 4 * MEGA))
