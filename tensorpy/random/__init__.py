"""Random numbers made on the device, with the methods of NumPy's `Generator`."""

from ._generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]

# Pickles name the class by this, which must never change.
Generator.__module__ = __name__
