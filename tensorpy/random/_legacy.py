"""NumPy's older interface: `RandomState`, and the one whose methods are the module's functions."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._core import Device, Tensor
from .._functions.arguments import values_of
from .._wrapping import as_of_call
from . import _continuous, _sampling
from ._distributions import Distributions, stream_of
from ._draw import INT64_MAX, Size, run
from ._sampling import Shuffled
from ._stream import NAME

_uniform = functools.update_wrapper(
    functools.partial(_continuous.uniform, may_descend=True), _continuous.uniform
)


class RandomState(Distributions):
    """The stream of a `Generator` with the same seed, under NumPy's older names."""

    # Pickles name the class by this, which must never change.
    __module__ = "tensorpy.random"

    def __init__(self, seed: Any = None) -> None:
        self._stream = stream_of(seed, "RandomState")

    def __repr__(self) -> str:
        return f"RandomState({NAME})"

    @as_of_call
    def seed(self, seed: Any = None) -> None:
        """Start again from a seed; with None, from fresh entropy."""
        self._stream._restart(seed, "seed")

    @as_of_call
    def get_state(self, legacy: bool = True) -> Any:
        """The place in the stream, for `set_state`: a tuple like NumPy's, or else a dict."""
        state = self._stream.state
        if not legacy:
            return state | {"has_gauss": 0, "gauss": 0.0}
        return NAME, np.array(list(state["state"].values()), "<u8").view("<u4"), 0, 0, 0.0

    @as_of_call
    def set_state(self, state: Any) -> None:
        """Go to a place that `get_state` gave."""
        if isinstance(state, tuple | list) and len(state) >= 2:
            words = values_of("set_state", state[1]).astype("<u4").reshape(-1)
            place = words.view("<u8") if words.size == 4 else ()
            parts = dict(zip(("key", "position"), place, strict=False))
            state = {"bit_generator": state[0], "state": parts}
        self._stream.state = state

    @as_of_call
    def rand(
        self, *shape: int, dtype: DTypeLike | None = None, device: Device | None = None
    ) -> Tensor:
        """Floats in [0, 1), with a length for each axis."""
        return run(self._stream, _continuous.random, shape or None, dtype, device)

    @as_of_call
    def randn(
        self, *shape: int, dtype: DTypeLike | None = None, device: Device | None = None
    ) -> Tensor:
        """Standard normal floats, with a length for each axis."""
        return run(self._stream, _continuous.standard_normal, shape or None, dtype, device)

    @as_of_call
    def random_sample(
        self, size: Size = None, *, dtype: DTypeLike | None = None, device: Device | None = None
    ) -> Tensor:
        """Floats in [0, 1)."""
        return run(self._stream, _continuous.random, size, dtype, device)

    @as_of_call
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats from `low` to `high`, which may be the smaller."""
        return run(self._stream, _uniform, size, dtype, device, low, high)

    @as_of_call
    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = int,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Integers from `low` up to `high`, which is left out; or from 0 up to `low`."""
        return _sampling.integers(self._stream, low, high, size, dtype, False, device)

    @as_of_call
    def random_integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Integers from `low` to `high` inclusive, or from 1 to `low`. NumPy deprecates it."""
        message = "random_integers is deprecated; use randint(low, high + 1)"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
        start, last = (1, low) if high is None else (low, high)
        return _sampling.integers(self._stream, start, last, size, int, True, device)

    @as_of_call
    def tomaxint(self, size: Size = None, *, device: Device | None = None) -> Tensor:
        """Integers from 0 to the largest int64."""
        return _sampling.integers(self._stream, 0, INT64_MAX, size, int, True, device)

    @as_of_call
    def permutation(self, x: int | ArrayLike, *, device: Device | None = None) -> Tensor:
        """The rows of `x` in a random order; for an integer, the numbers below it."""
        return _sampling.permutation(self._stream, x, 0, device)

    def shuffle(self, x: Shuffled) -> None:
        """Put the rows of a tensor or an array, or the items of a list, in a random order."""
        _sampling.shuffle(self._stream, x, 0)

    @as_of_call
    def choice(
        self,
        a: int | ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """A sample of the row `a`, or of the numbers below `a`, with probabilities `p`."""
        return _sampling.choice(self._stream, a, size, replace, p, None, device)
