"""Keeping every function usable for a `__del__` at exit, when Python can no longer import."""

import atexit
import importlib
import sys

from . import _core

_OF_PYTHON = ("hashlib", "logging")


def _load_and_keep_modules() -> None:
    # These load on first use, as tensorpy's routines do, since each would slow every start.
    for name in ("numpy.fft", "numpy.ma", "numpy.random", *_OF_PYTHON):
        importlib.import_module(name)
    dir(sys.modules["tensorpy"])
    for name in ("_generator", "_shared"):
        importlib.import_module(f"tensorpy.random.{name}")
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("numpy", *_OF_PYTHON):
            _core.modules_kept_at_exit[name] = module


def install() -> None:
    atexit.register(_load_and_keep_modules)
