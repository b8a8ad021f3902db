"""Float64 arithmetic on every device, for the few steps that float32 would spoil.

A device that has no doubles computes them in 64-bit integers, at several kernels for each step.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, int32, int64, maximum, minimum, uint64, where
from .._flags import flags

KEY_OF_NAN = 2**63 - 1
KEY_OF_INFINITY = 2047 << 52
_PRECISION = 53
# Below that of any other number, so that a sum never shifts the other term to meet a zero.
_EXPONENT_OF_ZERO = -(2**20)
_EXPONENT_OF_NAN = 2**20


def as_doubles(x: Tensor) -> Any:
    """A float64 tensor of these real numbers, or else an `_Emulated` that stands for one."""
    return x.astype(_core.float64) if _core.has_doubles(x.device) else _emulated(x)


def ordered_keys(values: ArrayLike) -> Tensor:
    """Int64 keys that order as the float64 values of these real numbers do. It needs no doubles.

    Both zeros have the key 0, and every NaN has `KEY_OF_NAN`, which is the largest.
    """
    with flags(default_float="float64"):
        x = asarray(values)
    if x.dtype.kind == "c":
        raise TypeError(f"{x.dtype} numbers have no order as float64")
    if x.dtype.kind != "f":
        bits = _core.double_bits(asarray(x, uint64 if x.dtype == uint64 else int64)).astype(int64)
        return where(bits < 0, -(bits & KEY_OF_NAN), bits)
    if x.dtype == _core.float64:
        bits = _core.bitcast(x, int64)
        magnitude = bits & KEY_OF_NAN
        is_nan = magnitude > KEY_OF_INFINITY
    else:
        bits = _core.bitcast(asarray(x, _core.float32), int32)
        narrow = bits & (2**31 - 1)
        is_nan, wide = narrow > 255 << 23, narrow.astype(int64)
        subnormal = maximum(_core.double_bits(wide) - (149 << 52), 0)
        magnitude = where(narrow < 1 << 23, subnormal, (wide << 29) + ((1023 - 127) << 52))
        magnitude = where(narrow == 255 << 23, KEY_OF_INFINITY, magnitude)
    return where(is_nan, KEY_OF_NAN, where(bits < 0, -magnitude, magnitude))


def _compute(*steps: Tensor) -> None:
    """Ends fusion, so that a few small shaders serve every formula.

    Fused, the steps make shaders that llvmpipe takes minutes to compile.
    """
    _core.start(*steps)


def _emulated(x: Tensor) -> "_Emulated":
    if x.dtype.kind != "f":
        magnitude = abs(x.astype(int64)) if x.dtype.kind == "i" else x
        return _rounded(x < 0, magnitude.astype(uint64), 0)
    info, bits = np.finfo(x.dtype), _core.bitcast(x, np.dtype(f"i{x.itemsize}")).astype(int64)
    biased = (bits >> info.nmant).astype(int32) & (2**info.nexp - 1)
    fraction = bits.astype(uint64) & (2**info.nmant - 1)
    magnitude = where(biased > 0, fraction | 2**info.nmant, fraction)
    exponent = maximum(biased, 1) + (info.minexp - 1 - info.nmant)
    is_nan = (biased == 2**info.nexp - 1) & (fraction != 0)
    return _rounded(bits < 0, magnitude, where(is_nan, _EXPONENT_OF_NAN, exponent))


def _rounded(is_negative: Tensor, magnitude: Tensor, exponent: ArrayLike) -> "_Emulated":
    """The double nearest to `magnitude * 2**exponent`, halves to even.

    A caller that has dropped bits sets the lowest, so that more than a half still rounds up.
    """
    _compute(is_negative, magnitude)
    powers = asarray(1 << np.arange(64, dtype=np.uint64), device=magnitude.device)
    length = _core.search("float64", powers, magnitude, True)
    aligned = magnitude << (64 - length).astype(uint64)
    kept, dropped = aligned >> 11, aligned & 2047
    mantissa = (kept + (dropped + (kept & 1) > 1024)).astype(int64)
    result = _Emulated(
        where(is_negative, -mantissa, mantissa),
        where(length > 0, length + exponent - _PRECISION, _EXPONENT_OF_ZERO),
    )
    _compute(result.mantissa, result.exponent)
    return result


def _rounded_signed(value: Tensor, exponent: Tensor) -> "_Emulated":
    _compute(value)
    return _rounded(value < 0, abs(value).astype(uint64), exponent)


@dataclass(frozen=True, eq=False)
class _Emulated:
    """`mantissa * 2**exponent`, with a few of a tensor's operators, which round as float64 does.

    The exponent has no bounds. Infinities and NaN count as numbers past their dtype's largest.
    """

    mantissa: Tensor  # int64: zero, or of magnitude 2**52 to 2**53
    exponent: Tensor  # int32

    def _operand(self, other: Any) -> "_Emulated":
        if isinstance(other, _Emulated):
            return other
        if isinstance(other, Tensor):
            return _emulated(other)
        fraction, exponent = np.frexp(float(other))
        device = self.mantissa.device
        return _Emulated(
            _core.full((), int(fraction * 2**_PRECISION), int64, device=device),
            _core.full(
                (), exponent - _PRECISION if other else _EXPONENT_OF_ZERO, int32, device=device
            ),
        )

    def _aligned(self, exponent: Tensor) -> Tensor:
        wide, shift = self.mantissa << 8, minimum(exponent - self.exponent, 63).astype(int64)
        shifted = wide >> shift
        return shifted | (shifted << shift != wide)

    def _difference(self, other: Any) -> tuple[Tensor, Tensor]:
        other = self._operand(other)
        exponent = maximum(self.exponent, other.exponent)
        return self._aligned(exponent) - other._aligned(exponent), exponent - 8

    def __sub__(self, other: Any) -> "_Emulated":
        return _rounded_signed(*self._difference(other))

    def __add__(self, other: Any) -> "_Emulated":
        other = self._operand(other)
        return self - _Emulated(-other.mantissa, other.exponent)

    def __mul__(self, other: Any) -> "_Emulated":
        other = self._operand(other)
        a, b = self.mantissa, other.mantissa
        a_high, a_low, b_high, b_low = a >> 26, a & (2**26 - 1), b >> 26, b & (2**26 - 1)
        middle = a_high * b_low + a_low * b_high + ((a_low * b_low) >> 26)
        # The product without its lowest 44 bits.
        upper = ((a_high * b_high) << 8) + (middle >> 18)
        return _rounded_signed(upper | ((a * b) << 20 != 0), self.exponent + other.exponent + 44)

    def __truediv__(self, other: Any) -> "_Emulated":
        other = self._operand(other)
        rest, divisor = (abs(x.mantissa).astype(uint64) for x in (self, other))
        quotient = _core.zeros((), uint64, device=rest.device)
        # Long division, by as many bits at a time as a word has beside the divisor.
        for _ in range(6):
            _compute(quotient, rest)
            digit = (rest << 10) // divisor
            _compute(digit)
            quotient, rest = (quotient << 10) + digit, (rest << 10) - digit * divisor
        is_negative = (self.mantissa < 0) != (other.mantissa < 0)
        return _rounded(is_negative, quotient | (rest != 0), self.exponent - other.exponent - 60)

    def __abs__(self) -> "_Emulated":
        return _Emulated(abs(self.mantissa), self.exponent)

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        return self._difference(other)[0] == 0

    def __le__(self, other: Any) -> Tensor:
        return self._difference(other)[0] <= 0

    def __ge__(self, other: Any) -> Tensor:
        return self._difference(other)[0] >= 0

    def __getitem__(self, key: Any) -> "_Emulated":
        return _Emulated(self.mantissa[key], self.exponent[key])

    def astype(self, dtype: DTypeLike) -> Tensor:
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return self.mantissa != 0
        if dtype.kind != "f":
            down, up = (maximum(shift, 0) for shift in (-self.exponent, self.exponent))
            return (_core.sign(self.mantissa) * (abs(self.mantissa) >> down << up)).astype(dtype)
        working = np.promote_types(dtype, _core.float32)
        info = np.finfo(working)
        # Looked up, because a driver's exp2 need not be exact. The ends are zero and infinity.
        powers = np.r_[0, np.ldexp(1.0, np.arange(info.minexp, info.maxexp)), np.inf]
        place = self.exponent + (_PRECISION - info.minexp)
        scale = _core.gather(
            asarray(powers.astype(working), device=place.device),
            minimum(maximum(place, 0), powers.size - 1),
        )
        values = self.mantissa.astype(working) * 2.0 ** (1 - _PRECISION) * scale
        return where(self.exponent == _EXPONENT_OF_NAN, np.nan, values).astype(dtype)
