"""Resizing. Coordinates are exact fractions: a float would pick the wrong pixel at some sizes."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, maximum, minimum
from .._functions.arguments import MAX_ELEMENTS
from .._sampling import Reader, ramp, reduce_taps
from ..nn._geometry import PairLike
from ._pixels import COLUMNS, ROWS, Images, Span, Tap, check_choice


class _Scale(NamedTuple):
    """Output pixel `i` is at input coordinate `(i * step + start) / unit`."""

    step: int
    start: int
    unit: int


def _scale(old: int, new: int, nearest: bool, align_corners: bool, half_pixel: bool) -> _Scale:
    """For `nearest`, the coordinate is one to round down."""
    if align_corners:
        step, start, unit = 2 * (old - 1), (new - 1) * nearest, max(2 * (new - 1), 1)
    elif half_pixel:
        step, start, unit = 2 * old, old if nearest else old - new, 2 * new
    else:
        step, start, unit = old, 0, new
    common = math.gcd(step, start, unit)
    return _Scale(step // common, start // common, unit // common)


def _wide_enough(index: Tensor, largest: int) -> Tensor:
    return index if largest <= MAX_ELEMENTS else index.astype(_core.int64)


def _numerators(images: Images, shape: tuple[int, ...], axis: int, scale: _Scale) -> Tensor:
    index = ramp(shape, [int(i == axis) for i in range(4)], images.device)
    largest = shape[axis] * scale.step + abs(scale.start) + scale.unit
    return _wide_enough(index, largest) * scale.step + scale.start


def _nearest_tap(images: Images, shape: tuple[int, ...], axis: int, scale: _Scale) -> Tap:
    index = _numerators(images, shape, axis, scale) // scale.unit
    return Tap(index.astype(_core.int32, copy=False))


def _span(images: Images, shape: tuple[int, ...], axis: int, scale: _Scale) -> Span:
    end = (images.pixels.shape[axis] - 1) * scale.unit
    numerators = maximum(_numerators(images, shape, axis, scale), 0)
    if (shape[axis] - 1) * scale.step + scale.start > end:
        numerators = minimum(numerators, end)
    whole = numerators // scale.unit
    rest = numerators - whole * scale.unit
    lower = whole.astype(_core.int32, copy=False)
    # A neighbour of no weight is not read, so a NaN there does not spread.
    upper = lower + (rest > 0)
    return Span(Tap(lower), Tap(upper), rest.astype(images.working_dtype) * (1 / scale.unit))


def _average_areas(x: Tensor, axis: int, length: int, dtype: np.dtype[Any]) -> Tensor:
    if length == x.shape[axis]:
        return x.astype(dtype)
    # The widths of an input and an output pixel, in a unit that makes both whole.
    common = math.gcd(x.shape[axis], length)
    pixel, cell = length // common, x.shape[axis] // common
    taps = (cell + pixel - 2) // pixel + 1

    def term(output: Tensor, tap: Tensor, read: Reader) -> Tensor:
        start = _wide_enough(output, length * cell + taps * pixel) * cell
        index = tap + (start if pixel == 1 else start // pixel)
        edge = index * pixel - start
        overlap = minimum(edge + pixel, cell) - maximum(edge, 0)
        value = read(index.astype(_core.int32, copy=False)).astype(dtype, copy=False)
        return _core.where(overlap > 0, value * (overlap.astype(dtype) * (1 / cell)), 0)

    return reduce_taps(x, axis, length, taps, term)


def resize(
    x: ArrayLike,
    size: PairLike,
    *,
    method: Literal["bilinear", "nearest", "area"] = "bilinear",
    align_corners: bool = False,
    half_pixel_centers: bool = True,
) -> Tensor:
    """Resize an HW, HWC or NHWC image to `size`, which is (rows, columns).

    By default the outer edges of the two images coincide, as in OpenCV. `align_corners` makes the
    centres of their corner pixels coincide instead, whatever `half_pixel_centers` is. With neither,
    only the centres of the first pixels do, as by default in TF.js.

    "area" averages the input that each output pixel covers, so shrinking does not alias.
    "nearest" keeps the dtype; otherwise integers become the default float, on the same scale.
    """
    check_choice("resize", "method", method, ("bilinear", "nearest", "area"))
    images = Images("resize", x)
    shape = images.shape_at(images.parse_size(size))
    if method == "area":
        if align_corners:
            raise ValueError("resize: the area method cannot align corners")
        result = images.pixels
        # The axis that shrinks more goes first, to keep the image in between small.
        for axis in sorted((ROWS, COLUMNS), key=lambda i: shape[i] / images.pixels.shape[i]):
            result = _average_areas(result, axis, shape[axis], images.working_dtype)
        return images.as_given(result, images.mixed_dtype)

    nearest = method == "nearest"
    scales = {
        i: _scale(images.pixels.shape[i], shape[i], nearest, align_corners, half_pixel_centers)
        for i in (ROWS, COLUMNS)
    }
    if nearest:
        row, column = (_nearest_tap(images, shape, *item) for item in scales.items())
        return images.as_given(images.nearest(row, column), images.pixels.dtype)
    rows, columns = (_span(images, shape, *item) for item in scales.items())
    return images.as_given(images.bilinear(rows, columns), images.mixed_dtype)
