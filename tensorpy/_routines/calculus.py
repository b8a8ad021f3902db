"""Functions that are known by their samples: values between those, slopes, areas and phases."""

import math
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, gather, result_type, where
from .._functions.arguments import (
    Integers,
    along,
    axes_of,
    axis_of,
    device_of,
    is_scalar,
    tensors_of,
    tensors_or_scalars,
)
from .._functions.factors import summed_in
from .._functions.sorting import argsort
from .._gradients.tape import tapes_of, with_gradient_of
from .._jit.steps import guarded

__all__ = ["gradient", "interp", "trapezoid", "unwrap"]


def _real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.finfo(dtype).dtype


def _subtractable(x: Tensor, working: np.dtype[Any]) -> Tensor:
    """Without doubles, integers such as times keep their digits until they have been subtracted."""
    if x.dtype.kind in "iu":
        return asarray(x, _core.float64 if working.char in "dD" else _core.int64)
    return x if x.dtype.kind == "b" else asarray(x, summed_in(x.dtype))


def _cut(x: Tensor, axis: int, start: int | None, stop: int | None) -> Tensor:
    return x[along(axis, slice(start, stop))]


def _steps(x: Tensor, axis: int, lag: int = 1) -> Tensor:
    return _cut(x, axis, lag, None) - _cut(x, axis, None, -lag)


def _lying_along(vector: Tensor, axis: int, rank: int) -> Tensor:
    return _core.reshape(vector, (vector.size, *(1,) * (rank - 1 - axis)))


def _one_period(xp: Tensor, fp: Tensor, period: Any) -> tuple[Tensor, Tensor]:
    """The samples in order within a period, and one more from each neighbouring period."""
    xp = xp % period
    order = asarray(argsort(xp), _core.int32)
    places = _core.counter(xp.size + 2, xp.device) - 1
    order = gather(order, places % xp.size)
    return gather(xp, order) + asarray(places // xp.size, xp.dtype) * period, gather(fp, order)


def _on_lines(x: Tensor, xp: Tensor, fp: Tensor, start: Tensor) -> Tensor:
    """The values at x of the lines from the samples at `start` to the next ones. All is real."""
    end = _core.minimum(start + 1, xp.size - 1)
    x0, x1, y0, y1 = (gather(each, place) for each in (xp, fp) for place in (start, end))
    slope = (y1 - y0) / asarray(x1 - x0, fp.dtype)
    # Where one end is infinite, the line may still have a value as seen from the other.
    forward = slope * asarray(x - x0, fp.dtype) + y0
    backward = slope * asarray(x - x1, fp.dtype) + y1
    value = where(_core.isnan(backward) & (y0 == y1), y0, backward)
    value = where(_core.isnan(forward), value, forward)
    value = where((x == x0) | (start == end), y0, value)
    if tapes_of(x, xp):
        # At a sample the slope is that of the line that begins there.
        return with_gradient_of(where(start == end, y0, forward), value)
    return value


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> Tensor:
    """The values at x of the straight lines between the points (xp, fp), where xp ascends.

    Beyond the ends they are `left` and `right`, by default the nearest value. With a period there
    are no ends, and xp may be in any order.
    """
    x, xp, fp = tensors_of(x, xp, fp)
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError(f"interp: xp and fp must be equal vectors, not {xp.shape} and {fp.shape}")
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError("interp: x and xp must be real")
    if xp.size == 0 and (x.size or period is not None):
        raise ValueError("interp: the array of sample points is empty")
    if period is not None and guarded(period == 0):
        raise ValueError("interp: period must not be zero")
    result = result_type(result_type(float), *(result_type(each, 1.0) for each in (x, xp, fp)))
    if x.size == 0:
        return _core.zeros(x.shape, result, device=x.device)
    working = _real_dtype(result)
    are_whole = x.dtype.kind == xp.dtype.kind == "i" and period is None
    x, xp = (
        _subtractable(each, working) if are_whole else asarray(each, working) for each in (x, xp)
    )
    fp = asarray(fp, result)
    if period is not None:
        span = asarray(abs(period), working, device=x.device)
        x, (xp, fp), left, right = x % span, _one_period(xp, fp, span), None, None

    start = _core.maximum(_core.search("interp", xp, x, True) - 1, 0)
    if result.kind == "c":
        parts = _core.real(fp), _core.imag(fp)
        value = _core.from_parts(*(_on_lines(x, xp, part, start) for part in parts))
    else:
        value = _on_lines(x, xp, fp, start)
    value = where(
        x < xp[0], asarray(fp[0] if left is None else left, result, device=x.device), value
    )
    if right is not None:
        value = where(x > xp[-1], asarray(right, result, device=x.device), value)
    return value if are_whole or xp.size == 1 else where(_core.isnan(x), math.nan, value)


def _gaps_of(spacing: Any, f: Tensor, axis: int, working: np.dtype[Any]) -> Tensor:
    """One distance, or those between the coordinates, lying along the axis."""
    if is_scalar(spacing):
        return asarray(spacing, working, device=f.device)
    _, places = tensors_of(f, spacing)
    if places.ndim == 0:
        return asarray(places, working)
    if places.ndim != 1:
        raise ValueError(f"gradient: distances must be scalars or 1d, not of shape {places.shape}")
    if places.size != f.shape[axis]:
        raise ValueError(f"gradient: {places.size} coordinates for axis {axis} of {f.shape}")
    return _lying_along(asarray(_steps(_subtractable(places, working), 0), working), axis, f.ndim)


def _derivative(f: Tensor, gaps: Tensor, axis: int, order: int, working: np.dtype[Any]) -> Tensor:
    """That of the parabola through each sample and its neighbours."""
    slopes = asarray(_steps(f, axis), working) / gaps
    first, last = _cut(slopes, axis, 0, 1), _cut(slopes, axis, -1, None)
    if f.shape[axis] == 2:
        return _core.concat([first, last], axis)
    behind, ahead = (gaps[:-1], gaps[1:]) if gaps.ndim else (gaps, gaps)
    middle = asarray(_steps(f, axis, 2), working) / (behind + ahead)
    if gaps.ndim:
        weighted = _cut(slopes, axis, 0, -1) * ahead + _cut(slopes, axis, 1, None) * behind
        # With even gaps a sample has no part in its own slope, even if it is NaN.
        uneven = weighted / (behind + ahead)
        middle = where(_core.all(behind == ahead), middle, uneven)
        middle = with_gradient_of(uneven, middle) if tapes_of(gaps) else middle
    if order == 2:
        bends = _steps(slopes, axis) / (behind + ahead)
        first = first - _cut(bends * behind, axis, 0, 1)
        last = last + _cut(bends * ahead, axis, -1, None)
    return _core.concat([first, middle, last], axis)


def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: Integers | None = None, edge_order: Literal[1, 2] = 1
) -> Any:
    """The derivative along each axis, by central differences: a tuple, unless there is one axis.

    `varargs` are one distance between samples, or for each axis a distance or the coordinates.
    """
    f = asarray(f, device=device_of(f, *varargs))
    axes = axes_of("gradient", axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and not _core.shape_of("gradient", spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: {len(spacings)} spacings were given for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order!r}")
    result = result_type(f, 1.0)
    working = summed_in(result)
    derivatives = []
    for each, spacing in zip(axes, spacings, strict=True):
        gaps = _gaps_of(spacing, f, each, _real_dtype(working))
        if f.shape[each] <= edge_order:
            raise ValueError(f"gradient: axis {each} of {f.shape} is too small for its edge_order")
        derivative = _derivative(_subtractable(f, working), gaps, each, edge_order, working)
        derivatives.append(asarray(derivative, result))
    return derivatives[0] if len(axes) == 1 else tuple(derivatives)


def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: SupportsIndex = -1
) -> Tensor:
    """The integral along an axis of the lines between samples, which lie at x or are dx apart."""
    y, widths = tensors_or_scalars(y, dx) if x is None else tensors_of(y, x)
    y = asarray(y)
    along_y = axis_of("trapezoid", axis, y.ndim)
    if x is not None and widths.ndim == 1:
        widths = _lying_along(_steps(widths, 0), along_y, y.ndim)
    elif x is not None:
        widths = _steps(widths, axis_of("trapezoid", axis, widths.ndim))
    areas = (_cut(y, along_y, 1, None) + _cut(y, along_y, None, -1)) * widths / 2.0
    return _core.sum(areas, axis)


def unwrap(
    p: ArrayLike,
    discont: ArrayLike | None = None,
    axis: SupportsIndex = -1,
    *,
    period: ArrayLike = 2 * math.pi,
) -> Tensor:
    """Add whole periods, so that no step is over half a period. Those under `discont` are left."""
    values, span = tensors_or_scalars(p, period)
    values = asarray(values)
    axis = axis_of("unwrap", axis, values.ndim)
    result = result_type(values, span)
    if result.kind in "bc":
        raise TypeError(f"unwrap: not defined for {result}")
    working = summed_in(result) if result.kind == "f" else _core.int64
    values, span = asarray(values, working), asarray(span, working, device=values.device)
    steps = _steps(values, axis)
    # Periods are counted and multiplied, since a running sum of them would drift.
    if working.kind == "f":
        turns = where(_core.isinf(steps), math.nan, _core.ceil((abs(steps) - span / 2) / span))
    else:
        turns = (abs(steps) + (span - 1) // 2) // span
    turns = where(steps < 0, -turns, turns)
    if discont is not None:
        turns = where(abs(steps) < discont, 0, turns)
    moved = _cut(values, axis, 1, None) - _core.scan("unwrap", turns, axis, False) * span
    return asarray(_core.concat([_cut(values, axis, 0, 1), moved], axis), result)
