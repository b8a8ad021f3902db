"""The layers of neural networks. Images are NHWC or HWC, and filters HWIO."""

from . import activations
from .activations import *

__all__ = [*activations.__all__]
