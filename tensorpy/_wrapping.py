"""The wrapper through which users call each function that is written in Python.

The function gets plain tensors, as they were at the call, since it may read one several times and
another thread may write in between. The wrapper also chooses between tensorpy's rules and NumPy's.
"""

import functools
import sys
from collections.abc import Callable
from enum import IntEnum
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from . import _core
from ._core import Function

_Function = TypeVar("_Function", bound=Callable[..., Any])

_NUMPY_NAMES = frozenset(np.__all__)
# Where these give a 0-d result it is an array. Any other function gives a scalar, as in NumPy.
_GIVING_ARRAYS = {
    *("array", "asarray", "asanyarray", "asarray_chkfinite", "require", "from_dlpack", "load"),
    *("empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like"),
    *("copy", "astype", "to_device", "__copy__", "__deepcopy__", "loadtxt", "genfromtxt"),
    *("reshape", "resize", "squeeze", "expand_dims", "transpose", "permute_dims", "moveaxis"),
    *("broadcast_to", "broadcast_arrays", "as_strided", "sliding_window_view", "meshgrid"),
    *("where", "select", "piecewise", "pad", "tile", "roll", "block", "delete", "insert"),
    *("cov", "tensordot", "cross", "real_if_close", "apply_along_axis", "apply_over_axes"),
    *("isin", "i0"),
}


class Rules(IntEnum):
    """Whose promotion and default float hold during a call. In the order of the engine's enum."""

    # NumPy's if an argument is of tensorpy.numpy, or the caller follows them.
    OF_OPERANDS = 0
    OF_NUMPY = 1
    OF_TENSORPY = 2


def with_shortcut(
    builtin: Callable[..., Any], fewest: int, most: int, *keywords: str
) -> Callable[[_Function], _Function]:
    """Sends calls with so many positional arguments, and only these keywords, to the engine."""

    def mark(function: _Function) -> _Function:
        vars(function)["_shortcut"] = builtin, fewest, most, frozenset(keywords)
        return function

    return mark


def wrapped(
    function: _Function,
    rules: Rules,
    *,
    is_method: bool = False,
    gives_arrays: bool = False,
    **options: Any,
) -> _Function:
    if shortcut := getattr(function, "_shortcut", None):
        options["shortcut"] = shortcut
    gives_arrays = gives_arrays or function.__name__ in _GIVING_ARRAYS
    wrapper = Function(function, rules, gives_arrays, is_method, **options)
    return cast("_Function", functools.update_wrapper(wrapper, function))


def _unwrapped(member: Any) -> Any:
    return member.__wrapped__ if type(member) is Function else member


def as_of_call(function: _Function) -> _Function:
    """Wraps a function that has no public name. It keeps tensorpy's rules, whoever calls it."""
    return wrapped(function, Rules.OF_TENSORPY)


def under_numpy_rules(member: _Function, **options: Any) -> _Function:
    """What stands in tensorpy.numpy for one of tensorpy's functions, or for another object.

    An object makes its own counterpart, with a method `_under_numpy_rules`.
    """
    if hasattr(member, "_under_numpy_rules"):
        return cast("_Function", member._under_numpy_rules())
    return cast("_Function", wrapped(_unwrapped(member), Rules.OF_NUMPY, **options))


_as_of_numpy = Function(lambda value: value, Rules.OF_NUMPY)


def call_users(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a user's function from one of ours, with the kind of tensors that the user gave."""
    if not _core.follows_numpy():
        return function(*args, **kwargs)
    _core.follow_numpy(False)
    try:
        args, kwargs = _as_of_numpy((args, kwargs))
        return function(*args, **kwargs)
    finally:
        _core.follow_numpy(True)


@functools.cache
def _public(function: FunctionType, rules: Rules) -> Any:
    wrapper = wrapped(function, rules)
    # A pickle names the module that defines the function.
    home = sys.modules[function.__module__]
    if vars(home).get(function.__name__) is function:
        setattr(home, function.__name__, wrapper)
    return wrapper


def wrap_members(module: ModuleType, names: list[str], rules: Rules | None = None) -> None:
    """Wraps these functions, and those of these submodules. NumPy's rules reach NumPy's names."""
    for name in names:
        member = vars(module)[name]
        is_numpys = name in _NUMPY_NAMES and name != "random"
        own = (Rules.OF_OPERANDS if is_numpys else Rules.OF_TENSORPY) if rules is None else rules
        if isinstance(member, ModuleType):
            wrap_members(member, [each for each in member.__all__ if each in vars(member)], own)
        elif type(member) is FunctionType:
            setattr(module, name, _public(member, own))


def wrap_methods(owner: type, names: list[str], in_numpy: type | None = None) -> None:
    for name in names:
        function = _unwrapped(vars(owner)[name])
        if type(function) is FunctionType:
            rules = Rules.OF_OPERANDS if hasattr(in_numpy, name) else Rules.OF_TENSORPY
            method = wrapped(function, rules, is_method=True)
            method.__module__, method.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
            setattr(owner, name, method)
