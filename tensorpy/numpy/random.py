"""`numpy.random` on the GPU: the classes and functions of `tensorpy.random`, under NumPy's rules.

NumPy's own bit generators and seed sequences serve as seeds. The stream is tensorpy's.
"""

import typing as _typing

import numpy as _numpy
from numpy.random import MT19937 as MT19937
from numpy.random import PCG64 as PCG64
from numpy.random import PCG64DXSM as PCG64DXSM
from numpy.random import SFC64 as SFC64
from numpy.random import BitGenerator as BitGenerator
from numpy.random import Philox as Philox
from numpy.random import SeedSequence as SeedSequence

from .. import _core, _wrapping
from .. import random as _random
from ..random import _shared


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


_follow_numpy(Generator)
_follow_numpy(RandomState)

if _typing.TYPE_CHECKING:
    from ..random._shared import *  # noqa: F403
else:
    # The functions of both namespaces draw from one stream.
    _STATE = RandomState(_shared.STATE)
    globals().update(
        {name: getattr(_STATE, getattr(_shared, name).__name__) for name in _shared.__all__},
    )
    __all__ = [name for name in _numpy.random.__all__ if name in globals()]
