"""Resizing, warping and blurring. Images are HW, HWC or NHWC."""

from ._blurring import gaussian_blur
from ._resizing import resize
from ._warping import remap, warp

__all__ = ["gaussian_blur", "remap", "resize", "warp"]
