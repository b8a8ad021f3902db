"""The Gaussian blur, one axis at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import values_of
from .._sampling import Reader, reduce_taps
from ..nn._geometry import PairLike, parse_pair
from ._borders import BORDERS, Border, fold, is_inside
from ._pixels import COLUMNS, ROWS, Images, check_choice

# Where SciPy ends the window, and OpenCV for floats.
_SIGMAS_EACH_SIDE = 4
# Wider than any texture. A mistaken sigma is refused before it takes minutes.
_MAX_WINDOW = 2**16 - 1


def _parse_sigmas(sigma: float | Sequence[float]) -> list[float]:
    given = values_of("gaussian_blur", sigma)
    is_real = given.dtype.kind in "iuf" and given.shape in ((), (2,))
    if not is_real or not ((given >= 0) & np.isfinite(given)).all():
        raise ValueError(
            f"gaussian_blur: sigma must be one or two finite numbers from 0 up, not {sigma!r}"
        )
    return [float(value) for value in np.broadcast_to(given, 2)]


def _blur_axis(
    x: Tensor, axis: int, sigma: float, taps: int, border: Border, fill: Tensor
) -> Tensor:
    length, radius = x.shape[axis], taps // 2
    with np.errstate(over="ignore"):
        bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    weights = asarray((bell / bell.sum()).astype(fill.dtype), device=x.device)

    def term(output: Tensor, tap: Tensor, read: Reader) -> Tensor:
        at = output + tap - radius
        values = read(fold(at, length, border, near=radius < length)).astype(fill.dtype, copy=False)
        if border == "constant":
            values = _core.where(is_inside(at, length), values, fill)
        return values * _core.gather(weights, tap)

    return reduce_taps(x, axis, length, taps, term)


def gaussian_blur(
    x: ArrayLike,
    sigma: float | Sequence[float],
    *,
    window: PairLike | None = None,
    border: Border = "reflect",
    fill: ArrayLike = 0,
) -> Tensor:
    """Blur an HW, HWC or NHWC image. `sigma` and `window` are a number or (rows, columns).

    `window` is odd, and by default reaches four sigmas each way. A sigma of 0 leaves its axis as it
    is. `border` and `fill` are as in `remap`. Integers become the default float, on the same scale.
    """
    check_choice("gaussian_blur", "border", border, BORDERS)
    images, sigmas = Images("gaussian_blur", x), _parse_sigmas(sigma)
    if window is None:
        window = [2 * int(min(_SIGMAS_EACH_SIDE * s + 0.5, _MAX_WINDOW)) + 1 for s in sigmas]
    window = parse_pair("gaussian_blur", "window", window)
    if not all(0 < taps <= _MAX_WINDOW and taps % 2 for taps in window):
        raise ValueError(
            f"gaussian_blur: the window must be odd and from 1 to {_MAX_WINDOW}, not {window}: "
            f"input {images.given_shape}, sigma {sigma}"
        )
    filler = images.parse_fill(fill, images.working_dtype)
    result = images.pixels
    for axis, deviation, taps in zip((ROWS, COLUMNS), sigmas, window, strict=True):
        if deviation > 0 and taps > 1:
            result = _blur_axis(result, axis, deviation, taps, border, filler)
    return images.as_given(result.copy(), images.mixed_dtype)
