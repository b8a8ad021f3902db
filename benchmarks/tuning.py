"""Tune from the defaults for an unknown GPU, and time the result beside the hand tuning."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

import tensorpy as tp
from tensorpy._tuning.stored import open_with, tuning_of

from . import harness, processes

AS_UNKNOWN = {"_TENSORPY_GENERIC_TUNING": "unmeasured"}
MAX_RATIO = 1.1
MAX_TUNING_SECONDS = 60
TURNS = 5
TURN_SECONDS = 0.1
OPENINGS = 15

# None has a shape that the tuner times. The first length of each shrinks on a software device.
WORK: dict[str, tuple[Callable[..., Any], list[tuple[int, ...]]]] = {
    "a * b + 1": (lambda a, b: a * b + 1, [(6000, 8000)] * 2),
    "stencil": (lambda x: x[1:-1, 2:] + x[1:-1, :-2] + x[2:, 1:-1] + x[:-2, 1:-1], [(8191, 8193)]),
    "transposed copy": (lambda x: x.T.copy(), [(16384, 4096)]),
    "sum over axis 1": (lambda x: x.sum(axis=1), [(6700, 10000)]),
    "sum over axis 0": (lambda x: x.sum(axis=0), [(16383, 4095)]),
    "squared distance": (lambda a, b: ((a - b) ** 2).sum(), [(10_000_000,)] * 2),
    "softmax": (tp.nn.softmax, [(16384, 4096)]),
    "cumsum": (tp.cumsum, [(50_000_000,)]),
    "sort": (tp.sort, [(12_000_000,)]),
    "matmul": (tp.matmul, [(5000, 3000), (3000, 2000)]),
    "conv2d": (
        lambda x, w: tp.nn.conv2d(x, w, padding="same"),
        [(32, 28, 28, 128), (3, 3, 128, 128)],
    ),
}
SOFTWARE_DIVISOR = 64


def _sample(work: Callable[..., Any], tensors: list[tp.Tensor]) -> float:
    start = time.perf_counter()
    tp.synchronize(*[work(*tensors) for _ in range(harness.GPU_BATCH)])
    return (time.perf_counter() - start) / harness.GPU_BATCH


def _times(name: str, devices: list[tp.Device]) -> list[float]:
    """The median milliseconds on each device. They take turns, and must agree with the first."""
    work, shapes = WORK[name]
    if devices[0].software:
        first = (max(1, shapes[0][0] // SOFTWARE_DIVISOR), *shapes[0][1:])
        shapes = [first if shape == shapes[0] else shape for shape in shapes]
    arrays = [np.random.default_rng(i).random(shape, np.float32) for i, shape in enumerate(shapes)]
    inputs = [[tp.tensor(array, device=device) for array in arrays] for device in devices]
    expected, *others = (work(*tensors).dataSync() for tensors in inputs)
    for actual in others:
        harness.check(name, actual, expected, 1e-4)
    samples: list[list[float]] = [[] for _ in devices]
    for _ in range(TURNS):
        for tensors, own in zip(inputs, samples, strict=True):
            end = time.perf_counter() + TURN_SECONDS
            own.append(_sample(work, tensors))
            while time.perf_counter() < end:
                own.append(_sample(work, tensors))
    return [statistics.median(own) * 1e3 for own in samples]


def _opening_ms(environment: dict[str, str]) -> float:
    with mock.patch.dict(os.environ, environment):
        start = time.perf_counter()
        device = tp.Device()
        elapsed = time.perf_counter() - start
    device.close()
    return elapsed * 1e3


def _compare(cache: str) -> bool:
    with_file = {**AS_UNKNOWN, "XDG_CACHE_HOME": cache}
    start = time.perf_counter()
    print(processes.output_of([sys.executable, "-m", "tensorpy", "--tune"], with_file))
    tuning_seconds = time.perf_counter() - start
    print(f"--tune took {tuning_seconds:.1f} s, with no shaders in the cache folder")

    devices = {"by hand": open_with(None)}
    with mock.patch.dict(os.environ, with_file):
        devices |= {"tuned": tp.Device(), "untuned": open_with(None)}
    for label, device in devices.items():
        print(f"{label:<9}{tuning_of(device)[1]}")
    print(f"\n{'ms':<18}{''.join(f'{label:>10}' for label in devices)}  tuned / by hand")
    ratios = []
    for name in WORK:
        times = _times(name, list(devices.values()))
        ratios.append(times[1] / times[0])
        cells = "".join(f"{ms:>10.3f}" for ms in times)
        print(f"{name:<18}{cells}{ratios[-1]:>17.3f}", flush=True)
        tp.empty_cache()
    print(f"Geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")

    pairs = [(_opening_ms(with_file), _opening_ms(AS_UNKNOWN)) for _ in range(OPENINGS)]
    stored, plain = map(min, zip(*pairs, strict=True))
    print(f"Opening a device takes {stored:.2f} ms with a stored tuning, and {plain:.2f} without")
    return max(ratios) <= MAX_RATIO and tuning_seconds < MAX_TUNING_SECONDS


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__).parse_args()
    for name in AS_UNKNOWN:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        is_met = _compare(cache)
    if not is_met:
        sys.exit(f"Missed: each row within {MAX_RATIO}x, after under {MAX_TUNING_SECONDS} s")


if __name__ == "__main__":
    main()
