"""The layers of neural networks. Images are NHWC or HWC, and filters HWIO."""

from . import activations, convolution, normalisation, pooling, transformer
from .activations import *
from .convolution import *
from .normalisation import *
from .pooling import *
from .transformer import *

__all__ = [
    *activations.__all__,
    *convolution.__all__,
    *normalisation.__all__,
    *pooling.__all__,
    *transformer.__all__,
]
