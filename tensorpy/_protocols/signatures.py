"""Turning a call of one of NumPy's functions into a call of ours."""

import functools
import inspect
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

import numpy as np

# How NumPy spells an argument that was not given.
_NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default
# These choose an algorithm or a subclass, and never change a value.
_HINTS = {"subok", "optimize", "kind", "assume_unique", "overwrite_input"}


@functools.lru_cache(maxsize=1024)
def _signature(function: Callable[..., Any]) -> Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:
        # Before NumPy 2.4, its functions that are written in C have none.
        return None


def _is_default(value: Any, parameter: Parameter) -> bool:
    default = parameter.default
    if value is default or value is _NO_VALUE:
        return True
    return type(value) is type(default) and type(value) in (str, int, float) and value == default


class Call:
    """The arguments of a call of NumPy's function, by its names for them."""

    def __init__(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> None:
        signature = _signature(function)
        self.parameters = dict(signature.parameters) if signature else {}
        # Those that are positional only because the function takes any number.
        self.rest: tuple[Any, ...] = () if signature else tuple(args)
        # Those that differ from their defaults.
        self.given: dict[str, Any] = {} if signature else dict(kwargs)
        bound = signature.bind(*args, **kwargs).arguments if signature else {}
        for name, value in bound.items():
            parameter = self.parameters[name]
            if parameter.kind is Parameter.VAR_POSITIONAL:
                self.rest = value
            elif parameter.kind is Parameter.VAR_KEYWORD:
                self.given |= value
            elif not _is_default(value, parameter):
                self.given[name] = value

    @property
    def first(self) -> Any:
        return self.rest[0] if self.rest else self.given.get(next(iter(self.parameters), ""))

    def leading(self, count: int) -> list[Any]:
        return [self.given.get(name) for name in list(self.parameters)[:count]]

    def without_first(self) -> dict[str, Any]:
        return {name: x for name, x in self.given.items() if name != next(iter(self.parameters))}

    def apply(self, own: Callable[..., Any]) -> Any:
        """Calls our function, less `out`. What it does not take raises TypeError, as ever."""
        signature = _signature(own)
        ours = signature.parameters if signature else {}
        keywords = {
            name: value
            for name, value in self.given.items()
            if name != "out" and (name not in _HINTS or name in ours)
        }
        if keywords.get("order") == "C":
            del keywords["order"]
        if keywords.get("dtype") is not None:
            # Here `float` is float64, and not the default float.
            keywords["dtype"] = np.dtype(keywords["dtype"])
        for name, theirs in self.parameters.items():
            # NumPy's None stands for "the usual", which is our default too.
            has_value = not any(theirs.default is x for x in (Parameter.empty, _NO_VALUE, None))
            if has_value and name in ours and name not in _HINTS:
                keywords.setdefault(name, theirs.default)
        positional = []
        for mine, theirs in zip(ours.values(), self.parameters.values(), strict=False):
            if Parameter.VAR_POSITIONAL in (mine.kind, theirs.kind) or not _is_leading(mine):
                break
            positional.append(keywords.pop(theirs.name, theirs.default))
        return own(*positional, *self.rest, **keywords)


def _is_leading(parameter: Parameter) -> bool:
    """The two libraries name their operands differently, so those are matched by position."""
    if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
        return parameter.default is Parameter.empty
    return parameter.kind is Parameter.POSITIONAL_ONLY
