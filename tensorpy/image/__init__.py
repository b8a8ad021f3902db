"""Resizing, warping, blurring, colours and files. Images are HW, HWC or NHWC."""

from ._blurring import gaussian_blur
from ._colours import colormap, convert
from ._files import read, write
from ._matching import match_template
from ._resizing import resize
from ._warping import remap, warp

__all__ = [
    "colormap",
    "convert",
    "gaussian_blur",
    "match_template",
    "read",
    "remap",
    "resize",
    "warp",
    "write",
]
