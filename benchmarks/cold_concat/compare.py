"""Runs each side in fresh processes, by turns, so that both meet the same noise."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from ..harness import WrongResultError, check
from ..libraries import TENSORPY, TFJS
from ..processes import UnavailableError, output_of, run_in_browser
from ..results import Measurement

SAMPLES = 5
COLD_LLVMPIPE = {"MESA_SHADER_CACHE_DISABLE": "true", "LIBGL_ALWAYS_SOFTWARE": "true"}

Found = dict[str, Any]


def _run_tensorpy(pieces: str) -> Found:
    command = [sys.executable, "-m", f"{__package__}.tensorpy_side"]
    return json.loads(output_of(command, COLD_LLVMPIPE, pieces))


def _run_tfjs(pieces: str) -> Found:
    script = Path(__file__).with_name("tfjs_side.js").read_text()
    return run_in_browser(f"const pieces = {pieces};\n{script}", COLD_LLVMPIPE)


def _checked_ms(library: str, found: Found, expected: NDArray[np.float32]) -> float:
    if "llvmpipe" not in found["renderer"]:
        raise UnavailableError(f"{library} runs on {found['renderer']}, not llvmpipe")
    if not found["inputsOnGpu"]:
        raise WrongResultError(f"{library} did not have its inputs on the GPU")
    check(library, np.array(found["values"], np.float32), expected, tolerance=0)
    return found["ms"]


def time_first_concat(pieces: NDArray[np.float32]) -> list[Measurement]:
    """Each side doubles the rows of `pieces` on the GPU, then times joining and reading them."""
    if not any("llvmpipe" in device.name for device in tp.devices()):
        raise UnavailableError("needs Mesa's llvmpipe")
    sides: dict[str, Callable[[str], Found]] = {TFJS: _run_tfjs, TENSORPY: _run_tensorpy}
    text, expected = json.dumps(pieces.tolist()), (pieces * 2).ravel()
    samples: dict[str, list[float]] = {TENSORPY: [], TFJS: []}
    renderers = {}
    for _ in range(SAMPLES):
        for library, run in sides.items():
            found = run(text)
            samples[library].append(_checked_ms(library, found, expected))
            renderers[library] = found["renderer"]
    return [Measurement.of(name, renderers[name], "ms", ms) for name, ms in samples.items()]
