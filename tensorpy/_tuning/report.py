"""`python -m tensorpy --report`."""

import contextlib
import os
import platform
import sys
import timeit
import warnings
from collections.abc import Callable

from .._core import Device, empty_cache
from .search import FAILURES
from .stored import find_tuning, tuning_of
from .workloads import WORKLOADS, only_on_device, size_for

_SAMPLES = 3


def _print_row(name: str, device: Device) -> None:
    sized = size_for(name, device)
    tensors = sized.upload(device)
    sized.check(tensors)
    ours = min(sized.seconds(tensors) for _ in range(_SAMPLES))
    arrays = sized.arrays()
    theirs = min(timeit.repeat(lambda: sized.workload.compute(*arrays), repeat=_SAMPLES, number=1))
    shapes = ", ".join("x".join(map(str, shape)) for shape in sized.shapes)
    print(f"  {name:<13}{shapes:<26}{ours * 1e3:>13.3f}{theirs * 1e3:>11.3f}{theirs / ours:>9.2f}")


def _benchmark(device: Device) -> bool:
    key, choices = tuning_of(device)
    print(f"\nBenchmark of {device.name}, {key.level}, {key.backend}")
    print(f"  {'tuned' if find_tuning(*key) else 'untuned'}: {choices}")
    print(f"  {'float32':<13}{'inputs':<26}{'tensorpy, ms':>13}{'NumPy, ms':>11}{'speedup':>9}")
    passes = True
    for name in WORKLOADS:
        try:
            _print_row(name, device)
        except FAILURES as error:
            print(f"  {name:<13}FAILED: {error}")
            passes = False
        empty_cache()
    return passes


def report(check_devices: Callable[[], int]) -> int:
    """Prints a Markdown code block, with any warnings inside it, and returns the exit status."""
    print("```text")
    print(f"{platform.platform()}, {os.cpu_count()} cores")
    with contextlib.redirect_stderr(sys.stdout), warnings.catch_warnings():
        # The check of the devices says so too.
        warnings.filterwarnings("ignore", "tensorpy found no GPU")
        status = check_devices()
        try:
            with contextlib.closing(Device()) as device, only_on_device():
                status = status if _benchmark(device) else 1
        except (*FAILURES, ValueError) as error:
            print(f"\nThere is no benchmark: {error}.")
            status = 1
    print("```")
    return status
