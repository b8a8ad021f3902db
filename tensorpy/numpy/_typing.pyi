"""What the generated stubs make of tensorpy's functions: the same parameters, and other results."""

from collections.abc import Callable
from typing import Any, ParamSpec

import tensorpy

from ._array import ndarray

_P = ParamSpec("_P")

def giving_array(function: Callable[_P, Any]) -> Callable[_P, ndarray]: ...
def giving_any(function: Callable[_P, Any]) -> Callable[_P, Any]: ...

Overloaded = Callable[..., Any]

class Ufunc(tensorpy.ufunc):
    def __call__(self, *args: Any, **options: Any) -> Any: ...
