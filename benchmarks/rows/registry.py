"""What rows share. To add one, write a function that returns a Result and mark it with `@row`."""

import functools
import math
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


@functools.cache
def _drawn(distribution: str, seed: int) -> NDArray[np.float32]:
    """Drawing takes longer than timing a row, so the large inputs are all views of a few arrays."""
    draw = getattr(np.random.default_rng(seed), distribution)
    return draw(scaled(65 * MEGA, 5 * MEGA), np.float32)


def uniform(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    """Other rows share these values, so copy them before writing."""
    return _drawn("random", seed)[: math.prod(shape)].reshape(shape)


def normal(*shape: int) -> NDArray[np.float32]:
    """Other rows share these values, so copy them before writing."""
    return _drawn("standard_normal", 2)[: math.prod(shape)].reshape(shape)


def long_vector(seed: int = 0) -> NDArray[np.float32]:
    return uniform(scaled(64 * MEGA, 4 * MEGA), seed=seed)


def tall_matrix(change: int = 0) -> NDArray[np.float32]:
    """`change` moves both sides off their powers of two, where nothing may be much slower."""
    return uniform(scaled(16384, 4096) + change, scaled(4096, 1024) + change)
