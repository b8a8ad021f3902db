"""Constants, and tensors made from a rule."""

import math
import numbers
from fractions import Fraction
from math import e, inf, nan, pi
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Device, Tensor, asarray, counter, result_type, where
from .arguments import (
    Integers,
    axis_of,
    check_size,
    device_of,
    integer_of,
    is_sequence,
    operands_of,
    size_of,
    tensors_of,
)
from .dtypes import astype, finfo
from .manipulation import at_least, common_shape, is_contiguous, moveaxis
from .products import diagonal
from .progressions import float32_progression, floored_progression

__all__ = [
    "arange",
    "array",
    "ascontiguousarray",
    "copy",
    "diag",
    "e",
    "empty",
    "empty_like",
    "eye",
    "full_like",
    "identity",
    "inf",
    "linspace",
    "meshgrid",
    "nan",
    "newaxis",
    "ones_like",
    "pi",
    "tril",
    "triu",
    "zeros_like",
]

newaxis = None


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    device: Device | None = None,
) -> Tensor:
    """As `asarray`, but a copy by default, and with at least `ndmin` axes."""
    return at_least(asarray(object, dtype, device=device, copy=copy), ndmin)


def copy(x: ArrayLike, /) -> Tensor:
    """A tensor with the same values, which later writes to either do not share."""
    return _core.tensor(x)


def ascontiguousarray(x: ArrayLike, /, dtype: DTypeLike | None = None) -> Tensor:
    """The tensor itself if its elements lie together in C order, or else a copy."""
    x = array(x, dtype, copy=None, ndmin=1)
    return x if is_contiguous(x) else copy(x)


def empty(
    shape: Integers, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor:
    """Make a tensor to be filled later. It holds zeros, which cost nothing until they are used."""
    return _core.zeros(shape, dtype, device=device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: Integers | None = None,
    device: Device | None = None,
) -> Tensor:
    """Make a tensor filled with a value, by default with the shape, dtype and device of x."""
    x = x if isinstance(x, Tensor) else asarray(x, device=device)
    return _core.full(
        x.shape if shape is None else shape,
        fill_value,
        x.dtype if dtype is None else dtype,
        device=x.device if device is None else device,
    )


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: Integers | None = None,
    device: Device | None = None,
) -> Tensor:
    """Make a tensor of zeros, by default with the shape, dtype and device of x."""
    return full_like(x, 0, dtype, shape=shape, device=device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: Integers | None = None,
    device: Device | None = None,
) -> Tensor:
    """Make a tensor of ones, by default with the shape, dtype and device of x."""
    return full_like(x, 1, dtype, shape=shape, device=device)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: Integers | None = None,
    device: Device | None = None,
) -> Tensor:
    """Make a tensor like x to be filled later. It holds zeros."""
    return full_like(x, 0, dtype, shape=shape, device=device)


def _range_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ValueError("arange: step must not be zero")
    if all(isinstance(bound, int) for bound in (start, stop, step)):
        return max(0, int(-((start - stop) // step)))
    length = (stop - start) / step
    if not math.isfinite(length):
        raise ValueError(f"arange: the length from {start} to {stop} by {step} is not finite")
    return max(0, math.ceil(length))


def _number(op: str, bound: Any) -> Any:
    is_element = isinstance(bound, Tensor | np.ndarray | np.generic) and bound.size == 1
    number = bound.item() if is_element else bound
    if not isinstance(number, numbers.Complex):
        raise TypeError(f"{op}: takes single numbers, not {bound!r}")
    if isinstance(number, numbers.Integral):
        return int(number)
    return float(number) if isinstance(number, numbers.Real) else complex(number)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Tensor:
    """Make the evenly spaced values from `start` up to, but not including, `stop`."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (_number("arange", bound) for bound in bounds)
    if isinstance(start + stop + step, complex):
        raise TypeError(f"arange: takes real numbers, not {bounds}")
    result = result_type(start, stop, step) if dtype is None else result_type(dtype)
    if result == _core.bool:
        raise TypeError("arange: not defined for bool")
    length = _range_length(start, stop, step)
    steps = counter(length, device)
    if length == 0:
        return astype(steps, result)
    if dtype is None and result == _core.float32:
        # NumPy would give float64, whose step has none of the drift of the float32 one below.
        return float32_progression(steps, start, step, length - 1)
    # NumPy's values: the step is the difference of the first two, once they have the dtype.
    working = _core.float32 if result == _core.float16 else result
    ends = np.array([start, start + step if length > 1 else start], result).astype(working)
    return astype(astype(steps, working) * np.diff(ends)[0] + ends[0], result, copy=False)


def _real_linspace(
    indices: Tensor, start: float, stop: float, intervals: int, dtype: np.dtype[Any]
) -> Tensor:
    step = (stop - start) / max(intervals, 1)
    if dtype == _core.float64:
        values = astype(indices, dtype) * step + start
    else:
        values = float32_progression(indices, start, step, intervals)
    if math.isfinite(step):
        values = where(indices == 0, start, values)
    return where(indices == intervals, stop, values) if intervals else values


def _linspace_of_numbers(
    indices: Tensor, first: Any, last: Any, intervals: int, result: np.dtype[Any]
) -> Tensor:
    if result.kind in "iu":
        if not (math.isfinite(first) and math.isfinite(last)):
            raise ValueError(f"linspace: {result} needs finite bounds, not {first} and {last}")
        step = (Fraction(last) - Fraction(first)) / max(intervals, 1)
        return floored_progression(indices, Fraction(first), step)
    part = finfo(result_type(result, _core.float32)).dtype
    values = _real_linspace(indices, float(first.real), float(last.real), intervals, part)
    if isinstance(first + last, complex):
        return values + _real_linspace(indices, first.imag, last.imag, intervals, part) * 1j
    return values


def _linspace_of_tensors(
    indices: Tensor, first: Tensor, last: Tensor, intervals: int, result: np.dtype[Any]
) -> Tensor:
    """The bounds have a float dtype, in which the values are computed."""
    indices = indices[(..., *(None,) * max(first.ndim, last.ndim))]
    values = indices * ((last - first) / max(intervals, 1)) + first
    if intervals:
        values = where(indices == intervals, last, values)
    return _core.floor(values) if result.kind in "iu" else values


def linspace(
    start: complex | ArrayLike,
    stop: complex | ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: Device | None = None,
) -> Any:
    """Make `num` evenly spaced values from `start` to `stop`. An integer dtype rounds them down.

    Bounds with axes broadcast, and the values run along a new `axis`. `retstep` adds the spacing.
    """
    num = integer_of("linspace", "num", num)
    if num < 0:
        raise ValueError(f"linspace: num must not be negative, but is {num}")
    has_axes = is_sequence(start) or is_sequence(stop)
    if has_axes:
        bounds = common_shape("linspace", (_core.shape_of("linspace", x) for x in (start, stop)))
        check_size("linspace", num * math.prod(bounds))
    indices = counter(num, device or device_of(start, stop))
    intervals = max(num - 1, 0) if endpoint else num
    read = operands_of if has_axes else lambda *bounds: [_number("linspace", x) for x in bounds]
    first, last = read(start, stop)
    natural = result_type(*(x for x in (start, stop) if isinstance(x, Tensor)), first, last, 1.0)
    result = natural if dtype is None else result_type(dtype)
    if natural.kind == "c" and result.kind != "c":
        raise TypeError(f"linspace: complex bounds need a complex dtype, not {result}")
    if has_axes:
        working = result_type(natural, _core.float32, result if result.kind in "fc" else natural)
        first, last = (asarray(x, working, device=indices.device) for x in (first, last))
    spaced = _linspace_of_tensors if has_axes else _linspace_of_numbers
    values = astype(spaced(indices, first, last, intervals, result), result, copy=False)
    if axis_of("linspace", axis, values.ndim):
        values = copy(moveaxis(values, 0, axis))
    return (values, (last - first) / intervals if intervals else nan) if retstep else values


def _diagonal_numbers(rows: int, columns: int, device: Device | None) -> Tensor:
    """For each element of a matrix, how far it lies above the main diagonal."""
    return counter(columns, device) - counter(rows, device)[:, None]


def eye(
    n_rows: SupportsIndex,
    n_cols: SupportsIndex | None = None,
    /,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Tensor:
    """Make a matrix with ones on the diagonal `k` above the main one, and zeros elsewhere."""
    rows = integer_of("eye", "n_rows", n_rows)
    columns = rows if n_cols is None else integer_of("eye", "n_cols", n_cols)
    if min(rows, columns) < 0:
        raise ValueError(f"eye: shape {rows, columns} has a negative length")
    check_size("eye", rows * columns)
    on_diagonal = _diagonal_numbers(rows, columns, device) == integer_of("eye", "k", k)
    # Unlike a cast, this makes float64 on a device without doubles.
    return where(on_diagonal, _core.ones((), dtype, device=device), False)


def identity(
    n: SupportsIndex, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor:
    """Make a square matrix with ones on its main diagonal."""
    return eye(n, dtype=dtype, device=device)


def _matrices_or_side(op: str, x: ArrayLike, margin: int = 0) -> Tensor:
    """As a tensor. A vector will become a square matrix, with this many more rows."""
    shape = _core.shape_of(op, x)
    if len(shape) == 1:
        check_size(op, (shape[0] + margin) ** 2)
    return asarray(x)


def diag(x: ArrayLike, /, k: SupportsIndex = 0) -> Tensor:
    """The matrix with a vector on its diagonal `k`, or a view of that diagonal of a matrix."""
    k = integer_of("diag", "k", k)
    x = _matrices_or_side("diag", x, abs(k))
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag: takes a vector or a matrix, not shape {x.shape}")
    side = x.size + abs(k)
    values = _core.concat([x, _core.zeros(abs(k), x.dtype, device=x.device)])
    on_diagonal = _diagonal_numbers(side, side, x.device) == k
    return where(on_diagonal, values[:, None] if k > 0 else values, False)


def _diagonal_numbers_of(op: str, x: Tensor) -> Tensor:
    if x.ndim == 0:
        raise ValueError(f"{op}: needs at least one axis")
    # As in NumPy, a vector stands for each row of a square matrix.
    return _diagonal_numbers(x.shape[-min(x.ndim, 2)], x.shape[-1], x.device)


def tril(x: ArrayLike, /, k: SupportsIndex = 0) -> Tensor:
    """Each matrix with zeros above the diagonal `k`."""
    x = _matrices_or_side("tril", x)
    return where(_diagonal_numbers_of("tril", x) <= integer_of("tril", "k", k), x, False)


def triu(x: ArrayLike, /, k: SupportsIndex = 0) -> Tensor:
    """Each matrix with zeros below the diagonal `k`."""
    x = _matrices_or_side("triu", x)
    return where(_diagonal_numbers_of("triu", x) >= integer_of("triu", "k", k), x, False)


def meshgrid(
    *arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False
) -> tuple[Tensor, ...]:
    """The coordinates of each point of a grid. With "xy", the first two axes change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    if not sparse:
        check_size("meshgrid", math.prod(size_of("meshgrid", x) for x in arrays))
    vectors = tensors_of(*arrays)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].size for axis in axes]
    grids = [
        _core.reshape(vector, [length if i == axis else 1 for i, length in enumerate(shape)])
        for axis, vector in zip(axes, vectors, strict=True)
    ]
    return tuple(_core.tensor(x if sparse else _core.broadcast_to(x, shape)) for x in grids)
