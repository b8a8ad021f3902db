"""What NPBench and the cliff finder share: `tensorpy.numpy` beside one peer, on many short cases.

Most of such a run goes to making inputs and compiling. So workers prepare their cases side by
side, and then each case is timed by the worker that prepared it, while the others are idle.
"""

import argparse
import functools
import json
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import numpy as np

import tensorpy as tp
import tensorpy.numpy

from . import libraries
from .libraries import CUPY, TENSORPY, Library

MAX_JOBS = 16


class OverLimit(BaseException):
    """Not an Exception, so that the code that it interrupts does not catch it."""


@dataclass
class Outcome:
    """Each dictionary is by the name of a library. One with a fault has no time."""

    name: str
    ms: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    # Those that passed the limit. Their time is the limit.
    stopped: list[str] = field(default_factory=list)
    host_ops: int = 0

    def ratio(self, peer: str) -> float | None:
        """tensorpy's time over the peer's. If the peer was stopped, it is at most this."""
        if TENSORPY in self.stopped or not {TENSORPY, peer} <= self.ms.keys():
            return None
        return self.ms[TENSORPY] / self.ms[peer]

    def times(self) -> str:
        def shown(name: str) -> str:
            bound = ">" if name in self.stopped else ""
            return f"{bound}{self.ms[name]:.3f}" if name in self.ms else "-"

        return "".join(f"{shown(side.name):>12}" for side in sides())

    def notes(self) -> str:
        notes = [f"{name}: {fault}" for name, fault in self.faults.items()]
        return "; ".join(notes + [f"{self.host_ops} host ops"] * bool(self.host_ops))


@functools.cache
def sides() -> tuple[Library, Library]:
    """tensorpy, and CuPy or, without it, NumPy."""
    ours = replace(
        libraries.ours(), xp=tensorpy.numpy, upload=tensorpy.numpy.array, download=np.asarray
    )
    return ours, libraries.find(CUPY) or libraries.numpy()


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the results here")
    parser.add_argument("--jobs", type=int, help="processes that prepare; with CuPy, one a core")


def _start_worker() -> None:
    tp.set_flags(host_fallback="allow")
    np.seterr(all="ignore")


@contextmanager
def workers(jobs: int | None) -> Iterator[list[Executor]]:
    """Executors of one process each, so that a caller can go back to the same process."""
    if sides()[1].on_gpu:
        jobs = jobs or min(len(os.sched_getaffinity(0)), MAX_JOBS)
        # NumPy is not timed, and its threads would only crowd the other workers.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        yield [
            stack.enter_context(ProcessPoolExecutor(1, spawn, _start_worker))
            for _ in range(jobs or 1)
        ]


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises OverLimit in the block after that long; never, for 0."""

    def stop(*_: object) -> NoReturn:
        raise OverLimit

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def outcome_from(worker: Executor, name: str, work: Callable[[], Outcome]) -> Outcome:
    """An error that neither library is charged with, such as a crash, counts against tensorpy."""
    try:
        return worker.submit(work).result()
    except Exception as error:
        return Outcome(name, faults={TENSORPY: repr(error)})


def save(path: Path | None, outcomes: Sequence[Outcome]) -> None:
    if path:
        devices = {side.name: side.device for side in sides()}
        cases = [asdict(outcome) for outcome in outcomes]
        path.write_text(json.dumps({"devices": devices, "cases": cases}, indent=1))
