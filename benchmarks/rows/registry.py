"""What rows share. To add one, write a function that returns a Result and mark it with `@row`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

from ..results import Result

Row = Callable[[], Result]
ROWS: dict[str, Row] = {}
MEGA = 2**20

random = np.random.default_rng(0)


def row(function: Row) -> Row:
    ROWS[function.__name__] = function
    return function


def scaled(on_gpu: int, in_software: int) -> int:
    return in_software if tp.default_device().software else on_gpu


def long_vector() -> NDArray[np.float32]:
    return random.random(scaled(64 * MEGA, 4 * MEGA), np.float32)


def tall_matrix(change: int = 0) -> NDArray[np.float32]:
    """`change` moves both sides off their powers of two, where nothing may be much slower."""
    return random.random((scaled(16384, 4096) + change, scaled(4096, 1024) + change), np.float32)
