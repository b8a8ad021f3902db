"""NumPy on the GPU: `import tensorpy.numpy as np`."""

import sys as _sys

from . import _names

_names.install(_sys.modules[__name__])
