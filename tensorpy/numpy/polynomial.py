"""NumPy's own module, under a name that can be imported."""

import sys

from numpy.polynomial import *

sys.modules[__name__] = sys.modules["numpy.polynomial"]
