"""Checks seeded cases, times each beside CuPy, and prints where tensorpy is furthest behind."""

import argparse
import functools
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from .. import duel, harness
from ..duel import Outcome
from ..harness import WrongResultError
from ..libraries import TENSORPY, Library
from .cases import SMALLEST_POWER, Case, draw

# Of the largest expected magnitude, by the bits of the narrowest float in the case.
TOLERANCES = {16: 2e-2, 32: 5e-4, 64: 1e-9}
# The share of the time in which new cases are checked. The rest is for timing them.
CHECKING_SHARE = 0.35
SAMPLES = 7
# Sampling stops early after this long, and a run that takes a tenth of it is not batched.
SAMPLING_SECONDS = 0.03
WORST_SHOWN = 40

# A worker's checked cases, with each library's work on inputs that are on its device.
_ready: dict[int, tuple[Outcome, dict[Library, Callable[[], Any]]]] = {}


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.result_type(array, np.float64)) if array.dtype.kind in "fc" else array


def check(case: Case, actual: NDArray[Any], expected: NDArray[Any]) -> None:
    if actual.shape != expected.shape:
        raise WrongResultError(f"shape {actual.shape}, not {expected.shape}")
    if np.array_equal(actual, expected):
        return
    if expected.dtype.kind not in "fc":
        raise WrongResultError(f"{np.count_nonzero(actual != expected)} elements differ")
    dtypes = [dtype for dtype in (expected.dtype, np.dtype(case.dtype)) if dtype.kind in "fc"]
    tolerance = TOLERANCES[min(np.finfo(dtype).bits for dtype in dtypes)]

    def is_near(values: NDArray[Any]) -> bool:
        largest = np.abs(values[np.isfinite(values)]).max(initial=np.finfo(values.dtype).tiny)
        return np.allclose(actual, values, 0, tolerance * float(largest), equal_nan=True)

    if is_near(expected):
        return
    # NumPy adds some long runs in order, and is then the less accurate.
    precise = np.asarray(case.bound(np, *map(_widened, case.inputs()))())
    if not is_near(precise.astype(expected.dtype)):
        raise WrongResultError(f"off by {np.abs(actual - precise).max():g}")


def _prepare(number: int, case: Case) -> None:
    inputs = case.inputs()
    expected = np.asarray(case.bound(np, *inputs)())
    outcome, works = _ready[number] = Outcome(f"{number}: {case}"), {}
    for library in duel.sides():
        try:
            work = case.bound(library.xp, *map(library.upload, inputs))
            with tp.profile() as profile:
                actual = library.download(work())
            outcome.host_ops += profile.host_ops
            if library.name == TENSORPY and actual.dtype != expected.dtype:
                raise WrongResultError(f"{actual.dtype}, not {expected.dtype}")
            check(case, actual, expected)
            works[library] = work
        except Exception as error:
            outcome.faults[library.name] = harness.summary_of(error)


def _prepare_until(end: float, seed: int, numbers: Sequence[int], power: float) -> list[int]:
    for number in itertools.takewhile(lambda _: time.monotonic() < end, numbers):
        _prepare(number, draw(seed, number, power))
    return list(_ready)


def _seconds(library: Library, work: Callable[[], Any], batch: int) -> float:
    start = time.perf_counter()
    # A lazy result is computed only if it is still held.
    results = [work() for _ in range(batch)]
    library.synchronize()
    return (time.perf_counter() - start) / len(results)


def _time(number: int) -> Outcome:
    outcome, works = _ready.pop(number)
    for library, work in works.items():
        is_short = _seconds(library, work, 1) < SAMPLING_SECONDS / 10
        batch = harness.GPU_BATCH if is_short else 1
        end = time.perf_counter() + SAMPLING_SECONDS
        samples = [_seconds(library, work, batch)]
        while len(samples) < SAMPLES and time.perf_counter() < end:
            samples.append(_seconds(library, work, batch))
        outcome.ms[library.name] = 1e3 * statistics.median_low(samples)
    return outcome


def summary(outcomes: Sequence[Outcome], peer: str) -> str:
    timed = [(ratio, each) for each in outcomes if (ratio := each.ratio(peer))]
    timed.sort(key=lambda pair: -pair[0])
    lines = [f"{'ratio':>7}{TENSORPY + ', ms':>12}{peer + ', ms':>12}  case"]
    for ratio, each in timed[:WORST_SHOWN]:
        lines.append(f"{ratio:>7.2f}{each.times()}  {each.name}  {each.notes()}")
    lines += [f"{'fault':>7}  {each.name}  {each.notes()}" for each in outcomes if each.faults]
    if timed:
        median, high, worst = np.percentile([ratio for ratio, _ in timed], [50, 95, 100])
        lines.append(
            f"tensorpy's time over {peer}'s in {len(timed)} cases: median {median:.2f}, "
            f"95th percentile {high:.2f}, worst {worst:.2f}."
        )
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cliffs", description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, metavar="CASE", help="only these cases")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=45, help="after which no case starts")
    parser.add_argument("--cases", type=int, default=600, help="the most that are drawn")
    parser.add_argument(
        "--power", type=float, default=23, help=f"arrays have 2^{SMALLEST_POWER} to 2^POWER values"
    )
    duel.add_options(parser)
    options = parser.parse_args()
    start, outcomes = time.monotonic(), []
    numbers = options.numbers or range(options.cases)
    with duel.workers(options.jobs) as workers:
        end = start + CHECKING_SHARE * options.seconds
        shares = [
            worker.submit(_prepare_until, end, options.seed, share, options.power)
            for i, worker in enumerate(workers)
            if (share := numbers[i :: len(workers)])
        ]
        owners = {number: workers[i] for i, share in enumerate(shares) for number in share.result()}
        for number in sorted(owners):
            if time.monotonic() > start + options.seconds:
                break
            name = f"{number}: {draw(options.seed, number, options.power)}"
            work = functools.partial(_time, number)
            outcomes.append(duel.outcome_from(owners[number], name, work))
        duel.save(options.json, outcomes)
    print(summary(outcomes, duel.sides()[1].name))
    print(f"To repeat one: {parser.prog} --seed {options.seed} --power {options.power:g} CASE")
    return any(TENSORPY in outcome.faults for outcome in outcomes)
