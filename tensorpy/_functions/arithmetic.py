"""Elementwise functions that are composed from the engine's."""

import math
import numbers
from collections.abc import Callable
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type, where
from .arguments import device_of, integer_of, operands_of, stored_in, tensors_of, tensors_or_scalars
from .dtypes import astype, finfo, iinfo
from .results import ABSENT, check_cast, store

__all__ = [
    "allclose",
    "angle",
    "array_equal",
    "clip",
    "deg2rad",
    "isclose",
    "nan_to_num",
    "rad2deg",
    "rint",
    "round",
]

# The largest power of ten that a double holds.
_MAX_DECIMALS = 308


def _bounds_of(a_min: Any, a_max: Any, min: Any, max: Any) -> list[Any]:
    """The standard calls the bounds `min` and `max`, and needs neither."""
    pairs = [pair for pair in ((a_min, a_max), (min, max)) if any(x is not ABSENT for x in pair)]
    if _core.follows_numpy() and (a_min is ABSENT) != (a_max is ABSENT):
        missing = "a_min" if a_min is ABSENT else "a_max"
        raise TypeError(f"clip() missing 1 required positional argument: {missing!r}")
    given = [
        [x for x in names if x is not ABSENT and x is not None]
        for names in ((a_min, min), (a_max, max))
    ]
    if any(len(each) > 1 for each in given) or (len(pairs) > 1 and _core.follows_numpy()):
        raise ValueError("clip: a_min and a_max are other names for min and max; give one pair")
    return [each[0] if each else None for each in given]


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = ABSENT,
    a_max: ArrayLike | None = ABSENT,
    out: Any = None,
    *,
    min: ArrayLike | None = ABSENT,
    max: ArrayLike | None = ABSENT,
    where: ArrayLike = True,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: bool = True,
) -> Tensor:
    """Keep the elements between two bounds, either of which may be None."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    low, high = _bounds_of(a_min, a_max, min, max)
    x, *_ = tensors_of(a, *(value for value in (low, high, out) if isinstance(value, Tensor)))
    if x.dtype.kind in "iu":
        # As in NumPy, a bound beyond the dtype's range binds nothing.
        limits, weak = iinfo(x), int if _core.follows_numpy() else numbers.Integral
        low = None if isinstance(low, weak) and int(low) <= limits.min else low
        high = None if isinstance(high, weak) and int(high) >= limits.max else high
    steps = [
        step for step, bound in ((_core.maximum, low), (_core.minimum, high)) if bound is not None
    ]
    operands = tensors_or_scalars(x, *(bound for bound in (low, high) if bound is not None))
    common = result_type(*operands) if dtype is None else result_type(dtype)
    if dtype is not None or casting != "same_kind":
        for each in operands:
            is_weak = type(each) in (int, float, complex)
            check_cast(
                "clip", result_type(common, each) if is_weak else each.dtype, common, casting
            )
        operands = [asarray(each, common, device=x.device) for each in operands]
    result = _core.tensor(x, dtype=common)
    for step, bound in zip(steps, operands[1:], strict=True):
        result = step(result, bound)
    with x.device:
        return store("clip", result, out, where=where, casting=casting, broadcasts=True)  # type: ignore[no-any-return]


def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    """`real + imag * 1j`, but with infinities, NaN and signed zeros kept in their own part."""
    upward = where(_core.isinf(imag), complex(0, math.inf), abs(imag) * 1j)
    upward = where(_core.isnan(imag), complex(0, math.nan), upward)
    # Only a difference from -0 keeps the sign of either zero.
    negated = where(_core.signbit(imag), upward, _core.conj(upward))
    return _core.conj(astype(real, upward.dtype)) - negated


def _by_parts(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return function(x)
    return from_parts(function(_core.real(x)), function(_core.imag(x)))


def _round_integers(x: Tensor, unit: int) -> Tensor:
    """The nearest multiples of `unit`, halves to even. One that the dtype cannot hold wraps."""
    limits = iinfo(x)
    if unit <= limits.max:
        multiples, rest = divmod(x, unit)
        return (multiples + (rest + (multiples & 1) > unit // 2)) * unit
    wrapped = (unit - limits.min) % (1 << limits.bits) + limits.min
    return (astype(x > unit // 2, x.dtype) - (x < -unit // 2)) * wrapped


def round(a: ArrayLike, decimals: SupportsIndex = 0, out: Any = None) -> Tensor:
    """Round to this many decimal places, halves to even. Negative places lie left of the point."""
    places = integer_of("round", "decimals", decimals)
    x = asarray(a, device=device_of(a, out))
    unit = 10 ** min(abs(places), _MAX_DECIMALS)
    if x.dtype.kind == "b" and places:
        raise TypeError("round: bool has no decimal places")
    if x.dtype.kind == "b" and _core.follows_numpy():
        result = astype(x, _core.float16)
    elif places == 0:
        result = _core.round(x)
    elif x.dtype.kind in "iu":
        result = _core.tensor(x) if places > 0 else _round_integers(x, unit)
    elif places > 0:
        result = _by_parts(lambda part: _core.round(part * float(unit)) / float(unit), x)
    else:
        result = _by_parts(lambda part: _core.round(part / float(unit)) * float(unit), x)
    return store("round", result, out, broadcasts=True)  # type: ignore[no-any-return]


def rint(x: ArrayLike, /, out: Tensor | None = None) -> Tensor:
    """Round to whole numbers, halves to even. Unlike `round`, this gives floats for integers."""
    x = asarray(x)
    return stored_in("rint", _core.round(astype(x, result_type(x, 1.0), copy=False)), out)


def nan_to_num(
    x: ArrayLike,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """Replace NaN and the infinities, by default with zero and the dtype's extremes."""
    x = asarray(x)
    if x.dtype.kind not in "fc":
        return _core.tensor(x) if copy else x
    limits = finfo(x)

    def replace(part: Tensor) -> Tensor:
        result = where(part == math.inf, limits.max if posinf is None else posinf, part)
        result = where(part == -math.inf, limits.min if neginf is None else neginf, result)
        return where(_core.isnan(part), nan, result)

    result = _by_parts(replace, x)
    if copy:
        return result
    # Only what is replaced is stored, since another thread may have written elsewhere.
    _core.write_where(x, ~_core.isfinite(x), stored_in("nan_to_num", result, _core.tensor(x)))
    return x


def _scaled(op: str, x: Tensor, factor: float, out: Tensor | None) -> Tensor:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: not defined for {x.dtype}")
    result = result_type(x, 1.0)
    # In float16 the factor itself would be too coarse.
    product = astype(x, result_type(result, _core.float32)) * factor
    return stored_in(op, astype(product, result, copy=False), out)


def deg2rad(x: ArrayLike, /, out: Tensor | None = None) -> Tensor:
    """Convert degrees to radians."""
    return _scaled("deg2rad", asarray(x), math.pi / 180, out)


def rad2deg(x: ArrayLike, /, out: Tensor | None = None) -> Tensor:
    """Convert radians to degrees."""
    return _scaled("rad2deg", asarray(x), 180 / math.pi, out)


def angle(x: ArrayLike, /, deg: bool = False) -> Tensor:
    """The argument of each complex number, in radians or in degrees."""
    x = asarray(x)
    radians = _core.atan2(_core.imag(x), _core.real(x))
    return rad2deg(radians) if deg else radians


def distance(x: Tensor, y: Tensor) -> Tensor:
    """`abs(x - y)`. That of integers is unsigned, and so exact."""
    dtype = result_type(x, y)
    if dtype.kind in "fc":
        return abs(x - y)
    if dtype.kind == "b":
        return x != y
    return astype(_core.maximum(x, y) - _core.minimum(x, y), f"u{dtype.itemsize}")


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    a, b = operands_of(a, b)
    magnitude = abs(astype(b, result_type(a, b, 1.0)))
    close = (distance(a, b) <= magnitude * rtol + atol) & _core.isfinite(b) | (a == b)
    return close | (_core.isnan(a) & _core.isnan(b)) if equal_nan else close


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds for every element. This waits for the answer."""
    return bool(_core.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: ArrayLike, b: ArrayLike, /, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements are equal. This waits for the answer."""
    a, b = operands_of(a, b)
    if a.shape != b.shape:
        return False
    return bool(_core.all((a == b) | (_core.isnan(a) & _core.isnan(b)) if equal_nan else a == b))
