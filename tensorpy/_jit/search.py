"""What a function can reach, through its closure, its globals, containers and attributes."""

import contextlib
import dis
import functools
import itertools
import numbers
import operator
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import Tensor, outline_of

# A search takes about two microseconds for each link.
_MAX_LINKS, _MAX_ITEMS = 20_000, 4096
_LIBRARIES = sys.stdlib_module_names | {"numpy", "tensorpy"}
_NAMESPACES = ("types", "argparse")
_PLAIN = (type(None), numbers.Number, str, bytes, slice, range, Enum, np.generic, np.dtype)
CONTAINERS = (dict, list, tuple, deque, set, frozenset)
_LOADS = {
    f"LOAD_{kind}" for kind in ("ATTR", "CONST", "DEREF", "GLOBAL", "METHOD", "NAME", "SUPER_ATTR")
}
_WRAPPED = {
    MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget",),
}

Getter: TypeAlias = Callable[[Any, Any], Any]
# `get(parent, key)` gives a child. The name is that by which a user's code would look it up.
_Way: TypeAlias = tuple[Getter, Any, str | None]


class Link(NamedTuple):
    """The parent and the child are numbers of objects."""

    parent: int
    get: Getter
    key: Any
    name: str | None
    child: int


def is_plain(value: object) -> bool:
    """Whether its text tells all that there is to it."""
    if type(value) is tuple:
        return all(issubclass(type(item), _PLAIN) for item in value)
    return issubclass(type(value), _PLAIN)


_OUTLINE: _Way = outline_of, None, None


def _class_of(instance: Any, unused: None) -> type:
    return type(instance)


def _free_variable(function: Any, number: int) -> Any:
    return function.__closure__[number].cell_contents


def _global(function: Any, name: str) -> Any:
    return function.__globals__[name]


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


def _only_counts(load: dis.Instruction, following: Iterable[dis.Instruction]) -> bool:
    """Whether the instructions after the load of a name are those of `name += 1`."""
    steps = (
        each
        for each in following
        if each.opname not in ("COPY", "SWAP", "BINARY_SUBSCR") and each.argrepr != "[]"
    )
    amount, addition, store = (next(steps, None) for _ in range(3))
    if not (amount and addition and store and type(amount.argval) is int):
        return False
    is_key = load.opname == "LOAD_CONST"
    is_same = "STORE" in store.opname and store.argval == (None if is_key else load.argval)
    return addition.argrepr in ("+", "+=") and is_same


@functools.lru_cache(maxsize=1024)
def _names_read_by(code: CodeType) -> tuple[str, ...]:
    """Variables, attributes and keys. A count of calls that nothing else reads is left out."""
    instructions, names = list(dis.get_instructions(code)), list[str]()
    for at, each in enumerate(instructions, 1):
        if isinstance(each.argval, CodeType):
            names += _names_read_by(each.argval)
        elif each.opname in _LOADS and isinstance(each.argval, str):
            names += [] if _only_counts(each, instructions[at : at + 9]) else [each.argval]
    return tuple(dict.fromkeys(names))


def _ways_from_instance(instance: Any) -> Iterator[_Way]:
    kind = type(instance)
    package = package_of(kind.__module__)
    is_users = package not in _LIBRARIES or package in _NAMESPACES
    if not is_users and package != "tensorpy":
        return
    names = list(vars(instance)) if kind.__dictoffset__ else []
    for base in kind.__mro__:
        names += [name for name, x in vars(base).items() if type(x) is MemberDescriptorType]
    # The recordings of another function under `jit` are no part of this one.
    if kind.__module__.startswith(str(__package__)):
        names = ["function"]
    yield from ((getattr, name, name if is_users else None) for name in names)
    if is_users and kind.__dictoffset__:
        yield outline_of, "__dict__", None
    yield _class_of, None, None


class Search:
    """The objects that can be reached from some roots, nearest first.

    `names` are those that the users' functions among them may read. Only by those does it enter
    a class or a module, so it leaves out the methods that no such function calls.
    """

    def __init__(self, roots: Sequence[Any]) -> None:
        self.objects: list[Any] = [roots]
        self.links: list[Link] = []
        self.names = {"__call__"}
        self._numbers = {id(roots): 0}
        # The classes and modules that have a member of each name that is not yet among those.
        self._holders: dict[str, list[int]] = {}
        for parent, source in enumerate(self.objects):
            # Any object may be met, and a proxy may raise anything.
            with contextlib.suppress(Exception):
                for way in itertools.islice(self._ways_from(parent, source), _MAX_ITEMS):
                    self._follow(parent, *way)
            if len(self.links) > _MAX_LINKS:
                break

    def _follow(self, parent: int, get: Getter, key: Any, name: str | None) -> None:
        try:
            target = get(self.objects[parent], key)
        except (AttributeError, LookupError, ValueError):
            return
        child = len(self.objects)
        # Equal numbers may be one object, and still change apart.
        if not is_plain(target):
            child = self._numbers.setdefault(id(target), child)
        if child == len(self.objects):
            self.objects.append(target)
        self.links.append(Link(parent, get, key, name, child))

    def _ways_from(self, number: int, source: Any) -> Iterable[_Way]:
        kind = type(source)
        if is_plain(source) or kind is Tensor or issubclass(kind, np.ndarray):
            return ()
        # The shape of one of tensorpy.numpy's arrays can be set.
        if issubclass(kind, Tensor | set | frozenset):
            return [_OUTLINE]
        if kind is FunctionType:
            return self._ways_from_function(source)
        if kind in _WRAPPED:
            return [(getattr, name, None) for name in _WRAPPED[kind]]
        if issubclass(kind, dict):
            keys = list(itertools.islice(dict.keys(source), _MAX_ITEMS))
            return [_OUTLINE, *((dict.get, k, k if isinstance(k, str) else None) for k in keys)]
        if issubclass(kind, list | tuple | deque):
            items = ((operator.getitem, at, None) for at in range(len(source)))
            return itertools.chain([_OUTLINE], items)
        if issubclass(kind, ModuleType):
            return self._ways_by_name(number, [(source.__name__, source)])
        if issubclass(kind, type):
            return self._ways_by_name(number, [(base.__module__, base) for base in source.__mro__])
        return _ways_from_instance(source)

    def _ways_by_name(self, number: int, owners: list[tuple[str, Any]]) -> Iterator[_Way]:
        members = [vars(owner) for module, owner in owners if package_of(module) not in _LIBRARIES]
        for name in dict.fromkeys(itertools.chain(*members)):
            if name in self.names:
                yield getattr, name, name
            else:
                self._holders.setdefault(name, []).append(number)

    def _ways_from_function(self, function: FunctionType) -> Iterator[_Way]:
        code = function.__code__
        is_users = package_of(function.__globals__.get("__name__")) not in _LIBRARIES
        for number, name in enumerate(code.co_freevars):
            yield _free_variable, number, name if is_users else None
        if not is_users:
            return
        names = _names_read_by(code)
        self.names.update(names)
        for name in dict.fromkeys([*names, *code.co_names]):
            if name in function.__globals__:
                yield _global, name, name
        yield from ((getattr, name, None) for name in ("__defaults__", "__kwdefaults__"))
        for name in names:
            for holder in self._holders.pop(name, ()):
                self._follow(holder, getattr, name, name)

    def links_towards(self, ends: set[int]) -> list[Link]:
        """Those from which one of these objects can be reached, in the order of the search."""
        parents: dict[int, list[int]] = {}
        for link in self.links:
            parents.setdefault(link.child, []).append(link.parent)
        leading, waiting = set(ends), list(ends)
        while waiting:
            new = set(parents.get(waiting.pop(), ())) - leading
            leading |= new
            waiting += new
        return [link for link in self.links if link.child in leading]
