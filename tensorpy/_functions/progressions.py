"""Evenly spaced values as NumPy's float64 arithmetic gives them, on devices that have no doubles.

They are computed in 64-bit fixed point, which has more digits than a double, and rounded once.
"""

import math
from fractions import Fraction

from .. import _core
from .._core import Tensor
from .dtypes import astype

# Values take 61 bits, so that the difference of two fits int64.
_VALUE_BITS = 61
# 2 ** 126 is the largest power of two whose reciprocal is a normal float32.
_MAX_EXPONENT = 126


def float32_progression(indices: Tensor, start: float, step: float, last: int) -> Tensor:
    """`start + indices * step`, for int32 indices from 0 to `last`."""
    if step == 0 or not math.isfinite(start + last * step):
        return astype(indices, _core.float32) * step + start
    if indices.size * _core.int64.itemsize > indices.device.max_bytes:
        # The fixed point is never stored, but must still fit a tensor.
        halves = indices[: indices.size // 2], indices[indices.size // 2 :]
        return _core.concat([float32_progression(half, start, step, last) for half in halves])
    # Counted from the value nearest zero, the step's rounding error is small beside every value.
    origin = round(min(max(-start / step, 0), last))
    reach = max(abs(start), abs(step), abs(start + last * step))
    bits = _VALUE_BITS - math.frexp(reach)[1]
    nearest = origin * step + start
    base, stride = (round(math.ldexp(value, bits)) for value in (nearest, step))
    fixed = astype(indices - origin, _core.int64) * stride + base
    # The scale may be beyond float32 where the values are not, so it is applied in halves.
    half = min(max(-bits // 2, -_MAX_EXPONENT), _MAX_EXPONENT)
    rest = min(max(-bits - half, -_MAX_EXPONENT), _MAX_EXPONENT)
    values = astype(fixed, _core.float32) * 2.0**half * 2.0**rest
    # That value alone may be too small for the fixed point.
    return _core.where(indices == origin, nearest, values)


def floored_progression(indices: Tensor, start: Fraction, step: Fraction) -> Tensor:
    """`floor(start + indices * step)` in int64, which wraps."""
    steps = astype(indices, _core.int64)
    whole_start, whole_step = (
        (math.floor(value) + 2**63) % (1 << 64) - 2**63 for value in (start, step)
    )
    # Rounded up, so that a value which is whole does not fall just below itself.
    bits = 62 - indices.size.bit_length()
    base, stride = (math.ceil(value % 1 * (1 << bits)) for value in (start, step))
    return steps * whole_step + whole_start + ((steps * stride + base) >> bits)
