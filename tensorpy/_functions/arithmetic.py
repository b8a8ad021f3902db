"""Elementwise functions that are composed from the engine's."""

import math
import numbers
from collections.abc import Callable
from typing import Any, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type, where
from .._flags import flags
from .arguments import (
    device_of,
    integer_of,
    operands_of,
    tensors_of,
    tensors_or_scalars,
    with_unsigned_lists,
)
from .doubles import KEY_OF_INFINITY, as_doubles, ordered_keys
from .dtypes import astype, finfo, iinfo
from .hosting import read
from .results import ABSENT, check_cast, store

__all__ = [
    "allclose",
    "angle",
    "array_equal",
    "array_equiv",
    "clip",
    "isclose",
    "nan_to_num",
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
    # The usual call. The checks below would cost several times as much as its two ops.
    if (
        type(a) is Tensor
        and a.dtype.kind == "f"
        and {type(a_min), type(a_max)} <= {int, float}
        and min is max is ABSENT
        and out is dtype is None
        and where is True
        and casting == "same_kind"
    ):
        return _core.minimum(_core.maximum(a, cast("float", a_min)), cast("float", a_max))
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
        return store("clip", result, out, where=where, casting=casting, broadcasts=True)


def _by_parts(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return function(x)
    return _core.from_parts(function(_core.real(x)), function(_core.imag(x)))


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
    return store("round", result, out, broadcasts=True)


def floats_of(op: str, *values: ArrayLike, kinds: str = "f") -> list[Tensor]:
    """The values in the one dtype in which an op such as `hypot` would take them."""
    operands = tensors_or_scalars(*values)
    dtype = result_type(*operands)
    if dtype.kind in "biu" and _core.follows_numpy():
        # NumPy takes the narrowest float that holds the integers.
        dtype = result_type(_core.float16, *(getattr(x, "dtype", dtype) for x in operands))
    elif dtype.kind in "biu":
        dtype = result_type(1.0)
    if dtype.kind not in kinds:
        raise TypeError(f"{op}: not defined for {dtype}")
    return [asarray(x, dtype, device=device_of(*operands)) for x in operands]


def rint(x: ArrayLike, /) -> Tensor:
    """Round to whole numbers, halves to even. Unlike `round`, this gives floats for integers."""
    return _core.round(*floats_of("rint", x, kinds="fc"))


def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Tensor:
    """Replace NaN and the infinities, by default with zero and the dtype's extremes."""
    if isinstance(x, np.ndarray) and not copy and _core.follows_numpy():
        return read(np.nan_to_num, (x, copy, nan, posinf, neginf), {})  # type: ignore[no-any-return]
    x = asarray(x)
    if x.dtype.kind not in "fc":
        return _core.tensor(x) if copy else x
    limits = finfo(x)

    def replace(part: Tensor) -> Tensor:
        result = part
        for mask, value in [
            (part == math.inf, limits.max if posinf is None else posinf),
            (part == -math.inf, limits.min if neginf is None else neginf),
            (_core.isnan(part), nan),
        ]:
            if np.iscomplexobj(value):
                raise TypeError("nan_to_num: a real number must replace each part")
            given = asarray(value, part.dtype, device=part.device)
            result = where(mask, _core.broadcast_to(given, part.shape), result)
        return result

    result = _by_parts(replace, x)
    if copy:
        return result
    # Only what is replaced is stored, since another thread may have written elsewhere.
    _core.write_where(x, ~_core.isfinite(x), result)
    return x


def _scaled(op: str, given: ArrayLike, factor: float) -> Tensor:
    (x,) = floats_of(op, given)
    # In float16 the factor itself would be too coarse.
    return asarray(asarray(x, result_type(x, _core.float32)) * factor, x.dtype)


def deg2rad(x: ArrayLike, /) -> Tensor:
    """Convert degrees to radians."""
    return _scaled("deg2rad", x, math.pi / 180)


def rad2deg(x: ArrayLike, /) -> Tensor:
    """Convert radians to degrees."""
    return _scaled("rad2deg", x, 180 / math.pi)


def angle(z: ArrayLike, deg: bool = False) -> Tensor:
    """The argument of each complex number, in radians or in degrees."""
    x = asarray(z)
    radians = _core.atan2(_core.imag(x) if x.dtype.kind == "c" else 0, _core.real(x))
    return rad2deg(radians) if deg else radians


def distance(x: Tensor, y: Tensor) -> Tensor:
    """`abs(x - y)`. That of integers is unsigned, and so exact."""
    dtype = result_type(x, y)
    if dtype.kind in "fc":
        return abs(x - y)
    if dtype.kind == "b":
        return x != y
    return astype(_core.maximum(x, y) - _core.minimum(x, y), f"u{dtype.itemsize}")


def _mixes_kinds(a: Tensor, b: Tensor) -> bool:
    """Whether integers meet floats that may be too narrow for them."""
    has_integers = any(x.dtype.kind in "iu" and x.dtype.itemsize > 2 for x in (a, b))
    return has_integers and "f" in (a.dtype.kind, b.dtype.kind)


def _is_close_as_doubles(*operands: Tensor) -> Tensor:
    """For integers and floats. Without doubles, an infinity or a NaN is only a large number."""
    a, b, rtol, atol = map(as_doubles, operands)
    is_finite = [abs(ordered_keys(x)) < KEY_OF_INFINITY for x in operands[:2]]
    close: Tensor = (abs(a - b) <= abs(b) * rtol + atol) & is_finite[0] & is_finite[1]
    return close


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    x, y = operands_of(a, b)
    if _mixes_kinds(x, y):
        with x.device, flags(default_float="float64"):
            return _is_close_as_doubles(*tensors_of(a, b, rtol, atol))
    floats = astype(y, result_type(x, y, 1.0))
    gap = abs(x - floats) if _core.follows_numpy() else distance(x, y)
    close = (gap <= abs(floats) * rtol + atol) & _core.isfinite(y) | (x == y)
    return close | (_core.isnan(x) & _core.isnan(y)) if equal_nan else close


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds for every element. This waits for the answer."""
    return bool(_core.all(isclose(a, b, rtol, atol, equal_nan)))


def _shapes_of(op: str, *values: Any) -> list[tuple[int, ...]] | None:
    """None for ragged lists, which under NumPy's rules equal nothing."""
    try:
        return [x.shape if isinstance(x, Tensor) else _core.shape_of(op, x) for x in values]
    except ValueError:
        if _core.follows_numpy():
            return None
        raise


def _are_equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    return _core.equal(*with_unsigned_lists(a, b))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements are equal. This waits for the answer."""
    shapes = _shapes_of("array_equal", a1, a2)
    if shapes is None or shapes[0] != shapes[1]:
        return False
    equal = _are_equal(a1, a2)
    with equal.device:
        return bool(_core.all(equal | (_core.isnan(a1) & _core.isnan(a2)) if equal_nan else equal))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the shapes broadcast and the elements are then equal. This waits for the answer."""
    shapes = _shapes_of("array_equiv", a1, a2)
    if shapes is None:
        return False
    pairs = zip(*map(reversed, shapes), strict=False)
    return all(m == n or 1 in (m, n) for m, n in pairs) and bool(_core.all(_are_equal(a1, a2)))
