"""Turning a call of one of NumPy's functions into a call of ours."""

import functools
import inspect
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

# How NumPy spells an argument that was not given.
_NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default
# These choose an algorithm or a subclass, and never change a value.
_HINTS = {"subok", "optimize", "kind", "assume_unique", "overwrite_input"}
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
# More than NumPy has functions.
_CACHED = 1024
# Before 2.4, NumPy declares no parameters for what it writes in C. These write to one of theirs.
_UNDECLARED: dict[Callable[..., Any], Callable[..., None]] = {
    np.copyto: lambda dst, src, casting="same_kind", where=True: None,
    np.putmask: lambda a, mask, values: None,
    np.dot: lambda a, b, out=None: None,
    np.concatenate: lambda arrays, /, axis=0, out=None, *, dtype=None, casting="same_kind": None,
}


class _Parameters(NamedTuple):
    defaults: dict[str, Any]
    positional: list[str]
    # How many come first and are operands, which the two libraries name differently.
    operands: int


@functools.lru_cache(_CACHED)
def _parameters(function: Callable[..., Any]) -> _Parameters:
    try:
        declared = list(inspect.signature(function).parameters.values())
    except ValueError:
        stand_in = _UNDECLARED.get(function, lambda: None)
        declared = list(inspect.signature(stand_in).parameters.values())
    positional = [each for each in declared if each.kind in _POSITIONAL]
    return _Parameters(
        {each.name: each.default for each in declared},
        [each.name for each in positional],
        sum(each.kind is each.POSITIONAL_ONLY or each.default is each.empty for each in positional),
    )


@functools.lru_cache(_CACHED)
def _shared_defaults(function: Callable[..., Any], own: Callable[..., Any]) -> dict[str, Any]:
    """NumPy's defaults, for the parameters that ours has too. Its None stands for "the usual"."""
    ours = _parameters(own).defaults.keys() - _HINTS
    return {
        name: default
        for name, default in _parameters(function).defaults.items()
        if name in ours and not any(default is x for x in (Parameter.empty, _NO_VALUE, None))
    }


def _is_default(value: Any, default: Any) -> bool:
    if value is default or value is _NO_VALUE:
        return True
    return type(value) is type(default) and type(value) in (str, int, float) and value == default


class Call:
    """The arguments of a call of NumPy's function, which its dispatcher has already accepted."""

    def __init__(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> None:
        self._function = function
        self._defaults, self._names, _ = _parameters(function)
        # Those that have no names, because the function takes any number.
        self.rest = tuple(args[len(self._names) :])
        # Those that differ from their defaults, by NumPy's names.
        self.given = {
            name: value
            for name, value in (*zip(self._names, args, strict=False), *kwargs.items())
            if not _is_default(value, self._defaults.get(name, _NO_VALUE))
        }

    @property
    def first(self) -> Any:
        return next(iter(self.leading(1) or self.rest), None)

    def leading(self, count: int) -> list[Any]:
        return [self.given.get(name) for name in self._names[:count]]

    def positional(self) -> list[Any]:
        """All that can be passed by position, with the defaults of those that were not given."""
        return [self.given.get(name, self._defaults[name]) for name in self._names]

    def without_first(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name != self._names[0]}

    def apply(self, own: Callable[..., Any]) -> Any:
        """Calls our function, less `out`. What it does not take raises TypeError, as ever."""
        ours = _parameters(own)
        keywords = _shared_defaults(self._function, own) | {
            name: value
            for name, value in self.given.items()
            if name != "out" and (name not in _HINTS or name in ours.defaults)
        }
        if keywords.get("order") == "C":
            del keywords["order"]
        if keywords.get("dtype") is not None:
            # Here `float` is float64, and not the default float.
            keywords["dtype"] = np.dtype(keywords["dtype"])
        operands = [
            keywords.pop(name, self._defaults[name]) for name in self._names[: ours.operands]
        ]
        return own(*operands, *self.rest, **keywords)
