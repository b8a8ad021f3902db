"""Whose rules hold when one of NumPy's functions or ufuncs is given plain tensors."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import _core

# Released programs get NumPy's dtypes from these, and float32 would spoil their times and fits.
_OF_NUMPY = {
    *("block", "choose", "compress", "extract", "select", "ix_", "ediff1d", "sort_complex"),
    *("convolve", "correlate", "corrcoef", "gradient", "interp", "trapezoid", "unwrap"),
    *("histogram", "histogram2d", "histogramdd", "histogram_bin_edges"),
    *("nanmedian", "nanpercentile", "nanquantile", "geomspace", "logspace", "vander"),
    *("intersect1d", "setdiff1d", "setxor1d", "union1d", "i0", "sinc", "roots"),
    *("poly", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub"),
    *("polyval", "linalg.cond", "linalg.multi_dot", "linalg.tensorinv", "linalg.tensorsolve"),
    *("float_power", "fmax", "fmin", "fmod", "frexp", "heaviside", "ldexp", "logaddexp2"),
    *("modf", "reciprocal", "spacing"),
}


def keeps_numpys_dtypes(name: str) -> bool:
    return name in _OF_NUMPY or name.startswith("emath.")


@contextmanager
def numpy_rules_if(condition: bool) -> Iterator[None]:
    """Results within the block stay plain tensors."""
    followed = _core.follows_numpy()
    _core.follow_numpy(followed or condition)
    try:
        yield
    finally:
        _core.follow_numpy(followed)
