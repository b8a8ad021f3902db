"""Making the functions that are written in Python take their tensors as of the call.

Such a function may read an argument several times, and another thread may write in between.
"""

import functools
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

from ._core import AsOfCall

_Function = TypeVar("_Function", bound=Callable[..., Any])


def as_of_call(function: _Function) -> _Function:
    """For a function that users reach other than by a public name, which `install` finds."""
    return cast("_Function", functools.update_wrapper(AsOfCall(function), function))


def install(package: ModuleType) -> None:
    """Wraps the public functions, and the methods of the public classes that take tensors."""
    wrapper_of = functools.cache(as_of_call)

    def wrap(owner: Any, name: str) -> None:
        member = vars(owner)[name]
        if isinstance(member, ModuleType):
            for inner in member.__all__:
                wrap(member, inner)
        elif type(member) is FunctionType:
            setattr(owner, name, wrapper_of(member))
            # A pickle names the module that defines the function.
            home, own_name = sys.modules[member.__module__], member.__name__
            if vars(home).get(own_name) is member:
                setattr(home, own_name, wrapper_of(member))

    for name in package.__all__:
        wrap(package, name)
    for name in list(vars(package.Tensor)):
        wrap(package.Tensor, name)
    for name in list(vars(package.random.Generator)):
        if not name.startswith("_"):
            wrap(package.random.Generator, name)
