"""The layers of neural networks. Images are NHWC or HWC, and filters HWIO."""

from . import activations, pooling
from .activations import *
from .pooling import *

__all__ = [*activations.__all__, *pooling.__all__]
