"""The less common of NumPy's functions. They are composed from `_functions`, and load on demand."""

import importlib
import pkgutil
import sys
from typing import TYPE_CHECKING

from .._wrapping import wrap_members

NAMES: list[str] = []

if not TYPE_CHECKING:
    for _found in pkgutil.iter_modules(__path__):
        _module = importlib.import_module(f"{__name__}.{_found.name}")
        _names = getattr(_module, "__all__", [])
        NAMES += _names
        globals().update({name: vars(_module)[name] for name in _names})

wrap_members(sys.modules[__name__], NAMES)
