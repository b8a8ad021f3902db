"""`numpy.random` on the GPU: the classes and functions of `tensorpy.random`, under NumPy's rules.

NumPy's own bit generators and seed sequences serve as seeds. The stream is tensorpy's.
"""

import functools as _functools
import sys as _sys
import typing as _typing

import numpy as _numpy
from numpy.random import BitGenerator as BitGenerator
from numpy.random import bit_generator as bit_generator

from .. import _core, _wrapping
from .. import random as _random
from ..random import _shared, _stream
from ..random._shared import get_bit_generator as get_bit_generator
from ..random._shared import set_bit_generator as set_bit_generator
from ._names import REFUSED as _REFUSED


class Generator(_random.Generator):
    """`tensorpy.random.Generator` with NumPy's dtypes, arrays and single numbers."""

    def spawn(self, n_children: int) -> list[_random.Generator]:
        """New generators, independent of this one and of each other."""
        return list(map(Generator, super().spawn(n_children)))


class RandomState(_random.RandomState):
    """`tensorpy.random.RandomState` with NumPy's dtypes, arrays and single numbers."""


def default_rng(seed: _typing.Any = None) -> Generator:
    """Make a `Generator` from a seed as NumPy takes them; with None, from fresh entropy."""
    return seed if isinstance(seed, Generator) else Generator(seed)


def _follow_numpy(owner: type) -> None:
    for name in dir(owner):
        if type(member := getattr(owner, name)) is _core.Function:
            method = _wrapping.under_numpy_rules(member)
            vars(method).update(__module__=__name__, __qualname__=f"{owner.__name__}.{name}")
            setattr(owner, name, method)


def _taking_tensors(base: _typing.Any) -> type:
    """One of NumPy's classes, whose seed may also be one of our arrays or scalars."""

    def initialise(self: _typing.Any, *args: _typing.Any, **kwargs: _typing.Any) -> None:
        read = _functools.partial(_stream.entropy_of, base.__name__)
        base.__init__(self, *map(read, args), **{name: read(x) for name, x in kwargs.items()})

    members = {"__init__": initialise, "__module__": __name__, "__doc__": _taking_tensors.__doc__}
    return type(base.__name__, (base,), members)


_follow_numpy(Generator)
_follow_numpy(RandomState)

# NumPy defines `RandomState` and the functions in a submodule of this name.
mtrand = _sys.modules[__name__]

if _typing.TYPE_CHECKING:
    from numpy.random import MT19937 as MT19937
    from numpy.random import PCG64 as PCG64
    from numpy.random import PCG64DXSM as PCG64DXSM
    from numpy.random import SFC64 as SFC64
    from numpy.random import Philox as Philox
    from numpy.random import SeedSequence as SeedSequence

    from ..random._shared import *  # noqa: F403
else:
    for _name in ("MT19937", "PCG64", "PCG64DXSM", "SFC64", "Philox", "SeedSequence"):
        globals()[_name] = _taking_tensors(getattr(_numpy.random, _name))
    # The functions of both namespaces draw from one stream, whichever `set_bit_generator` makes it.
    _rand = RandomState()
    _rand.__dict__ = vars(_shared.STATE)
    for _name in _shared.__all__:
        globals()[_name] = getattr(_rand, getattr(_shared, _name).__name__)
    __all__ = [name for name in _numpy.random.__all__ if name in globals()]

    def __getattr__(name: str) -> object:
        reason = f": {_REFUSED[name]}" if name == "test" else ""
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{reason}")
