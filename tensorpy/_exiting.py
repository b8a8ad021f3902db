"""Keeping every function usable for a `__del__` at exit, when Python can no longer import."""

import atexit
import importlib
import sys

from . import _core


def _load_and_keep_modules() -> None:
    # NumPy would load these on first use, and loading them at import would slow every start.
    for name in ("fft", "ma", "random"):
        importlib.import_module(f"numpy.{name}")
    # So would tensorpy its less common functions.
    dir(sys.modules["tensorpy"])
    for name in ("_generator", "_shared"):
        importlib.import_module(f"tensorpy.random.{name}")
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "numpy":
            _core.modules_kept_at_exit[name] = module


def install() -> None:
    atexit.register(_load_and_keep_modules)
