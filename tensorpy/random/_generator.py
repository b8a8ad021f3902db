"""`Generator`: the shared distributions, and the methods in which NumPy's two classes differ."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._core import Device, Tensor
from .._wrapping import as_of_call
from . import _continuous, _multivariate, _sampling
from ._distributions import Distributions, stream_of
from ._draw import Size, run
from ._sampling import Shuffled
from ._stream import NAME, Stream


class Generator(Distributions):
    """A stream of random numbers, which is the same on every device. See `default_rng`.

    Threads may share one: each call reserves its own part of the stream.
    """

    # Pickles name the class by this, which must never change.
    __module__ = "tensorpy.random"

    def __init__(self, seed: Any = None) -> None:
        self._stream = stream_of(seed, "default_rng")

    def __repr__(self) -> str:
        return f"Generator({NAME})"

    @property
    def bit_generator(self) -> Stream:
        """The stream, whose `state` can be saved and restored, and which generators can share."""
        return self._stream

    @as_of_call
    def spawn(self, n_children: int) -> list["Generator"]:
        """New generators, independent of this one and of each other."""
        return list(map(Generator, self._stream.spawn(n_children)))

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
        """Floats from `low` to `high`. As in NumPy, rounding may give `high` itself."""
        return run(self._stream, _continuous.uniform, size, dtype, device, low, high)

    @as_of_call
    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Integers from `low` up to `high`, which `endpoint` includes; or from 0 up to `low`."""
        return _sampling.integers(self._stream, low, high, size, dtype, endpoint, device)

    @as_of_call
    def multivariate_hypergeometric(
        self,
        colors: ArrayLike,
        nsample: int,
        size: Size = None,
        method: Literal["marginals", "count"] = "marginals",
        *,
        device: Device | None = None,
    ) -> Tensor:
        """How many of each color are among `nsample` items. Both methods give the same."""
        return _multivariate.multivariate_hypergeometric(
            self._stream, colors, nsample, size, method, device
        )

    @as_of_call
    def permutation(
        self, x: int | ArrayLike, axis: int = 0, *, device: Device | None = None
    ) -> Tensor:
        """`x` in a random order along `axis`; for an integer, the numbers below it."""
        return _sampling.permutation(self._stream, x, axis, device)

    @as_of_call
    def permuted(
        self, x: ArrayLike, *, axis: int | None = None, out: Tensor | None = None
    ) -> Tensor:
        """`x` with each line along `axis` in an order of its own; with None, all its elements."""
        return _sampling.permuted(self._stream, x, axis, out)

    def shuffle(self, x: Shuffled, axis: int = 0) -> None:
        """Put a tensor, an array or a list in a random order along `axis`, in place."""
        _sampling.shuffle(self._stream, x, axis)

    @as_of_call
    def choice(
        self,
        a: int | ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """A sample of `a` along `axis`, or of the numbers below `a`, with probabilities `p`.

        The sample is always in random order, which `shuffle=False` allows but does not require.
        """
        return _sampling.choice(self._stream, a, size, replace, p, axis, device)


@as_of_call
def default_rng(seed: Any = None) -> Generator:
    """Make a `Generator` from a seed as NumPy takes them; with None, from fresh entropy."""
    return seed if isinstance(seed, Generator) else Generator(seed)
