"""Writing and picking by masks and flat indices."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions import hosting
from .._functions.arguments import device_of, is_scalar, tensors_of, tensors_or_scalars
from .._functions.indexing import (
    along_or_flat,
    beside,
    brought_in_range,
    by_mode,
    check_mode,
    integer_array,
    taken,
)
from .._functions.manipulation import common_shape
from .._functions.remapping import repeated_to
from .._functions.results import check_cast, store
from .._functions.searching import true_positions
from .._indexing import writing
from .._indexing.indices import InRange
from .._indexing.selection import flat_selection
from .._jit.steps import guarded

__all__ = [
    "choose",
    "compress",
    "copyto",
    "extract",
    "fill_diagonal",
    "place",
    "put",
    "putmask",
    "select",
]

Mode = Literal["raise", "wrap", "clip"]
_Writer = TypeVar("_Writer", bound=Callable[..., None])


def _writes_to_first(function: _Writer) -> _Writer:
    """Checks the target. NumPy writes to one of its own arrays, with the values that we read."""
    op, name = function.__name__, function.__code__.co_varnames[0]

    @functools.wraps(function)
    def write(*args: Any, **kwargs: Any) -> None:
        target = args[0] if args else kwargs.get(name)
        if isinstance(target, np.ndarray):
            hosting.read(getattr(np, op), args, kwargs)
        elif not isinstance(target, Tensor):
            raise TypeError(f"{op}: writes to an array, not {type(target).__name__}")
        elif not _core.is_writable(target):
            raise ValueError(f"{op}: the array to write to is read-only")
        else:
            function(*args, **kwargs)

    return cast("_Writer", write)


def _values_for(x: Tensor, values: ArrayLike) -> Tensor:
    return asarray(values, x.dtype, device=x.device)


def _safe_values_for(op: str, x: Tensor, values: ArrayLike) -> Tensor:
    """A scalar or a list takes the dtype, but an array must fit it."""
    if isinstance(values, Tensor | np.ndarray) and values.ndim:
        check_cast(op, values.dtype, x.dtype, "safe")
    return _values_for(x, values)


def _mask_for(op: str, x: Tensor, mask: ArrayLike) -> Tensor:
    flags = asarray(mask, _core.bool, device=x.device)
    if flags.size != x.size:
        raise ValueError(f"{op}: a mask of {flags.size} elements does not fit {x.size}")
    return _core.reshape(flags, x.shape)


@_writes_to_first
def put(a: Tensor, ind: ArrayLike, v: ArrayLike, mode: Mode = "raise") -> None:
    """Store the values, which repeat if they are too few, at these indices in C order."""
    indices, values = by_mode("put", ind, a.size, mode, a.device), _values_for(a, v)
    shape = indices.shape
    if a.size == 0 and 0 not in shape:
        raise IndexError("put: the array is empty, so every index is out of bounds")
    if values.size and 0 not in shape:
        writing.write(flat_selection(a, indices), repeated_to(values, shape))


@_writes_to_first
def putmask(a: Tensor, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where the mask is true, store what the values would have there if they repeated."""
    flags = _mask_for("putmask", a, mask)
    if (source := _safe_values_for("putmask", a, values)).size:
        _core.write_where(a, flags, repeated_to(source, a.shape))


@_writes_to_first
def place(arr: Tensor, mask: ArrayLike, vals: ArrayLike) -> None:
    """Where the mask is true, store the values one after another. They repeat if too few."""
    flags, values = _mask_for("place", arr, mask), _safe_values_for("place", arr, vals)
    if values.size > 1:
        counts = _core.scan("place", asarray(_core.reshape(flags, -1), _core.int32), 0, False)
        values = _core.gather(values, (counts - 1) % values.size)
    if values.size:
        _core.write_where(arr, flags, repeated_to(values, arr.shape))
    elif _core.any(flags):
        raise ValueError("place: the mask selects elements, but there are no values")


@_writes_to_first
def copyto(
    dst: Tensor, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True
) -> None:
    """Store values that broadcast to the tensor: everywhere, or where a mask is true."""
    if type(src) in (int, float, complex):
        src = asarray(src, _core.result_type(dst, src), device=dst.device)
    _, values = tensors_of(dst, src)
    while values.ndim > dst.ndim and len(values) == 1:
        values = values[0]
    with dst.device:
        store("copyto", values, dst, where=where, casting=casting, broadcasts=True)


@_writes_to_first
def fill_diagonal(a: Tensor, val: ArrayLike, wrap: bool = False) -> None:
    """Store values along the main diagonal. With `wrap`, that of a tall matrix starts again."""
    if a.ndim < 2:
        raise ValueError(f"fill_diagonal: the array must be at least 2-d, not of shape {a.shape}")
    if a.ndim > 2 and len(set(a.shape)) > 1:
        raise ValueError(f"fill_diagonal: the axes of {a.shape} must be of equal length")
    values = _values_for(a, val)
    if values.size == 0 or a.size == 0:
        return
    if wrap and a.shape[0] > a.shape[1]:
        steps = InRange(_core.counter(a.size, a.device)[:: a.shape[1] + 1])
        writing.write(flat_selection(a, steps), repeated_to(values, steps.shape))
    else:
        offset, strides = _core.layout(a)
        diagonal = _core.strided(a, [min(a.shape)], [sum(strides)], offset)
        diagonal[...] = repeated_to(values, diagonal.shape)


def _first_true(conditions: Sequence[Tensor], choices: Sequence[Any]) -> Tensor:
    """The last choice has no condition. Python's numbers take the dtype of the rest."""
    operands = tensors_or_scalars(*conditions[:1], *choices)[len(conditions[:1]) :]
    dtype, device = _core.result_type(*operands), device_of(*conditions, *operands)
    *others, result = (asarray(x, dtype, device=device) for x in operands)
    for condition, choice in zip(conditions[::-1], others[::-1], strict=True):
        result = _core.where(condition, choice, result)
    return result


def select(condlist: Any, choicelist: Any, default: ArrayLike = 0) -> Tensor:
    """At each element, the choice that goes with the first true condition, or else `default`."""
    if len(condlist) != len(choicelist):
        raise ValueError(f"select: {len(condlist)} conditions do not fit {len(choicelist)} choices")
    if len(condlist) == 0:
        raise ValueError("select: needs at least one condition")
    conditions = [beside(x, *condlist, *choicelist) for x in condlist]
    for index, condition in enumerate(conditions):
        if condition.dtype != _core.bool:
            raise TypeError(f"select: condition {index} must hold bools, not {condition.dtype}")
    return _first_true(conditions, [*choicelist, default])


def choose(a: ArrayLike, choices: Any, out: Tensor | None = None, mode: Mode = "raise") -> Tensor:
    """At each element, that of the choice which `a` names there. All of them broadcast."""
    check_mode("choose", mode)
    count, array = len(choices), integer_array("choose", "the indices", a)
    if count == 0:
        raise ValueError("choose: needs at least one choice")
    if mode == "raise" and array.size and guarded(((array < 0) | (array >= count)).any()):
        raise ValueError(f"choose: an index names none of the {count} choices")
    is_table = isinstance(choices, Tensor | np.ndarray) or all(map(is_scalar, choices))
    device = device_of(a, *([choices] if is_table else choices)) or _core.default_device()
    indices = asarray(brought_in_range(array, count, mode, device), _core.int32)
    if is_table:
        table = asarray(choices, device=device)
        shape = common_shape("choose", [indices.shape, table.shape[1:]])
        within = _core.broadcast_to(_core.addresses(table[0, ...]), shape)
        positions = indices * _core.layout(table)[1][0] + within
        result = _core.gather(_core.flat_base(table), positions)
    else:
        # The first choice is tested too, so that the result has the shape of the indices.
        result = _first_true([indices == i for i in range(count)], [*choices, choices[0]])
    return store("choose", result, out, casting="unsafe")


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """The slices along an axis at which the condition is true. It may stop short of the end."""
    x, axis = along_or_flat("compress", beside(a, condition), axis)
    flags, length = asarray(condition, _core.bool, device=x.device), x.shape[axis]
    if flags.ndim != 1:
        raise ValueError(f"compress: the condition needs one axis, not shape {flags.shape}")
    if flags.size > length and _core.any(flags[length:]):
        raise IndexError(f"compress: the condition is true out of bounds for an axis of {length}")
    result = taken(x, InRange(true_positions(flags[:length])), axis)
    return store("compress", result, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Tensor:
    """The elements at which the condition is true, with both counted in C order."""
    return compress(_core.reshape(beside(condition, arr), -1), arr)
