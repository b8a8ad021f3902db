"""The generator: its state, and the distributions that it makes of random words."""

# Importing numpy.random for the annotations would slow `import tensorpy`.
from __future__ import annotations

import math
import operator
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Device, Tensor, asarray, result_type
from .._functions.arguments import MAX_ELEMENTS, device_of, joined
from .._functions.indexing import take
from .._functions.scans import cumulative_sum
from .._functions.searching import searchsorted
from .._functions.sets import unique_all
from .._functions.sorting import argsort, sort
from . import _bits, _bounds
from ._bits import WORD, above_zero, below_one

_Size: TypeAlias = int | Sequence[int] | None
_Shape: TypeAlias = tuple[int, ...]

_PICKLE_VERSION = 1
# Probabilities become integers in these units, whose running sum is exact on every device.
_CERTAIN = 2**62
# A sample under this share of its population is found without ordering the population.
_SPARSE_SHARE = 1 / 16


def _shape(op: str, size: _Size, *parameters: Any) -> _Shape:
    """`size`, or else the shape to which the parameters broadcast."""
    shapes = [getattr(parameter, "shape", ()) for parameter in parameters]
    if size is not None:
        try:
            sizes: Any = size if np.iterable(size) else [size]
            shapes.insert(0, tuple(map(operator.index, sizes)))
        except TypeError:
            raise TypeError(f"{op}: size must be integers, not {size!r}") from None
        if min(shapes[0], default=0) < 0 or math.prod(shapes[0]) > MAX_ELEMENTS:
            raise ValueError(f"{op}: size {shapes[0]} is negative, or over 2**31 - 1 elements")
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"{op}: the shapes {shapes} do not broadcast") from None
    if size is not None and shape != shapes[0]:
        raise ValueError(f"{op}: parameters of shape {shape} do not fit size {shapes[0]}")
    return shape


def _float_dtype(op: str, dtype: DTypeLike | None) -> np.dtype[Any]:
    result = result_type(1.0) if dtype is None else result_type(dtype)
    if result.kind != "f":
        raise TypeError(f"{op}: dtype must be a real float, not {result}")
    return result


def _working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Float16 is computed in float32 and rounded once."""
    return result_type(dtype, _core.float32)


def _parameter(op: str, value: Any, dtype: np.dtype[Any]) -> Any:
    """A value from the host stays there, so that checking it waits for nothing."""
    array = value if isinstance(value, Tensor) else _core.host_array(op, value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{op}: parameters must be real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        return array.astype(_working(dtype))


def _scale(op: str, value: ArrayLike, dtype: np.dtype[Any]) -> Any:
    scale = _parameter(op, value, dtype)
    if (scale < 0).any():
        raise ValueError(f"{op}: scale must not be negative")
    return scale


def _scaled(values: Tensor, scale: ArrayLike, offset: ArrayLike, dtype: np.dtype[Any]) -> Tensor:
    return (values * scale + offset).astype(dtype, copy=False)


def _weights(p: Any, population: int) -> Any:
    """Checks probabilities, and gives them in units of 1 / _CERTAIN."""
    p = p if isinstance(p, Tensor) else _core.host_array("choice", p)
    if p.shape != (population,):
        raise ValueError(f"choice: p must have shape ({population},), not {p.shape}")
    dtype = p.dtype if p.dtype.kind == "f" else _core.float32
    p = _parameter("choice", p, dtype)
    if not (p >= 0).all():
        raise ValueError("choice: p must not be negative or NaN")
    if not abs((total := float(p.sum())) - 1) <= math.sqrt(np.finfo(dtype).eps):
        raise ValueError(f"choice: p must sum to 1, not {total}")
    return (p * float(_CERTAIN)).astype(_core.uint64)


def _into(op: str, out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    if (out.shape, out.dtype) != (result.shape, result.dtype):
        raise ValueError(f"{op}: out is {out.dtype} {out.shape}, not {result.dtype} {result.shape}")
    out[...] = result
    return out


def _like(out: Tensor | None, size: _Size, dtype: Any, device: Device | None) -> tuple[Any, ...]:
    """`out` supplies whichever of the others are not given."""
    if out is None:
        return size, dtype, device
    return out.shape if size is None else size, dtype or out.dtype, device or out.device


class Generator:
    """A stream of random numbers, which is the same on every device. See `default_rng`.

    Threads may share one: each call reserves its own part of the stream.
    """

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, np.random.Generator | np.random.BitGenerator):
            seed = np.random.default_rng(seed).integers(WORD, size=2, dtype=np.uint64)
        try:
            is_sequence = isinstance(seed, np.random.SeedSequence)
            self._seed = seed if is_sequence else np.random.SeedSequence(seed)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"default_rng: a seed is one or more non-negative integers, not {seed!r}"
            ) from None
        self._key, self._position = map(int, self._seed.generate_state(2, np.uint64))
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return "Generator(Threefry-2x32-20)"

    def __getstate__(self) -> tuple[int, dict[str, Any], int, int]:
        with self._lock:
            return _PICKLE_VERSION, dict(self._seed.state), self._key, self._position

    def __setstate__(self, state: tuple[int, dict[str, Any], int, int]) -> None:
        if state[0] != _PICKLE_VERSION:
            raise ValueError(f"Generator: pickle version {state[0]} needs a later tensorpy")
        _, seed, self._key, self._position = state
        self._seed, self._lock = np.random.SeedSequence(**seed), threading.Lock()

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators, independent of this one and of each other."""
        with self._lock:
            return [Generator(seed) for seed in self._seed.spawn(n_children)]

    def _draws(self, shape: _Shape, device: Device | None, draws: int) -> list[Tensor]:
        count = math.prod(shape)
        with self._lock:
            first = self._position
            self._position = (first + draws * count) % WORD
        starts = (first + draw * count for draw in range(draws))
        return [_bits.words(self._key, at, count, device).reshape(shape) for at in starts]

    def _words(self, shape: _Shape, device: Device | None) -> Tensor:
        return self._draws(shape, device, 1)[0]

    def _normal(self, shape: _Shape, dtype: np.dtype[Any], device: Device | None) -> Tensor:
        """Box and Muller's method, which unlike NumPy's never rejects a draw."""
        if dtype == _core.float64:
            radial, angular = self._draws(shape, device, 2)
        else:
            # A float32 angle takes 24 bits, and the radius the other 40.
            angular = self._words(shape, device)
            radial = (angular << 24) | 2**23
        radius = _core.sqrt(-2 * _core.log(above_zero(radial, dtype)))
        return radius * _core.cos(math.tau * below_one(angular, dtype))

    def _exponential(self, shape: _Shape, dtype: np.dtype[Any], device: Device | None) -> Tensor:
        return abs(_core.log(above_zero(self._words(shape, device), dtype)))

    def _order(self, length: int, device: Device | None) -> Tensor:
        return argsort(self._words(_shape("permutation", length), device))

    def random(
        self,
        size: _Size = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Floats in [0, 1)."""
        size, dtype, device = _like(out, size, dtype, device)
        dtype = _float_dtype("random", dtype)
        return _into("random", out, below_one(self._words(_shape("random", size), device), dtype))

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats from `low` to `high`. As in NumPy, rounding may give `high` itself."""
        dtype, device = _float_dtype("uniform", dtype), device or device_of(low, high)
        low, high = joined(low, device), joined(high, device)
        start, stop = _parameter("uniform", low, dtype), _parameter("uniform", high, dtype)
        shape = _shape("uniform", size, start, stop)
        with np.errstate(all="ignore"):
            width = stop - start
        if not ((width >= 0) & (width < math.inf)).all():
            raise ValueError(f"uniform: high - low must be finite in {dtype} and not negative")
        fraction = below_one(self._words(shape, device), dtype).astype(_working(dtype), copy=False)
        return _scaled(fraction, width, start, dtype)

    def standard_normal(
        self,
        size: _Size = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Normal floats with mean 0 and standard deviation 1."""
        op = "standard_normal"
        size, dtype, device = _like(out, size, dtype, device)
        dtype = _float_dtype(op, dtype)
        values = self._normal(_shape(op, size), _working(dtype), device)
        return _into(op, out, values.astype(dtype, copy=False))

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Normal floats with mean `loc` and standard deviation `scale`."""
        dtype, device = _float_dtype("normal", dtype), device or device_of(loc, scale)
        loc, scale = joined(loc, device), joined(scale, device)
        loc, scale = _parameter("normal", loc, dtype), _scale("normal", scale, dtype)
        values = self._normal(_shape("normal", size, loc, scale), _working(dtype), device)
        return _scaled(values, scale, loc, dtype)

    def exponential(
        self,
        scale: ArrayLike = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Exponential floats with mean `scale`."""
        dtype, device = _float_dtype("exponential", dtype), device or device_of(scale)
        scale = _scale("exponential", joined(scale, device), dtype)
        values = self._exponential(_shape("exponential", size, scale), _working(dtype), device)
        return _core.multiply(values, scale).astype(dtype, copy=False)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: _Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Integers from `low` up to `high`, which `endpoint` includes; or from 0 up to `low`."""
        dtype, device = result_type(dtype), device or device_of(low, high)
        if dtype.kind not in "biu":
            raise TypeError(f"integers: dtype must be an integer or bool, not {dtype}")
        bounds = (0, low) if high is None else (low, high)
        start, stop = (_bounds.whole_numbers(bound, device) for bound in bounds)
        shape = _shape("integers", size, start, stop)
        offset, span, is_small = _bounds.ranges(start, stop, dtype, bool(endpoint), 0 in shape)
        if is_small:
            values = _bits.below_small(self._words(shape, device), span)
        else:
            upper, lower = self._draws(shape, device, 2)
            values = _bits.below_large(upper, lower, span)
        return _core.add(values, offset).astype(dtype, copy=False)

    def permutation(
        self, x: int | ArrayLike, axis: int = 0, *, device: Device | None = None
    ) -> Tensor:
        """`x` in a random order along `axis`; for an integer, the numbers below it."""
        if isinstance(x, int | np.integer):
            return self._order(int(x), device)
        x = asarray(x, device=device)
        axis = normalize_axis_index(axis, x.ndim, "permutation")
        return take(x, self._order(x.shape[axis], x.device), axis=axis)

    def shuffle(self, x: Tensor, axis: int = 0) -> None:
        """Put a tensor in a random order along `axis`, in place."""
        if not isinstance(x, Tensor):
            raise TypeError(f"shuffle: needs a tensor, not {type(x).__name__}; use permutation")
        x[...] = self.permutation(x, normalize_axis_index(axis, x.ndim, "shuffle"))

    def choice(
        self,
        a: int | ArrayLike,
        size: _Size = None,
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
        device = device or device_of(a, p)
        items = asarray(a, device=device)
        if items.ndim:
            population = items.shape[normalize_axis_index(axis, items.ndim, "choice")]
        elif items.dtype.kind in "iu":
            population = int(items)
        else:
            raise ValueError(f"choice: a must be an integer or have an axis, but is {a!r}")
        shape = _shape("choice", size)
        count = math.prod(shape)
        if population <= 0 and count:
            raise ValueError("choice: there is nothing to choose from")
        weights = None if p is None else _weights(joined(p, items.device), population)
        if replace or count == 0:
            chosen = self._with_replacement(population, shape, weights, items.device)
        else:
            chosen = self._without_replacement(population, count, weights, items.device)
        chosen = chosen.reshape(shape)
        return take(items, chosen, axis=axis) if items.ndim else chosen

    def _with_replacement(
        self, population: int, shape: _Shape, weights: Any, device: Device
    ) -> Tensor:
        if weights is None:
            return self.integers(population, size=shape, device=device)
        ends = cumulative_sum(asarray(weights, device=device))
        darts = _bits.multiply_high(self._words(shape, device), ends[-1])
        return searchsorted(ends, darts, side="right")

    def _without_replacement(
        self, population: int, count: int, weights: Any, device: Device
    ) -> Tensor:
        available = population if weights is None else int((weights > 0).sum())
        if count > available:
            raise ValueError(f"choice: cannot take {count} of {available} without replacement")
        if weights is not None:
            # A race: each item arrives after an exponential time, at the rate of its weight.
            rates = asarray(weights, device=device).astype(_core.float32)
            return argsort(self._exponential((population,), _core.float32, device) / rates)[:count]
        if count > population * _SPARSE_SHARE:
            return self._order(population, device)[:count]
        while True:
            candidates = self.integers(population, size=2 * count, device=device)
            first_seen = sort(unique_all(candidates).indices)
            if first_seen.size >= count:
                return take(candidates, first_seen[:count])


def default_rng(seed: Any = None) -> Generator:
    """Make a `Generator` from a seed as NumPy takes them; with None, from fresh entropy."""
    return seed if isinstance(seed, Generator) else Generator(seed)
