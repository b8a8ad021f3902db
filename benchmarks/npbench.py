"""NPBench's programs with only NumPy's import changed, checked, and timed beside CuPy.

CHECKOUT is a clone of spcl/npbench. As for its other frameworks, NumPy makes the inputs, which are
uploaded before each run. A result is right if it passes NPBench's own test and, for tensorpy, has
NumPy's dtype. CuPy runs the same source: NPBench's versions for it are that source or slower.
"""

import argparse
import functools
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from . import duel, harness, libraries
from .duel import Outcome, OverLimit
from .harness import WrongResultError
from .libraries import TENSORPY, Library

IMPORT = "import numpy as np"
# NPBench's test: each element is close, or else the norm of the error is small.
TOLERANCES = {"rtol": 1e-5, "atol": 1e-8, "norm_error": 1e-5}
# A program is repeated for so long, uploads included.
REPEATED_SECONDS = 0.2
# A run that takes so long is not repeated, unless it may have compiled.
LONG_SECONDS = 0.4
# Compiling alone may pass the limit, and each run then gets a little further.
MAX_WARM_UPS = 8


class Program:
    def __init__(self, description: Path, size: str) -> None:
        self.info = TOLERANCES | json.loads(description.read_text())["benchmark"]
        self.folder = description.parents[1] / "npbench/benchmarks" / self.info["relative_path"]
        self.values = dict(self.info["parameters"][size])
        if init := self.info.get("init"):
            made = self._function("", init["func_name"], np)(
                *(self.values[name] for name in init["input_args"])
            )
            names = init["output_args"]
            self.values |= zip(names, made if len(names) > 1 else [made], strict=True)
        self.host_ops = 0
        self.warm: set[str] = set()
        results, _ = self.run(libraries.numpy())
        returned = [name for name in results if name not in self.values]
        changed = [
            name
            for name in self.info["array_args"]
            if not np.array_equal(results[name], self.values[name])
        ]
        # NPBench's own choice, where it makes one. It leaves out nbody's chaotic velocities.
        checked = returned + self.info.get("output_args", []) or changed
        self.expected = {name: np.asarray(results[name]) for name in checked}

    def _function(self, suffix: str, name: str, xp: ModuleType) -> Callable[..., Any]:
        path = self.folder / f"{self.info['module_name']}{suffix}.py"
        source = path.read_text().replace(IMPORT, f"import {xp.__name__} as np")
        scope: dict[str, Any] = {}
        exec(compile(source, path, "exec"), scope)
        function: Callable[..., Any] = scope[name]
        return function

    def run(self, library: Library, limit: float = 0) -> tuple[dict[str, Any], float]:
        """What the program returns and its array arguments; and the seconds that it took."""
        function = self._function("_numpy", self.info["func_name"], library.xp)
        arrays = {name: library.upload(self.values[name]) for name in self.info["array_args"]}
        arguments = [(self.values | arrays)[name] for name in self.info["input_args"]]
        library.synchronize()
        with duel.time_limit(limit):
            start = time.perf_counter()
            returned = function(*arguments)
            library.synchronize()
            seconds = time.perf_counter() - start
        each = enumerate(returned if isinstance(returned, tuple) else [returned])
        return arrays | {f"result {i}": x for i, x in each if x is not None}, seconds

    def check(self, library: Library, results: dict[str, Any]) -> None:
        for name, expected in self.expected.items():
            actual = library.download(results[name])
            if library.name == TENSORPY and actual.dtype != expected.dtype:
                raise WrongResultError(f"{name} is {actual.dtype}, not {expected.dtype}")
            if fault := self._difference(actual, expected):
                raise WrongResultError(f"{name} has {fault}")

    def _difference(self, actual: NDArray[Any], expected: NDArray[Any]) -> str | None:
        if actual.shape != expected.shape:
            return f"shape {actual.shape}, not {expected.shape}"
        if np.allclose(expected, actual, self.info["rtol"], self.info["atol"]):
            return None
        error = np.linalg.norm(expected - actual) / np.linalg.norm(expected)
        return None if error < self.info["norm_error"] else f"a relative error of {error:.2g}"


_program = functools.cache(Program)


def _prepare(description: Path, size: str, limit: float) -> None:
    program = _program(description, size)
    for library in duel.sides():
        for _ in range(MAX_WARM_UPS):
            # This run only compiles. The timed one meets the same errors, and reports them.
            with suppress(Exception, OverLimit), tp.profile() as profile:
                program.run(library, limit)
                program.warm.add(library.name)
            library.synchronize()
            if library.name in program.warm or not profile.compiles:
                break
        program.host_ops += profile.host_ops


def _median_seconds(program: Program, library: Library, limit: float) -> float:
    results, first = program.run(library, limit)
    program.check(library, results)
    del results
    end = time.perf_counter() + REPEATED_SECONDS
    stands = library.name in program.warm and first > LONG_SECONDS
    samples = [first if stands else program.run(library)[1]]
    while time.perf_counter() + first < end:
        samples.append(program.run(library)[1])
    return statistics.median(samples)


def _time(description: Path, size: str, limit: float) -> Outcome:
    program = _program(description, size)
    outcome = Outcome(description.stem, host_ops=program.host_ops)
    for library in duel.sides():
        try:
            outcome.ms[library.name] = 1e3 * _median_seconds(program, library, limit)
        except OverLimit:
            outcome.ms[library.name] = 1e3 * limit
            outcome.stopped.append(library.name)
            library.synchronize()
        except Exception as error:
            outcome.faults[library.name] = harness.summary_of(error)
    return outcome


def summary(outcomes: Sequence[Outcome], peer: str) -> str:
    speeds = {each.name: 1 / ratio for each in outcomes if (ratio := each.ratio(peer))}
    right = sum(TENSORPY in each.ms and TENSORPY not in each.stopped for each in outcomes)
    lines = [f"{right} of {len(outcomes)} give NumPy's result within the limit."]
    if speeds:
        bound = "at least " * any(each.stopped for each in outcomes if each.name in speeds)
        worst = min(speeds, key=speeds.__getitem__)
        lines.append(
            f"Geometric mean of {len(speeds)}: {bound}"
            f"{statistics.geometric_mean(speeds.values()):.2f} times {peer}'s speed. "
            f"Lowest: {worst}, {speeds[worst]:.2f}."
        )
    if left_out := [each.name for each in outcomes if each.name not in speeds]:
        lines.append(f"Not compared: {', '.join(left_out)}.")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.npbench", description=__doc__)
    parser.add_argument("checkout", type=Path, metavar="CHECKOUT")
    parser.add_argument("names", nargs="*", metavar="PROGRAM")
    parser.add_argument("--size", default="M", choices=["S", "M", "L", "paper"])
    parser.add_argument("--limit", type=float, default=3, help="seconds after which a run stops")
    duel.add_options(parser)
    options = parser.parse_intermixed_args()
    found = {path.stem: path for path in sorted(options.checkout.glob("bench_info/*.json"))}
    if not found:
        parser.error(f"{options.checkout} is no checkout of NPBench")
    if unknown := set(options.names) - found.keys():
        parser.error(f"NPBench has no {', '.join(sorted(unknown))}")
    peer, outcomes = duel.sides()[1].name, []
    cases = [(found[name], options.size, options.limit) for name in options.names or found]
    with duel.workers(options.jobs) as workers:
        shares = [(workers[i % len(workers)], case) for i, case in enumerate(cases)]
        wait([worker.submit(_prepare, *case) for worker, case in shares])
        print(f"{'ms':<26}{TENSORPY:>12}{peer:>12}{'speed':>9}")
        for worker, case in shares:
            outcome = duel.outcome_from(worker, case[0].stem, functools.partial(_time, *case))
            ratio = outcome.ratio(peer)
            speed = f"{'>' * bool(outcome.stopped)}{1 / ratio:.2f}" if ratio else "-"
            print(f"{outcome.name:<26}{outcome.times()}{speed:>9}  {outcome.notes()}", flush=True)
            outcomes.append(outcome)
            duel.save(options.json, outcomes)
    print(summary(outcomes, peer))
    return any(TENSORPY in outcome.faults for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
