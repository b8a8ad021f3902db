"""The NumPy equivalents of the engine's primitives, where NumPy has no one function that serves.

Each takes the operands as arrays, and then the parameters that the table of primitives gives it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Pair = tuple[int, int]
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_KEY_PARITY = 0x1BD11BDA


def _apply_to_each(function: Callable[[float], float], x: NDArray[Any]) -> NDArray[Any]:
    return np.fromiter(map(function, x.flat), np.float64, x.size).reshape(x.shape)


def _power(base: NDArray[Any], exponent: NDArray[Any]) -> Any:
    """NumPy refuses negative integer exponents, which a shader cannot, so both truncate."""
    if base.dtype.kind == "i":
        is_negative = exponent < 0
        base = np.where(is_negative & (base != 1) & (base != -1), 0, base)
        exponent = np.where(is_negative, 2 + (exponent & 1), exponent)
    return np.power(base, exponent)


def _reciprocal(x: NDArray[Any]) -> Any:
    """NumPy leaves that of an integer zero to the processor. Here it is zero, as 1 // 0 is."""
    return np.reciprocal(x) if x.dtype.kind in "fc" else x * (abs(x) == 1)


def _from_parts(real: NDArray[Any], imag: NDArray[Any]) -> NDArray[Any]:
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def threefry(counter: NDArray[np.uint64], key: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The twin of `threefry_u64` in random.glsl."""
    keys: list[Any] = [key.astype(np.uint32), (key >> 32).astype(np.uint32)]
    keys.append(keys[0] ^ keys[1] ^ _KEY_PARITY)
    low, high = counter.astype(np.uint32) + keys[0], (counter >> 32).astype(np.uint32) + keys[1]
    for block in range(1, 6):
        for rotation in _ROTATIONS[1 - block % 2]:
            low += high
            high = low ^ ((high << rotation) | (high >> (32 - rotation)))
        low += keys[block % 3]
        high += keys[(block + 1) % 3] + block
    result: NDArray[np.uint64] = (high.astype(np.uint64) << 32) | low
    return result


def _concat_pieces(*pieces_and_axis: Any) -> Any:
    return np.concatenate(pieces_and_axis[:-1], pieces_and_axis[-1])


def _sort_rows(x: NDArray[Any], descending: bool, gives_positions: bool) -> NDArray[Any]:
    keys = x if not descending else -x if x.dtype.kind in "fc" else ~x
    row_starts = np.arange(0, x.size, x.shape[-1]).reshape(*x.shape[:-1], 1)
    positions = np.argsort(keys, kind="stable") + row_starts
    return positions if gives_positions else x.ravel()[positions]


def _pack_flags(flags: NDArray[np.bool_]) -> Any:
    pairs = np.packbits(flags, bitorder="little")
    bits = np.append(pairs, np.zeros(pairs.size % 2, np.uint8)).view("<u2")
    return bits | np.bitwise_count(bits).astype(np.int32) << 16


def _compact(words: NDArray[np.int32], totals: NDArray[np.int32], total: int) -> Any:
    return np.flatnonzero(np.unpackbits(words.astype("<u2").view(np.uint8), bitorder="little"))


def _convolve2d(
    x: NDArray[Any],
    filter: NDArray[Any],
    groups: int,
    stride: _Pair,
    dilation: _Pair,
    before: _Pair,
    output: _Pair,
) -> NDArray[Any]:
    """One product for each tap of the filter."""
    spans = [(output[axis] - 1) * stride[axis] + 1 for axis in (0, 1)]
    reach = [spans[axis] + (filter.shape[axis] - 1) * dilation[axis] for axis in (0, 1)]
    margins = [(before[i], max(reach[i] - before[i] - x.shape[i + 1], 0)) for i in (0, 1)]
    padded = np.pad(x, [(0, 0), *margins, (0, 0)])
    inputs, outputs = filter.shape[2:]
    total = np.zeros((groups, len(x) * output[0] * output[1], outputs // groups), x.dtype)
    for row, column in np.ndindex(filter.shape[:2]):
        shifted = padded[:, row * dilation[0] :, column * dilation[1] :]
        pixels = shifted[:, : spans[0] : stride[0], : spans[1] : stride[1]]
        weights = filter[row, column].reshape(inputs, groups, -1)
        total += pixels.reshape(-1, groups, inputs).swapaxes(0, 1) @ weights.swapaxes(0, 1)
    return total.swapaxes(0, 1)


def _fourier(
    x: NDArray[Any], steps: Sequence[tuple[int, int, int, float]], inverse: bool, real: bool
) -> NDArray[Any]:
    for number, (axis, length, kept, scale) in enumerate(steps, 1):
        function: Any = np.fft.ifft if inverse else np.fft.fft
        if real and number == len(steps):
            function = np.fft.irfft if inverse else np.fft.hfft
        elif kept < length:
            function = np.fft.ihfft if inverse else np.fft.rfft
        x = function(x, length, axis, "forward" if inverse else "backward")
        x *= scale
    return x


def _tally(positions: NDArray[np.int32], *arguments: Any) -> NDArray[Any]:
    *given, ufunc, length = arguments
    # One more slot takes the positions that are out of range.
    slots = np.minimum(positions.ravel().view(np.uint32), length).astype(np.intp)
    if not given and ufunc == "add":
        return np.bincount(slots, minlength=length)[:length]
    values = given[0].ravel() if given else np.arange(1, slots.size + 1, dtype=np.int32)
    if values.dtype.kind == "f":
        values = values.astype(np.float64)
    totals = np.full(length + 1, -0.0, values.dtype)
    getattr(np, ufunc).at(totals, slots, values)
    return totals[:length]


def _check_index(is_stray: NDArray[np.bool_], message: str) -> NDArray[np.bool_]:
    if is_stray:
        raise IndexError(message)
    return is_stray


BY_NAME: dict[str, Callable[..., Any]] = {
    "erf": partial(_apply_to_each, math.erf),
    "erfc": partial(_apply_to_each, math.erfc),
    "power": _power,
    "reciprocal": _reciprocal,
    "scale": lambda x, n: np.ldexp(x, n.astype(np.int32)),
    "from_parts": _from_parts,
    "chain": lambda x, y: np.where(x == 0, x, x * y),
    "exponent": lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0),
    "running_maximum": np.maximum.accumulate,
    "running_minimum": np.minimum.accumulate,
    "threefry": threefry,
    "double_bits": lambda x: x.astype(np.float64).view(x.dtype),
    "bitcast": np.ndarray.view,
    "concat_pieces": _concat_pieces,
    "sort_rows": _sort_rows,
    "pack_flags": _pack_flags,
    "compact": _compact,
    "convolve2d": _convolve2d,
    "fourier": _fourier,
    "gather": partial(np.take, mode="clip"),
    "tally": _tally,
    "check_index": _check_index,
}
