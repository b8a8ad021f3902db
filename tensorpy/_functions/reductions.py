"""The engine's reductions, with NumPy's `out=`, `initial=` and `where=`."""

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray
from .._wrapping import with_shortcut
from .arguments import MAX_ELEMENTS, Integers, axes_of, device_of
from .results import ABSENT, check_cast, mask_over, store

__all__ = ["all", "any", "argmax", "argmin", "max", "min", "minmax", "prod", "sum"]

# The op that each combines elements with, and its identity.
_STEPS: dict[Callable[..., Tensor], tuple[Callable[..., Tensor], bool | None]] = {
    _core.sum: (_core.add, False),
    _core.prod: (_core.multiply, True),
    _core.max: (_core.maximum, None),
    _core.min: (_core.minimum, None),
    _core.all: (_core.logical_and, True),
    _core.any: (_core.logical_or, False),
}


def reduced_axes(op: str, axis: Any, rank: int) -> tuple[int, ...]:
    """As in NumPy, a 0-d tensor takes the axis 0 or -1."""
    return () if rank == 0 and axis in (0, -1) else axes_of(op, axis, rank)


def dtype_beside(x: Tensor, out: Any) -> Any:
    """With no `dtype=`, a reduction or a scan computes in what holds both its input and `out`."""
    if not hasattr(out, "dtype"):
        return None
    if {x.dtype.kind, out.dtype.kind} == {"i", "u"}:
        # Sums and products wrap to the same bits in either sign.
        return _core.int64
    return _core.result_type(x.dtype, out.dtype)


def initial_of(op: str, initial: Any, like: Tensor) -> Tensor:
    start = asarray(initial, like.dtype, device=like.device)
    if start.ndim:
        raise ValueError(f"{op}: initial= takes one value, not a sequence of shape {start.shape}")
    return start


def reduce_with(
    builtin: Callable[..., Tensor],
    a: ArrayLike,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: Any,
    initial: Any,
    where: Any,
) -> Tensor:
    """One of the engine's reductions, with all the options of `ufunc.reduce`."""
    op, (combine, identity) = builtin.__name__, _STEPS[builtin]
    x = asarray(a, device=device_of(a, where, out))
    axes = reduced_axes(op, axis, x.ndim)
    options: dict[str, Any] = {"keepdims": keepdims is not ABSENT and bool(keepdims)}
    if builtin in (_core.sum, _core.prod):
        options["dtype"] = dtype_beside(x, out) if dtype is None else dtype
    elif dtype is not None:
        x = asarray(x, dtype)
    has_initial = initial is not ABSENT and initial is not None
    has_start = has_initial or (identity is not None and initial is ABSENT)
    if where is not ABSENT and where is not True:
        if not has_start:
            raise ValueError(f"{op}: has no identity, so where= needs initial=")
        mask = mask_over(op, where, x)
        x = _core.where(mask, x, initial_of(op, initial, x) if identity is None else identity)
    if math.prod(x.shape[each] for each in axes) == 0:
        if not has_start:
            raise ValueError(f"{op}: has no identity, so no value over an empty axis of {x.shape}")
        if identity is None:
            builtin, combine, options["dtype"] = _core.sum, _core.add, x.dtype
    result = builtin(x, axes, **options)
    if has_initial:
        result = combine(initial_of(op, initial, result), result)
    return store(op, result, out, casting="unsafe")


def count_true(mask: Tensor, axis: Integers | None, keepdims: bool) -> Tensor:
    """In int32, which is the quicker, unless these are more pairs than that can count."""
    dtype = _core.int32 if mask.size <= MAX_ELEMENTS else _core.int64
    return _core.sum(mask, axis, dtype, keepdims=keepdims)


@with_shortcut(_core.sum, 1, 3, "axis", "dtype", "keepdims")
def sum(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """Add up the elements. Integers add up in 64 bits."""
    return reduce_with(_core.sum, a, axis, dtype, out, keepdims, initial, where)


@with_shortcut(_core.prod, 1, 3, "axis", "dtype", "keepdims")
def prod(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """Multiply the elements. Integers multiply in 64 bits."""
    return reduce_with(_core.prod, a, axis, dtype, out, keepdims, initial, where)


@with_shortcut(_core.min, 1, 2, "axis", "keepdims")
def min(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The smallest element; NaN wins."""
    return reduce_with(_core.min, a, axis, None, out, keepdims, initial, where)


@with_shortcut(_core.max, 1, 2, "axis", "keepdims")
def max(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The largest element; NaN wins."""
    return reduce_with(_core.max, a, axis, None, out, keepdims, initial, where)


def minmax(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: Any = ABSENT,
    where: ArrayLike = ABSENT,
) -> tuple[Tensor, Tensor]:
    """The smallest and the largest element. `out` is a pair, and `initial` may be one."""
    x = _core.tensor(a) if isinstance(a, Tensor) else _core.asarray(a)
    outs, starts = out or (None, None), initial if isinstance(initial, tuple) else (initial,) * 2
    least, greatest = (
        reduce_with(reduction, x, axis, None, own, keepdims, start, where)
        for reduction, own, start in zip((_core.min, _core.max), outs, starts, strict=True)
    )
    return least, greatest


@with_shortcut(_core.any, 1, 2, "axis", "keepdims")
def any(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """Whether any element is true."""
    return reduce_with(_core.any, a, axis, None, out, keepdims, ABSENT, where)


@with_shortcut(_core.all, 1, 2, "axis", "keepdims")
def all(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """Whether every element is true."""
    return reduce_with(_core.all, a, axis, None, out, keepdims, ABSENT, where)


def _index_of(builtin: Callable[..., Tensor], a: Any, axis: Any, out: Any, keepdims: Any) -> Tensor:
    op = builtin.__name__
    if hasattr(out, "dtype"):
        check_cast(op, out.dtype, _core.int64, "safe")
    result = builtin(asarray(a, device=device_of(a, out)), axis, keepdims=keepdims)
    return store(op, result, out, casting="unsafe")


@with_shortcut(_core.argmin, 1, 2, "axis", "keepdims")
def argmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = ABSENT
) -> Tensor:
    """The index of the first smallest element, or first NaN."""
    return _index_of(_core.argmin, a, axis, out, keepdims)


@with_shortcut(_core.argmax, 1, 2, "axis", "keepdims")
def argmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = ABSENT
) -> Tensor:
    """The index of the first largest element, or first NaN."""
    return _index_of(_core.argmax, a, axis, out, keepdims)
