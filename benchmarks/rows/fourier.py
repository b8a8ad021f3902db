"""Fourier transforms."""

import numpy as np

from ..harness import time_everywhere
from ..results import Result, within
from .registry import normal, row, scaled


def _transform(name: str, rows: int, columns: int, target: float | None = None) -> Result:
    is_real = name.startswith("r")
    x = normal(rows, columns) if is_real else normal(rows, 2 * columns).view(np.complex64)
    times = time_everywhere(lambda xp, x: getattr(xp.fft, name)(x), x, tolerance=2e-6)
    verdicts = [] if target is None else [within(target, times)]
    return Result(f"{name}, {rows}x{columns} {x.dtype}", times, verdicts)


@row
def fft2() -> Result:
    side = scaled(4096, 512)
    return _transform("fft2", side, side, 3)


@row
def fft2_odd() -> Result:
    side = scaled(4095, 495)
    return _transform("fft2", side, side, 3)


@row
def fft2_frame() -> Result:
    return _transform("fft2", scaled(1080, 270), scaled(1920, 480))


@row
def rfft2() -> Result:
    side = scaled(4096, 512)
    return _transform("rfft2", side, side)


@row
def fft_prime() -> Result:
    return _transform("fft", scaled(4096, 512), scaled(4093, 509))
