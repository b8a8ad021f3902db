"""The methods that apply a ufunc to its own results: `reduce`, `accumulate`, `reduceat` and `at`.

The common ones have kernels. Any other associative ufunc combines pairs, in a number of passes that
grows with the logarithm of the length. The rest take a pass for each step.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor, asarray, int32
from .._core import where as select
from .._functions.arguments import axis_of, operands_of, tensors_of
from .._functions.indexing import integer_array, taken
from .._functions.manipulation import moveaxis
from .._functions.reductions import dtype_beside, initial_of, reduce_with, reduced_axes
from .._functions.results import ABSENT, Unsupported, mask_over, store
from .._functions.scans import cumulative_prod, cumulative_sum, running_extremes
from .._indexing import writing
from .._indexing.along_axis import AxisSelection, selection_of
from .._indexing.combining import add_by_counts, combine_at
from .._indexing.indices import InRange
from .calls import Operation, outputs_of

_Step = Callable[..., Tensor]

_REDUCTIONS: dict[str, Any] = {
    "add": _core.sum,
    "multiply": _core.prod,
    "maximum": _core.max,
    "minimum": _core.min,
    "logical_and": _core.all,
    "logical_or": _core.any,
}
_ASSOCIATIVE = {
    *_REDUCTIONS,
    *("logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor", "fmax", "fmin", "gcd", "lcm"),
    *("hypot", "logaddexp", "logaddexp2"),
}
# Integers of either sign give the same bits.
_WRAPPING = {"add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"}
_ON_BOOLS = {
    **dict.fromkeys(("add", "logical_or"), "bitwise_or"),
    **dict.fromkeys(("multiply", "logical_and"), "bitwise_and"),
    "logical_xor": "bitwise_xor",
}
# Each step is a kernel, so a longer chain is work for the host.
_MAX_STEPS = 256
_KINDS_WITHIN = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def _empty_like(x: Tensor) -> Tensor:
    return _core.zeros(0, x.dtype, device=x.device)


def _in_own_dtype(op: str, name: str, function: _Step, x: Tensor, dtype: Any, out: Any) -> Tensor:
    """The elements in a dtype that the function both takes and gives."""
    given = dtype_beside(x, out) if dtype is None else _core.result_type(dtype)
    if given is None and name in ("add", "multiply") and x.dtype.kind in "biu":
        given = _core.uint64 if x.dtype.kind == "u" else _core.int64
    like = _empty_like(x) if given is None else _core.zeros(0, given, device=x.device)
    result = function(like, like).dtype
    if result != like.dtype and (
        dtype is not None or (result.kind == "b" and not name.startswith("logical"))
    ):
        raise TypeError(f"{op}: gives {result} for {like.dtype}, so it cannot take its own results")
    return asarray(x, result)


def _check_steps(op: str, count: int) -> None:
    if count > _MAX_STEPS:
        raise Unsupported(f"{op}: takes {count} steps, each after the last")


def _fold_segments(
    op: str,
    step: _Step,
    is_associative: bool,
    first: Tensor,
    rows: Tensor,
    starts: Tensor,
    counts: Tensor,
    longest: int,
) -> Tensor:
    """Takes `rows[start : start + count]` into each row of `first`, in order."""
    if not is_associative:
        _check_steps(op, longest)
    result, spread = first, (..., *[None] * (rows.ndim - 1))
    for number in range(longest.bit_length() if is_associative else longest):
        width = 1 << number if is_associative else 1
        if width > 1:
            # Now each row stands for `width` of them, and a count has a bit for each width.
            rows = step(rows[: -width // 2], rows[width // 2 :])
        takes = counts & width != 0 if is_associative else counts > number
        chosen = taken(rows, InRange(_core.minimum(starts, len(rows) - 1)), 0)
        result = select(takes[spread], step(result, chosen), result)
        starts = select(takes, starts + width, starts)
        # Unfused, every pass runs the same shaders.
        _core.start(rows, result, starts)
    return result


def _fold_rows(op: str, name: str, function: _Step, rows: Tensor) -> Tensor:
    """All of the rows, of which there is at least one."""
    if name == "subtract" and len(rows) > 1:
        return rows[0] - _core.sum(rows[1:], 0, rows.dtype)
    if name not in _ASSOCIATIVE:
        _check_steps(op, len(rows) - 1)
        result = _core.tensor(rows[0])
        for row in rows[1:]:
            result = function(result, row)
            _core.start(result)
        return result
    leftovers = []
    while len(rows) > 1:
        if len(rows) % 2:
            leftovers.append(rows[-1])
        rows = function(rows[:-1:2], rows[1::2])
        _core.start(rows)
    result = _core.tensor(rows[0])
    for row in reversed(leftovers):
        result = function(result, row)
        _core.start(result)
    return result


def reduce(
    operation: Operation,
    function: _Step,
    array: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = ABSENT,
    where: Any = True,
) -> Any:
    name, op, (out,) = operation.name, f"{operation.name}.reduce", outputs_of(operation, out)
    if name in _REDUCTIONS:
        return reduce_with(_REDUCTIONS[name], array, axis, dtype, out, keepdims, initial, where)
    x = _in_own_dtype(op, name, function, asarray(array), dtype, out)
    axes = reduced_axes(op, axis, x.ndim)
    if len(axes) > 1 and name not in _ASSOCIATIVE:
        raise ValueError(f"{op}: is not reorderable, so it takes at most one axis")
    identity = operation.model.identity
    # By NumPy's cast, since the identity of `bitwise_and` is -1 in any dtype.
    neutral = None if identity is None else asarray(np.array(identity).astype(x.dtype))
    start = neutral if initial is ABSENT else None
    if initial is not ABSENT and initial is not None:
        start = initial_of(op, initial, x)
    if where is not True:
        if start is None:
            raise ValueError(f"{op}: has no identity, so where= needs initial=")
        if name not in _ASSOCIATIVE and name != "subtract":
            raise Unsupported(f"{op}: no value stands for an element that where= leaves out")
        # Those that have no identity give the same for a value that they have taken already.
        absent = 0 if name == "subtract" else start if neutral is None else neutral
        x = select(mask_over(op, where, x), x, absent)
    kept = [length for axis, length in enumerate(x.shape) if axis not in axes]
    count = math.prod(x.shape[axis] for axis in axes)
    rows = _core.reshape(moveaxis(x, axes, range(len(axes))), (count, *kept))
    if start is None and count == 0:
        raise ValueError(f"{op}: has no identity, so no value over an empty axis of {x.shape}")
    if start is not None and name in _ASSOCIATIVE and count:
        result = function(start, _fold_rows(op, name, function, rows))
    elif start is not None:
        first = _core.broadcast_to(start, (1, *kept))
        result = _fold_rows(op, name, function, _core.concat([first, rows]))
    else:
        result = _fold_rows(op, name, function, rows)
    if keepdims is not ABSENT and keepdims:
        result = _core.reshape(result, [1 if i in axes else n for i, n in enumerate(x.shape)])
    return store(op, result, out, casting="unsafe")


def _one_axis(op: str, x: Tensor, axis: Any) -> int:
    if x.ndim == 0:
        raise TypeError(f"{op}: needs an array with an axis, not a scalar")
    axes = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    if len(axes) != 1:
        raise ValueError(f"{op}: takes one axis, not {axis!r} of shape {x.shape}")
    return axis_of(op, axes[0], x.ndim)


def _fold_from(
    op: str, name: str, function: _Step, rows: Tensor, starts: Tensor, counts: Tensor, longest: int
) -> Tensor:
    """For each start, that row and `count` more."""
    first = taken(rows, InRange(starts), 0)
    if name == "subtract":
        name, function, rows = "add", _core.add, -rows
    is_associative = name in _ASSOCIATIVE
    return _fold_segments(op, function, is_associative, first, rows, starts + 1, counts, longest)


def accumulate(
    operation: Operation,
    function: _Step,
    array: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    name, op, (out,) = operation.name, f"{operation.name}.accumulate", outputs_of(operation, out)
    x = _in_own_dtype(op, name, function, asarray(array), dtype, out)
    axis = _one_axis(op, x, axis)
    if name in ("add", "multiply"):
        scan = cumulative_sum if name == "add" else cumulative_prod
        result = scan(x, axis=axis, dtype=x.dtype)
    elif name in _REDUCTIONS:
        result = running_extremes(op, x, axis, name in ("maximum", "logical_or"))
    elif x.size == 0:
        result = _core.tensor(x)
    else:
        rows = moveaxis(x, axis, 0)
        counts = _core.counter(len(rows), x.device)
        starts = _core.zeros(len(rows), int32, device=x.device)
        folded = _fold_from(op, name, function, rows, starts, counts, len(rows) - 1)
        result = _core.tensor(moveaxis(folded, 0, axis))
    return store(op, result, out, casting="unsafe")


def reduceat(
    operation: Operation,
    function: _Step,
    array: Any,
    /,
    indices: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    name, op, (out,) = operation.name, f"{operation.name}.reduceat", outputs_of(operation, out)
    x = _in_own_dtype(op, name, function, asarray(array), dtype, out)
    axis = _one_axis(op, x, axis)
    rows, given = moveaxis(x, axis, 0), integer_array(op, "indices", indices)
    if given.ndim != 1:
        raise ValueError(f"{op}: indices must have one axis, not shape {given.shape}")
    if given.size and ((given < 0) | (given >= len(rows))).any():
        raise IndexError(f"{op}: an index is outside [0, {len(rows)})")
    starts = asarray(given, int32, device=x.device)
    if given.size and x.size:
        ends = _core.concat([starts[1:], _core.full(1, len(rows), int32, device=x.device)])
        counts = _core.maximum(ends - starts - 1, 0)
        folded = _fold_from(op, name, function, rows, starts, counts, int(_core.max(counts)))
    else:
        folded = _core.zeros((given.size, *rows.shape[1:]), x.dtype, device=x.device)
    return store(op, _core.tensor(moveaxis(folded, 0, axis)), out, casting="unsafe")


def at(operation: Operation, function: _Step, a: Tensor, key: Any, /, *b: Any) -> None:
    name, op = operation.name, f"{operation.name}.at"
    # NumPy makes an array of a Python integer here, so one that the dtype cannot hold wraps.
    wraps = name in _WRAPPING and a.dtype.kind in "iu"
    operands = (tensors_of if wraps else operands_of)(a, *b)[1:]
    if wraps and operands[0].dtype.kind in "iu":
        operands = [asarray(operands[0], a.dtype)]
    dtype = function(*map(_empty_like, (a, *operands))).dtype
    # If so, a cast at the end gives what NumPy's cast after each step does.
    keeps_kind = dtype.kind in _KINDS_WITHIN[a.dtype.kind]
    if name in ("add", "subtract") and keeps_kind and a.dtype.kind != "b":
        values = asarray(operands[0], a.dtype)
        name, function, operands = "add", _core.add, [values if name == "add" else -values]
        dtype = a.dtype

    def step(*inputs: Tensor) -> Tensor:
        return asarray(function(*inputs[: operation.model.nin]), a.dtype)

    items = key if isinstance(key, tuple) else (key,)
    if all(item is None or item is ... or isinstance(item, int | slice) for item in items):
        a[key] = step(a[key], *operands)
        return None
    selection = selection_of(a, key)
    adds = name == "add" and dtype == a.dtype
    if adds and isinstance(selection, AxisSelection) and add_by_counts(selection, operands[0]):
        return None
    positions = selection.positions(wait=True)
    given = _core.broadcast_to(operands[0], positions.shape) if operands else positions
    if positions.size == 0:
        return None
    if operands and keeps_kind and (dtype.kind == "b") == (a.dtype.kind == "b"):
        # Rounding keeps the order of floats, but wrapping does not keep that of integers.
        working = a.dtype if a.dtype.kind == "f" else dtype
        values = asarray(operands[0] if operands[0].size == 1 else given, working)
        like = _ON_BOOLS.get(name, name) if dtype.kind == "b" else name
        if combine_at(like, function, selection.view, positions, values):
            return None
    keys, values = writing.in_order(positions, given)
    starts, ends = (_core.search(op, keys, keys, side) for side in (False, True))
    counts, first = ends - starts, _core.gather(_core.flat_base(selection.view), keys)
    is_associative = keeps_kind and name in _ASSOCIATIVE
    longest = int(_core.max(counts))
    result = _fold_segments(op, step, is_associative, first, values, starts, counts, longest)
    return _core.scatter(selection.view, keys, result)
