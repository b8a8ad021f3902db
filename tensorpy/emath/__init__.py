"""Functions that give complex numbers if an input lies outside their real domain."""

import sys as _sys

from .._wrapping import Rules as _Rules
from .._wrapping import wrap_members as _wrap_members
from ._domains import arccos, arcsin, arctanh, log, log2, log10, logn, power, sqrt

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]

_wrap_members(_sys.modules[__name__], __all__, _Rules.OF_OPERANDS)
