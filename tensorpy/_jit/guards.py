"""Noticing that a name which a function reads has been bound to something else.

A replay runs none of the function's Python, so it follows the paths that a search has found.
"""

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core import Tensor, first_change, outline_of
from .search import CONTAINERS, Getter, Link, Search, is_plain

# Each replay compares the settings, so only the nearest are watched.
_MAX_SETTINGS = 100
# As in binding/jit/guards.c.
_ANYTHING, _JOINED, _REFERENCED, _SAME = range(4)


def reference_to(value: Any) -> Callable[[], Any]:
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


def _is_setting(parent: Any, value: Any) -> bool:
    is_function = callable(value) and not issubclass(type(parent), type)
    return is_function or is_plain(value) or type(value) is np.ndarray


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and is_plain(a) and repr(a) == repr(b))


def _has_changed(search: Search, link: Link) -> bool:
    try:
        return not _is_same(
            link.get(search.objects[link.parent], link.key), search.objects[link.child]
        )
    except (AttributeError, LookupError):
        return True


def _unnamed_settings(search: Search) -> Iterator[int]:
    """The items and outlines of what the code reads by name, but for its own logs and counts."""
    objects = search.objects
    named = [link for link in search.links if link.name in search.names]
    read, read_by_key = {link.child for link in named}, {link.parent for link in named}
    read.update(link.child for link in search.links if link.parent == 0)
    logs = set()
    for link in search.links:
        parent = objects[link.parent]
        if link.parent not in read or link.parent in logs:
            continue
        if link.get is outline_of:
            if _has_changed(search, link):
                logs.add(link.parent)
            else:
                yield link.child
        elif issubclass(type(parent), CONTAINERS) and not (
            link.name and link.parent in read_by_key
        ):
            read.add(link.child)
            is_count = link.name and _has_changed(search, link)
            if _is_setting(parent, objects[link.child]) and not is_count:
                yield link.child


class Guards:
    """The paths to what a call has just used, as a search from before that call found them.

    Settings are watched too: the numbers, text, functions and NumPy arrays that its code reads,
    by name or from a container.
    """

    def __init__(self, search: Search, is_used: Callable[[Any], bool]) -> None:
        objects = search.objects
        settings = [
            link.child
            for link in search.links
            if link.name in search.names and _is_setting(objects[link.parent], objects[link.child])
        ]
        used = {number for number, x in enumerate(objects) if is_used(x)}
        ends = {*settings[:_MAX_SETTINGS], *used}
        ends.update(itertools.islice(_unnamed_settings(search), _MAX_SETTINGS))
        # However far it is, an item that joins those which were used would be used too.
        holders = {link.child for link in search.links_towards(used)}
        ends.update(
            link.child
            for link in search.links
            if link.get is outline_of
            and link.parent in holders
            and issubclass(type(objects[link.parent]), (Tensor, *CONTAINERS))
        )
        # Each step finds one object, and step 0 is the roots.
        steps: list[tuple[int, Getter, Any, int, Any]] = []
        self._names: list[str | None] = [None]
        found_at = {0: 0}
        for link in search.links_towards(ends):
            parent, at, child = found_at[link.parent], len(steps) + 1, objects[link.child]
            check: tuple[int, Any] = _ANYTHING, None
            if found_at.setdefault(link.child, at) != at:
                check = _JOINED, found_at[link.child]
            elif link.child in ends:
                check = (_SAME, child) if is_plain(child) else (_REFERENCED, reference_to(child))
            steps.append((parent, link.get, link.key, *check))
            self._names.append(link.name or self._names[parent])
        self._steps = tuple(steps)

    def find_change(self, roots: Sequence[Any]) -> str | None:
        """The name that now leads elsewhere, if there is one."""
        at = first_change(self._steps, roots, _is_same)
        return (self._names[at] or "an argument") if at else None
