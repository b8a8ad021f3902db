"""Gives each side a process of its own, and samples them by turns so that both meet one noise."""

import base64
import json
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tensorpy as tp

from ..harness import check
from ..libraries import TENSORPY, TFJS
from ..processes import UnavailableError
from ..results import Measurement
from . import tensorpy_side
from .browser import tfjs_page
from .tensorpy_side import Array

COLD_LLVMPIPE = {"MESA_SHADER_CACHE_DISABLE": "true", "LIBGL_ALWAYS_SOFTWARE": "true"}


@dataclass(frozen=True)
class Trial:
    case: str
    make_inputs: Callable[[], Sequence[Array]]
    reference: Callable[..., Any]  # takes the inputs
    tolerance: float = 0
    runs: int = 1  # in a sample: the browser's clock has steps of 0.1 ms
    warm_ups: int = 3
    samples: int = 15
    new_inputs: bool = False  # for each sample
    processes: int = 1


class _Side(NamedTuple):
    library: str
    renderer: str
    load: Callable[[Sequence[Array]], object]
    sample: Callable[[str, int], float]
    result: Callable[[], Array]


def _set_environment() -> None:
    os.environ.update(COLD_LLVMPIPE)


@contextmanager
def _tensorpy() -> Iterator[_Side]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_environment) as process:

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return process.submit(function, *arguments).result()

        functions = tensorpy_side.load, tensorpy_side.sample, tensorpy_side.result
        yield _Side(TENSORPY, call(tensorpy_side.start), *(partial(call, f) for f in functions))


@contextmanager
def _tfjs() -> Iterator[_Side]:
    with tfjs_page(COLD_LLVMPIPE) as evaluate:

        def call(function: str, *arguments: Any) -> Any:
            return evaluate(f"{function}(...{json.dumps(arguments)})")

        def load(arrays: Sequence[Array]) -> None:
            call(
                "load", [{"base64": base64.b64encode(a).decode(), "shape": a.shape} for a in arrays]
            )

        def result() -> Array:
            return np.frombuffer(base64.b64decode(call("result")), np.float32)

        evaluate(Path(__file__).with_name("page.js").read_text())
        renderer = call("start")
        if "llvmpipe" not in renderer:
            raise UnavailableError(f"{TFJS} runs on {renderer}, not llvmpipe")
        yield _Side(TFJS, renderer, load, partial(call, "sample"), result)


def _take_turns(trial: Trial, sides: Sequence[_Side]) -> Iterator[tuple[_Side, float]]:
    for turn in range(-trial.warm_ups, trial.samples):
        if trial.new_inputs or turn == -trial.warm_ups:
            inputs = trial.make_inputs()
            for side in sides:
                side.load(inputs)
        for side in sides:
            ms = side.sample(trial.case, trial.runs)
            if turn >= 0:
                yield side, ms
    expected = np.ravel(trial.reference(*inputs))
    for side in sides:
        check(side.library, side.result(), expected, trial.tolerance)


def time_both(trial: Trial) -> list[Measurement]:
    if not any("llvmpipe" in device.name for device in tp.devices()):
        raise UnavailableError("needs Mesa's llvmpipe")
    samples: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(trial.processes):
        with _tfjs() as theirs, _tensorpy() as ours:
            for side, ms in _take_turns(trial, [ours, theirs]):
                samples[side.library, side.renderer].append(ms)
    return [Measurement.of(*side, "ms", times) for side, times in samples.items()]
