"""Tensors as the chunks of a `dask.array`. Importing this module tells Dask about them."""

from . import _backend
from ._cluster import assign_devices

__all__ = ["assign_devices"]

_backend.register()
