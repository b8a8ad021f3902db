"""The transforms, as steps along one axis after another, and their frequencies."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Device, Tensor, asarray
from .._functions.arguments import Integers, axes_of, axis_of, integer_of, integers_of
from .._functions.manipulation import roll
from .._functions.results import store

_Norm = Literal["backward", "ortho", "forward"] | None
_Lengths = Sequence[int] | None
_Axes = Sequence[int] | None
# Which end is real. The other then holds half of the last axis, since the rest mirrors it.
_RealEnd = Literal["input", "output"] | None


class _Step(NamedTuple):
    axis: int
    length: int
    kept: int
    scale: float


def _lengths_of(op: str, s: Any, axes: Any) -> tuple[int | None, ...]:
    has_none = isinstance(s, list | tuple) and any(n is None for n in s)
    if _core.follows_numpy() and (axes is None or has_none):
        advice = (
            "to pass an array containing `None` values to `s` is deprecated; use -1"
            if has_none
            else "`axes` should not be `None` if `s` is given, which NumPy has deprecated"
        )
        warnings.warn(f"{op}: {advice}", DeprecationWarning, stacklevel=4)
    if has_none:
        return tuple(n if n is None else integer_of(op, "a length", n) for n in s)
    return integers_of(op, "a length", s)


def _transform(
    op: str,
    x: ArrayLike,
    s: Any,
    axes: Any,
    norm: _Norm,
    out: Tensor | None,
    *,
    inverse: bool,
    real: _RealEnd = None,
) -> Tensor:
    x = asarray(x)
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f"{op}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if real == "input" and x.dtype.kind == "c":
        raise TypeError(f"{op}: takes real numbers, not {x.dtype}")
    wanted = None if s is None else _lengths_of(op, s, axes)
    if axes is None:
        axes = range(-(x.ndim if wanted is None else len(wanted)), 0)
    axes = [axis_of(op, axis, x.ndim) for axis in integers_of(op, "axes", axes)]
    if wanted is not None and len(wanted) != len(axes):
        raise ValueError(f"{op}: {len(wanted)} lengths were given for {len(axes)} axes")
    if not axes:
        if real:
            raise ValueError(f"{op}: needs at least one axis")
        return store(op, x.astype(_core.result_type(x, 1j)), out)  # type: ignore[no-any-return]

    lengths = [x.shape[axis] for axis in axes]
    if wanted is not None:
        pairs = zip(wanted, lengths, strict=True)
        lengths = [whole if n is None or n == -1 else n for n, whole in pairs]
    if real == "output" and (wanted is None or wanted[-1] is None):
        lengths[-1] = 2 * (lengths[-1] - 1)
    divides = inverse != (norm == "forward")
    steps = []
    for axis, length in zip(axes, lengths, strict=True):
        if not 0 < length < 2**31:
            raise ValueError(
                f"{op}: the length must be from 1 to {2**31 - 1}, not {length} "
                "(Invalid number of FFT data points)"
            )
        scale = 1 / math.sqrt(length) if norm == "ortho" else 1 / length if divides else 1.0
        steps.append(_Step(axis, length, length, scale))
    if real == "input":
        steps[-1] = steps[-1]._replace(kept=lengths[-1] // 2 + 1)
    # The halved axis is the one next to the real end.
    ordered = steps if real == "output" else steps[::-1]
    return store(op, _core.fourier(op, x, tuple(ordered), inverse, real == "output"), out)  # type: ignore[no-any-return]


def _one_length(op: str, n: int | None) -> _Lengths:
    if n is not None and integer_of(op, "n", n) < 1:
        raise ValueError(f"{op}: n must be at least 1, not {n}")
    return None if n is None else [n]


def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The transform along an axis."""
    return _transform("fft", a, _one_length("fft", n), [axis], norm, out, inverse=False)


def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `fft`."""
    return _transform("ifft", a, _one_length("ifft", n), [axis], norm, out, inverse=True)


def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The first `n // 2 + 1` frequencies of real numbers."""
    return _transform(
        "rfft", a, _one_length("rfft", n), [axis], norm, out, inverse=False, real="input"
    )


def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `rfft`: n real numbers, by default an even count."""
    lengths = _one_length("irfft", n)
    return _transform("irfft", a, lengths, [axis], norm, out, inverse=True, real="output")


def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The real transform of a Hermitian sequence of length n, given its first half."""
    lengths = _one_length("hfft", n)
    return _transform("hfft", a, lengths, [axis], norm, out, inverse=False, real="output")


def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `hfft`."""
    return _transform(
        "ihfft", a, _one_length("ihfft", n), [axis], norm, out, inverse=True, real="input"
    )


def fftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = None,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The transform over some axes, by default all."""
    return _transform("fftn", a, s, axes, norm, out, inverse=False)


def ifftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = None,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `fftn`."""
    return _transform("ifftn", a, s, axes, norm, out, inverse=True)


def rfftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = None,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """`fftn` of real numbers, with the last of the axes halved as by `rfft`."""
    return _transform("rfftn", a, s, axes, norm, out, inverse=False, real="input")


def irfftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = None,
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `rfftn`."""
    return _transform("irfftn", a, s, axes, norm, out, inverse=True, real="output")


def fft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = (-2, -1),
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The transform over two axes, by default the last."""
    return _transform("fft2", a, s, axes, norm, out, inverse=False)


def ifft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = (-2, -1),
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `fft2`."""
    return _transform("ifft2", a, s, axes, norm, out, inverse=True)


def rfft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = (-2, -1),
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """`fft2` of real numbers, with the last of the axes halved as by `rfft`."""
    return _transform("rfft2", a, s, axes, norm, out, inverse=False, real="input")


def irfft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _Axes = (-2, -1),
    norm: _Norm = None,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `rfft2`."""
    return _transform("irfft2", a, s, axes, norm, out, inverse=True, real="output")


def _frequencies(
    op: str, n: int, d: float, dtype: DTypeLike | None, device: Device | None, *, half: bool
) -> Tensor:
    if _core.follows_numpy() and isinstance(n, float):
        raise ValueError(f"{op}: n should be an integer, not {n}")
    n = integer_of(op, "n", n)
    if n < 1 or d == 0:
        raise ValueError(f"{op}: needs a positive n and a spacing other than 0, not {n} and {d}")
    result = _core.result_type(1.0 if dtype is None else dtype)
    if result.kind != "f":
        raise TypeError(f"{op}: the dtype must be a real floating-point one, not {result}")
    cycles = _core.counter(n // 2 + 1 if half else n, device)
    if not half:
        cycles = _core.where(cycles < (n + 1) // 2, cycles, cycles - n)
    working = np.promote_types(result, _core.float32)
    return asarray(asarray(cycles, working) / (n * float(d)), result)


def fftfreq(
    n: int, d: float = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """The frequencies that `fft` gives for n samples that are d apart."""
    return _frequencies("fftfreq", n, d, dtype, device, half=False)


def rfftfreq(
    n: int, d: float = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """The frequencies that `rfft` gives for n samples that are d apart."""
    return _frequencies("rfftfreq", n, d, dtype, device, half=True)


def _shift(op: str, x: Tensor, axes: Integers | None, direction: int) -> Tensor:
    chosen = axes_of(op, axes, x.ndim)
    if not chosen:
        return x.copy()
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: ArrayLike, axes: Integers | None = None) -> Tensor:
    """Move the zero frequency to the middle of the axes, by default all."""
    return _shift("fftshift", asarray(x), axes, 1)


def ifftshift(x: ArrayLike, axes: Integers | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shift("ifftshift", asarray(x), axes, -1)
