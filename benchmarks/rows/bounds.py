"""Pools and staging, driven past the bounds in docs/architecture.md."""

import math
import resource
from contextlib import closing
from pathlib import Path

import numpy as np

import tensorpy as tp

from ..harness import check
from ..libraries import TENSORPY
from ..results import Result, Verdict
from .growth import memory_row
from .registry import MEGA, random

MIN_POOL_MIB, MAX_POOLED_OBJECTS = 64, 2048
CHUNK_MIB = 4
STAGING_MIB, HOST_POOL_MIB = 2 * 16 * CHUNK_MIB, 512
# Resident memory also counts the copying threads, and the driver's own records.
SPARE_RESIDENT_MIB = 16
TEXEL_BYTES = 16


def _within(what: str, mib: float, bound: float) -> Verdict:
    return Verdict(f"{what}: at most {bound:.0f} MiB", f"{mib:.1f} MiB", mib <= bound)


def _object_count(device: tp.Device) -> Verdict:
    values = np.ones(1024, np.float32)
    tensors = [tp.tensor(values, device=device) for _ in range(2 * MAX_POOLED_OBJECTS)]
    tp.synchronize(*tensors)
    object_bytes = tp.memory(device).live_bytes / len(tensors)
    del tensors
    count = round(tp.memory(device).pooled_bytes / object_bytes)
    return Verdict(
        f"at most {MAX_POOLED_OBJECTS:,} pooled objects", f"{count:,}", count <= MAX_POOLED_OBJECTS
    )


def _changing_sizes(device: tp.Device) -> list[Verdict]:
    """Sizes that seldom repeat, and that add up to several times the bound."""
    values = np.ones(4 * MEGA, np.float32)
    most_pooled, most_unused = 0, 0.0
    for length in np.geomspace(MEGA // 16, values.size, 100, dtype=int):
        x = tp.tensor(values[:length], device=device)
        tp.synchronize(x)
        used, memory = values[:length].nbytes, tp.memory(device)
        # A texture is at most twice as wide as a square one.
        row_bytes = 2 * math.sqrt(used / TEXEL_BYTES) * TEXEL_BYTES
        unused = (memory.live_bytes - used - 2 * row_bytes) / memory.live_bytes
        del x
        most_pooled = max(most_pooled, tp.memory(device).pooled_bytes)
        most_unused = max(most_unused, unused)
    bound = max(MIN_POOL_MIB, tp.memory(device).peak_bytes / MEGA)
    target = "unused part of an object, past two rows: at most a sixteenth"
    return [
        _within("pooled GPU memory", most_pooled / MEGA, bound),
        Verdict(target, f"{most_unused:.1%}", most_unused <= 1 / 16),
    ]


@memory_row
def bounds_of_pools() -> Result:
    with closing(tp.Device()) as device:
        verdicts = [_object_count(device), *_changing_sizes(device)]
    return Result("4,096 small tensors freed, then 100 sizes in turn", verdicts=verdicts)


def _host_mib(device: tp.Device) -> float:
    """The process's resident memory, less the tensors that a software device keeps there."""
    memory = tp.memory(device)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    tensor_bytes = memory.live_bytes + memory.pooled_bytes if device.software else 0
    return (pages * resource.getpagesize() - tensor_bytes) / MEGA


@memory_row
def bounds_of_transfers() -> Result:
    values, reads = np.tile(random.random(MEGA, np.float32), 30), 6
    with closing(tp.Device()) as device:
        # These make the contexts, which are not staging, and one chunk, which is.
        for _ in range(2):
            (tp.ones(CHUNK_MIB * MEGA // 4, device=device) + 1).data().result()
        (tp.tensor(values[:1024], device=device) + 1).dataSync()
        tp.empty_cache()
        start = _host_mib(device) - CHUNK_MIB
        x = tp.tensor(values, device=device)
        pending = [(x + number).data() for number in range(reads)]
        for number in range(reads):
            check(TENSORPY, pending[number].result()[-MEGA:], values[-MEGA:] + number, tolerance=0)
        staging = _host_mib(device) - start - reads * values.nbytes / MEGA
        del pending
        pooled_pages = _host_mib(device) - start - staging
    tp.empty_cache()
    verdicts = [
        _within("staging, as resident memory", staging, STAGING_MIB + SPARE_RESIDENT_MIB),
        _within("pooled host pages", pooled_pages, HOST_POOL_MIB),
    ]
    work = f"an upload and {reads} downloads at once, {values.nbytes // MEGA} MiB each"
    return Result(work, verdicts=verdicts)
