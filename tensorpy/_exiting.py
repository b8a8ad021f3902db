"""Keeping NumPy usable for a `__del__` that runs at exit, when Python can no longer import."""

import atexit
import sys

# NumPy would load these on first use.
import numpy.fft
import numpy.ma
import numpy.random  # noqa: F401

from . import _core


def _keep_numpy_modules() -> None:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "numpy":
            _core.modules_kept_at_exit[name] = module


def install() -> None:
    atexit.register(_keep_numpy_modules)
