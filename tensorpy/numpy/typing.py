"""NumPy's own module, under a name that can be imported."""

import sys
from typing import TYPE_CHECKING

import numpy.typing

if TYPE_CHECKING:
    from numpy.typing import *

sys.modules[__name__] = numpy.typing
