"""For the package's own functions: work in Python that must be done again in each replay."""

import contextvars
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Tensor
from .._flags import current_flags
from .._gradients.tape import tapes_of
from .._trees import flatten, unflatten


class Objects(threading.local):
    """Objects with a state of their own that this thread's capture has met, by their ids."""

    def __init__(self) -> None:
        self.made: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.used: dict[int, Any] = {}
        # While this thread replays: what would take back each change to one, if it gave up.
        self.undoers: list[Callable[[], None]] | None = None


objects = Objects()
# What any function may reach through the package, and a search from the function would not find.
shared_roots: list[Any] = []


def note_made(stateful: object) -> None:
    """Each call of the captured function would make it afresh, with the same state."""
    if _core.is_capturing():
        objects.made[id(stateful)] = stateful


def outlives_call(stateful: object) -> bool:
    """Whether a capture is watching, and a replay would find another state in the object."""
    if not _core.is_capturing() or id(stateful) in objects.made:
        return False
    objects.used[id(stateful)] = stateful
    return True


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray | np.generic)


def in_replays(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls the function and, if a capture is watching, has each replay call it again.

    It may read its tensors' values, but not write them. It gives None, or arrays whose shapes and
    dtypes follow from those of its arguments. Under a capture those become tensors.
    If a gradient passes through it, it is captured like any other code.
    """
    if not _core.is_capturing():
        return function(*args, **kwargs)
    leaves, structure = flatten((args, kwargs))
    tensors = {at: leaf for at, leaf in enumerate(leaves) if isinstance(leaf, Tensor)}
    if tapes_of(*tensors.values()):
        return function(*args, **kwargs)
    places, others = list(tensors), [None if at in tensors else x for at, x in enumerate(leaves)]
    devices = [x.device for x in tensors.values()] + [x for x in others if type(x) is _core.Device]
    device = devices[0] if devices else _core.default_device()
    flags, follows_numpy = current_flags(), _core.follows_numpy()
    result_structure: Any = None
    has_numbers = False

    def call(*operands: Tensor) -> list[Tensor]:
        nonlocal result_structure, has_numbers
        given = list(others)
        for at, operand in zip(places, operands, strict=True):
            given[at] = operand
        positional, named = unflatten(structure, given)
        _core.current_flags.set(flags)
        with device:
            result = function(*positional, **named)
        results, result_structure = flatten(() if result is None else result)
        has_numbers = not all(map(_is_array, results))
        return [_core.tensor(x, device=device) for x in results if _is_array(x)]

    def call_as_captured(*operands: Tensor) -> list[Tensor]:
        followed = _core.follows_numpy()
        _core.follow_numpy(follows_numpy)
        try:
            return contextvars.copy_context().run(call, *operands)
        finally:
            _core.follow_numpy(followed)

    results = _core.call_in_replays(call_as_captured, device, *tensors.values())
    if has_numbers:
        _core.refuse_read()
    return unflatten(result_structure, results) if results else None


def _read_once(read: Callable[[Tensor], Any], x: Tensor) -> Any:
    """Gives `read(x)`. A replay in which that would give other bytes gives up."""
    seen: list[Any] = []

    def check(own: Tensor) -> None:
        found = read(own)
        if not seen:
            seen.append(found)
        elif np.asarray(found).tobytes() != np.asarray(seen[0]).tobytes():
            raise ValueError("jit: a value is not the one that was captured")

    in_replays(check, x)
    return seen[0]


def guarded(flag: Any) -> bool:
    """`bool(flag)`, for a check that seldom fails."""
    is_captured = isinstance(flag, Tensor) and _core.is_capturing()
    return bool(_read_once(bool, flag) if is_captured else flag)


def guarded_later(flag: Tensor) -> Callable[[], bool]:
    """Starts to read the flag, so that work which is queued before the wait keeps the GPU busy."""
    if not _core.is_capturing():
        flag.data()
    return partial(guarded, flag)


def guarded_if_on_host(x: Tensor | NDArray[Any]) -> Tensor | NDArray[Any]:
    """For what `array_of` gave, where an array would be computed with in another way.

    A capture sees no tensor as being on the host, and so would give other bits.
    """
    if not (isinstance(x, Tensor) and _core.is_capturing()):
        return x
    values = _read_once(lambda own: _core.is_on_host(own) and own.dataSync(), x)
    return x if values is False else values
