"""Scoring a template at every place in an image."""

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray, where
from .._functions.arithmetic import clip
from ..nn import avg_pool, conv2d
from ._pixels import Images, check_choice

_METHODS = [f"{name}{end}" for name in ("sqdiff", "ccorr", "ccoeff") for end in ("", "_normed")]
# A window's variance is a difference of sums, and below this share of them it is their rounding.
_FLAT = 2**-19


def match_template(x: ArrayLike, template: ArrayLike, *, method: str = "ccoeff_normed") -> Tensor:
    """The score of each place at which the template fits, by one of OpenCV's methods.

    `method` is "sqdiff", "ccorr" or "ccoeff", with or without "_normed". Channels are summed.
    """
    op = "match_template"
    check_choice(op, "method", method, _METHODS)
    images, patch = Images(op, x), Images(op, asarray(template, device=asarray(x).device))
    size, dtype = (patch.height, patch.width), images.working_dtype
    fits = patch.height <= images.height and patch.width <= images.width
    if not fits or (patch.batch, patch.channels) != (1, images.channels):
        raise ValueError(
            f"{op}: a template of {patch.given_shape} does not fit {images.given_shape}"
        )
    pixels, pattern = images.pixels.astype(dtype), patch.pixels[0].astype(dtype)
    count = size[0] * size[1]
    if method in ("sqdiff", "ccoeff", "ccoeff_normed"):
        # These ignore an offset, and lose less to rounding without it.
        offset = _core.sum(pattern, (0, 1)) / count
        pixels, pattern = pixels - offset, pattern - offset
    scores = conv2d(pixels, pattern[..., None])[..., 0]
    if method not in ("ccorr", "ccoeff"):
        own = _core.sum(pattern * pattern)
        squares = energy = _core.sum(avg_pool(pixels * pixels, size, stride=1), -1) * count
        if method.startswith("sqdiff"):
            scores = _core.maximum(squares - 2 * scores + own, 0)
        elif method == "ccoeff_normed":
            energy = squares - _core.sum(avg_pool(pixels, size, stride=1) ** 2, -1) * count
        if method != "sqdiff":
            normed = clip(scores / _core.sqrt(energy) / _core.sqrt(own), -1, 1)
            is_flat = (energy <= _FLAT * squares) | (own == 0)
            scores = where(is_flat, int(method == "sqdiff_normed"), normed)
    return (scores if len(images.given_shape) == 4 else scores[0]).astype(dtype)
