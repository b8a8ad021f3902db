"""Convolution of vectors. The products are summed directly, so each result has its own accuracy."""

from typing import Any, Literal, SupportsIndex

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import check_size, integer_of
from .._functions.factors import factors_of, summed_in

__all__ = ["convolve", "correlate"]

_Mode = Literal["valid", "same", "full"] | SupportsIndex
# In the order of NumPy's numbers for them.
_MODES = ("valid", "same", "full")
# The products of one sum. A device stores none, and at most a 32nd as many partial sums.
_MAX_PRODUCTS = 1 << 28
# NumPy stores them all.
_MAX_PRODUCTS_ON_HOST = 1 << 22
# Up to this many taps, it is quicker to add shifted signals than to sum each window.
_MAX_SHIFTED_TAPS = 16


def _mode_of(op: str, mode: Any) -> str:
    names: dict[Any, str] = {name: name for name in _MODES} | dict(enumerate(_MODES))
    key = mode if isinstance(mode, str) else integer_of(op, "mode, if it is no string,", mode)
    if key not in names:
        raise ValueError(f"{op}: mode must be 'valid', 'same' or 'full', not {mode!r}")
    return names[key]


def _vectors_of(op: str, a: ArrayLike, v: ArrayLike) -> list[Tensor]:
    vectors = factors_of(op, a, v)
    for name, x in zip("av", vectors, strict=True):
        if x.size == 0:
            raise ValueError(f"{op}: {name} cannot be empty")
        if x.ndim > 1 or (x.ndim == 0 and op == "correlate"):
            raise ValueError(f"{op}: {name} must have one axis, not shape {x.shape}")
    return [_core.reshape(x, -1) for x in vectors]


def _windows(x: Tensor, shape: tuple[int, int], steps: tuple[int, int] = (1, 1)) -> Tensor:
    """The matrix whose element (i, j) is `x[i * steps[0] + j * steps[1]]`."""
    offset, (stride,) = _core.layout(x)
    return _core.strided(x, shape, [step * stride for step in steps], offset)


def _sum_windows(signal: Tensor, taps: Tensor, inside: range) -> Tensor:
    """Each window of the signal times the taps. Places beyond `inside` are padding."""
    shape = signal.size - taps.size + 1, taps.size
    axis = 1
    if taps.size <= _MAX_SHIFTED_TAPS:
        shape, taps, axis = shape[::-1], taps[:, None], 0
    products = _windows(signal, shape) * taps
    if signal.dtype.kind in "fc" and (inside.start > 0 or inside.stop < signal.size):
        # A zero of the padding times an infinite tap is NaN.
        places = _windows(_core.counter(signal.size, signal.device), shape)
        products = _core.where((places >= inside.start) & (places < inside.stop), products, 0)
    return _core.sum(products, axis, signal.dtype)


def _convolved(op: str, a: Tensor, v: Tensor, mode: str, *, leans_right: bool = False) -> Tensor:
    result = _core.result_type(a, v)
    signal, kernel = (asarray(x, summed_in(result)) for x in sorted((a, v), key=len, reverse=True))
    taps, reach = kernel[::-1], kernel.size - 1
    margin = {"valid": 0, "same": reach, "full": 2 * reach}[mode]
    before = (margin + (not leans_right)) // 2
    inside = range(before, before + signal.size)
    check_size(op, signal.size + margin)
    if margin:
        zeros = _core.zeros(reach, signal.dtype, device=signal.device)
        signal = _core.concat([zeros[:before], signal, zeros[: margin - before]])

    is_stored = signal.device.backend == "cpu" or not _core.can_apply("reduce", signal)
    fitting = min(_MAX_PRODUCTS, signal.device.max_bytes // signal.itemsize)
    step = max((_MAX_PRODUCTS_ON_HOST if is_stored else fitting) // taps.size, 1)
    count = signal.size - reach
    parts = []
    for start in range(0, count, step):
        stop = min(start + step, count)
        # The other taps meet only padding.
        first, end = max(inside.start - stop + 1, 0), min(inside.stop - start, taps.size)
        origin = start + first
        part = signal[origin : stop + end - 1]
        shifted = range(inside.start - origin, inside.stop - origin)
        parts.append(_sum_windows(part, taps[first:end], shifted))
    return asarray(parts[0] if len(parts) == 1 else _core.concat(parts), result)


def convolve(a: ArrayLike, v: ArrayLike, mode: _Mode = "full") -> Tensor:
    """The sums of `a[j] * v[i - j]`.

    "full" has every i at which the two overlap, "same" as many as the longer has elements, and
    "valid" those at which the shorter lies within the longer.
    """
    a, v = _vectors_of("convolve", a, v)
    return _convolved("convolve", a, v, _mode_of("convolve", mode))


def correlate(a: ArrayLike, v: ArrayLike, mode: _Mode = "valid") -> Tensor:
    """The sums of `a[j + i] * conj(v[j])`. The modes are those of `convolve`."""
    a, v = _vectors_of("correlate", a, v)
    mirrored = (_core.conj(v) if v.dtype.kind == "c" else v)[::-1]
    name = _mode_of("correlate", mode)
    return _convolved("correlate", a, mirrored, name, leans_right=a.size < v.size)
