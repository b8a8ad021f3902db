"""The rows, one module for each family of work."""

import importlib
import pkgutil

from .registry import ROWS

__all__ = ["ROWS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
