"""The part of `numpy.lib` that xarray looks for in an array's namespace."""

from . import stride_tricks

__all__ = ["stride_tricks"]
