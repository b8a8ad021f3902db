"""Work inside another GL application."""

import importlib.util

import numpy as np

from ..results import Result, Verdict
from .registry import random, row, scaled


def _without_host_application(work: str) -> Result | None:
    missing = [name for name in ("moderngl", "PIL") if importlib.util.find_spec(name) is None]
    note = Verdict("every target", f"not available: needs {' and '.join(missing)}", None)
    return Result(work, verdicts=[note]) if missing else None


@row
def texture_frame() -> Result:
    work = "1080p RGBA8 texture graded into another; NumPy's time includes read() and write()"
    if skipped := _without_host_application(work):
        return skipped
    from ..interop import grade_frame

    return Result(work, *grade_frame(random.integers(0, 256, (1080, 1920, 4), np.uint8)))


@row
def viewer_soak() -> Result:
    frames, steps = scaled(10_000, 10), scaled(8, 1)
    work = f"{frames:,} headless viewer frames, 1024x1024, steps a frame: {steps}; time per frame"
    if skipped := _without_host_application(work):
        return skipped
    from ..interop import soak_viewer

    return Result(work, *soak_viewer(frames, steps))
