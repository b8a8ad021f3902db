"""Reductions that are composed from the engine's."""

import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._core import Tensor, asarray, result_type
from .._jit.steps import guarded
from .arguments import Integers, along, axes_of, axis_of, check_size, integer_of, operands_of
from .arithmetic import distance
from .dtypes import astype, finfo
from .manipulation import atleast_2d, expand_dims
from .reductions import count_true, initial_of, reduce_with
from .results import ABSENT, mask_over, store

__all__ = [
    "average",
    "cov",
    "diff",
    "mean",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nansum",
    "nanvar",
    "ptp",
    "std",
    "var",
]

# Programs filter warnings by their text, so these begin as NumPy's do.
ALL_NAN = "All-NaN slice encountered"
_NO_FREEDOM = "Degrees of freedom <= 0 for slice."

# From this size on, a variance's second pass over memory costs more than taking a sample.
_MIN_ONE_PASS = 2**22
# The sample is this part of each of so many runs: a prime, which few data have as their period.
_SAMPLED_PART, _RUNS = 16, 61


def warn(message: str) -> None:
    """Under NumPy's rules only. The warning names the user's line."""
    if _core.follows_numpy():
        level, frame = 2, sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("tensorpy."):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, RuntimeWarning, stacklevel=level)


def warn_if_any(is_amiss: Tensor, message: str) -> None:
    """Under NumPy's rules, this waits for the device."""
    if _core.follows_numpy() and guarded(_core.any(is_amiss)):
        warn(message)


def is_set(flag: Any) -> bool:
    return flag is not ABSENT and bool(flag)


def stored(op: str, result: Tensor, out: Any) -> Tensor:
    """A statistic goes to `out` whatever the dtype of that is."""
    return result if out is None else store(op, result, out, casting="unsafe")


def _counted(op: str, x: Tensor, where: Any) -> Tensor | None:
    """The mask of the elements that count, or None if all do. NaN does not in the nan functions."""
    mask = None if where is ABSENT or where is True else mask_over(op, where, x)
    if op.startswith("nan") and x.dtype.kind in "fc":
        mask = ~_core.isnan(x) if mask is None else mask & ~_core.isnan(x)
    return mask


def _total_and_count(
    x: Tensor, mask: Tensor | None, axis: Integers | None, dtype: np.dtype[Any], keepdims: bool
) -> tuple[Tensor, Any]:
    """With a mask the count is a tensor of integers, since floats would not count a long axis."""
    if mask is None:
        total = _core.sum(x, axis, dtype, keepdims=keepdims)
        return total, x.size // total.size if total.size else 1
    total = _core.sum(_core.where(mask, x, False), axis, dtype, keepdims=keepdims)
    return total, count_true(mask, axis, keepdims)


def _quotient(total: Tensor, count: Any) -> Tensor:
    """In the dtype of the total."""
    if total.dtype.kind in "iu":
        # Rounded toward zero, as NumPy's cast does, without passing through a float.
        wide = astype(total, f"{total.dtype.kind}8")
        count = astype(count, wide.dtype) if isinstance(count, Tensor) else count
        return astype(_core.sign(wide) * (abs(wide) // count), total.dtype, copy=False)
    if isinstance(count, Tensor) and total.dtype.kind in "fc":
        count = astype(count, total.dtype)
    return _core.divide(total, count)


def _mean(
    op: str, x: Tensor, axis: Integers | None, dtype: Any, out: Any, keepdims: Any, where: Any
) -> Tensor:
    result = result_type(x, 1.0) if dtype is None else result_type(dtype)
    # A float16 total would overflow long before the mean does.
    working = _core.float32 if result == _core.float16 else result
    total, count = _total_and_count(x, _counted(op, x, where), axis, working, is_set(keepdims))
    if isinstance(count, Tensor):
        warn_if_any(count == 0, "Mean of empty slice")
    elif count == 0:
        warn("Mean of empty slice")
    return stored(op, astype(_quotient(total, count), result, copy=False), out)


def mean(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The average of the elements. For bool and integers it is the default float."""
    return _mean("mean", asarray(a), axis, dtype, out, keepdims, where)


def _check_inexact(op: str, name: str, dtype: DTypeLike | None) -> None:
    if dtype is not None and result_type(dtype).kind not in "fc":
        raise TypeError(f"{op}: {name} must be a float dtype, not {result_type(dtype)}")


def nanmean(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The average of the elements that are not NaN, or NaN if there are none."""
    x = asarray(a)
    if x.dtype.kind in "fc":
        _check_inexact("nanmean", "dtype", dtype)
        _check_inexact("nanmean", "that of out", getattr(out, "dtype", None))
    return _mean("nanmean", x, axis, dtype, out, keepdims, where)


def _correction_of(op: str, correction: float, ddof: float) -> float:
    is_given = correction is not ABSENT and (_core.follows_numpy() or correction)
    if is_given and ddof:
        raise ValueError(f"{op}: correction and ddof mean the same; give one")
    return float(correction if is_given else ddof)


def _squared_magnitude(x: Tensor) -> Tensor:
    if x.dtype.kind == "c":
        return _core.square(_core.real(x)) + _core.square(_core.imag(x))
    return _core.square(x)


def _near_zero(x: Tensor, mask: Tensor | None, axes: tuple[int, ...]) -> Tensor:
    """Large integers, such as timestamps, would lose their differences in a cast to floats."""
    if x.dtype.kind not in "iu" or x.dtype.itemsize < 4 or x.size == 0:
        return x
    counted = x if mask is None else _core.where(mask, x, np.iinfo(x.dtype).max)
    return distance(x, _core.min(counted, axes, keepdims=True))


def _deviations(
    x: Tensor, mask: Tensor | None, axes: tuple[int, ...], working: np.dtype[Any]
) -> Tensor:
    x = _near_zero(x, mask, axes)
    return astype(x, working) - _quotient(*_total_and_count(x, mask, axes, working, True))


def _suits_one_pass(x: Tensor, axes: tuple[int, ...], working: np.dtype[Any]) -> bool:
    is_long = x.size >= _MIN_ONE_PASS and x.ndim - 1 in axes
    is_long = is_long and max(x.shape[axis] for axis in axes) >= _RUNS * 4 * _SAMPLED_PART
    # The pairs are never stored, but no tensor may be larger than one that could be.
    fits = 2 * working.itemsize * x.size <= x.device.max_bytes
    return is_long and fits and x.device.backend != "cpu"


def _sum_of_squared_deviations(x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    """In one pass, from the distances to the mean of a sample. Those sum to nearly nothing, so the
    correction cancels few digits: at most four bits, since the sample is a sixteenth of the data.
    """
    axis = max(sorted(axes), key=lambda axis: x.shape[axis])
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    period = x.shape[axis] // _RUNS // 4 * 4
    periods = _core.reshape(x[along(axis, slice(_RUNS * period))], (*before, _RUNS, period, *after))
    sample = periods[along(axis + 1, slice(-(-period // (4 * _SAMPLED_PART)) * 4))]
    total = _core.sum(sample, [axis, *(each + (each >= axis) for each in axes)], keepdims=True)
    distances = x - total[along(axis, 0)] * (total.size / sample.size)
    # An infinite element makes NaN, as in NumPy, and a square that only overflows does not.
    terms = _core.square(distances) + distances * 0
    # As the parts of a complex number, two sums are one reduction.
    sums = _core.sum(_core.from_parts(terms, distances), axes, keepdims=keepdims)
    squares, drift = _core.real(sums), _core.imag(sums)
    corrected = _core.maximum(squares - drift * (drift * (sums.size / x.size)), 0)
    return _core.where(_core.isinf(squares), squares, corrected)


def _spread(
    op: str,
    a: ArrayLike,
    axis: Integers | None,
    dtype: DTypeLike | None,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    centre: Any,
    correction: float,
) -> Tensor:
    """What `var`, `std`, `nanvar` or `nanstd` gives."""
    x, correction = asarray(a), _correction_of(op, correction, ddof)
    skips_nan = op.startswith("nan") and x.dtype.kind in "fc"
    _check_inexact(op, "dtype", dtype)
    _check_inexact(op, "that of out", getattr(out, "dtype", None) if skips_nan else None)
    wanted = result_type(x, 1.0) if dtype is None else result_type(dtype)
    working = result_type(wanted, _core.complex64 if x.dtype.kind == "c" else _core.float32)
    axes, mask = axes_of(op, axis, x.ndim), _counted(op, x, where)
    has_centre = centre is not ABSENT and centre is not None
    is_plain = mask is None and not has_centre and working.kind == "f"
    if is_plain and _suits_one_pass(x, axes, working):
        values = astype(_near_zero(x, None, axes), working, copy=False)
        total = _sum_of_squared_deviations(values, axes, is_set(keepdims))
        count: Any = x.size // total.size
    else:
        if has_centre:
            deviations = astype(x, working) - asarray(centre, working, device=x.device)
        else:
            deviations = _deviations(x, mask, axes, working)
        squares = _squared_magnitude(deviations)
        total, count = _total_and_count(squares, mask, axes, squares.dtype, is_set(keepdims))
    if mask is None:
        if total.size and count <= correction:
            warn(_NO_FREEDOM)
        variance = total / max(count - correction, 0)
    else:
        freedom = astype(count, total.dtype) - correction
        warn_if_any(freedom <= 0, _NO_FREEDOM)
        variance = total / _core.where(freedom > 0, freedom, math.nan if skips_nan else 0)
    # As in NumPy, a complex dtype that is asked for is given.
    result = wanted if dtype is not None and _core.follows_numpy() else finfo(wanted).dtype
    spread = _core.sqrt(variance) if op.endswith("std") else variance
    return stored(op, astype(spread, result, copy=False), out)


def var(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
    mean: ArrayLike = ABSENT,
    correction: float = ABSENT,
) -> Tensor:
    """The squared distances from the mean, summed and divided by their count less `ddof`."""
    return _spread("var", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
    mean: ArrayLike = ABSENT,
    correction: float = ABSENT,
) -> Tensor:
    """The standard deviation: the square root of `var`."""
    return _spread("std", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanvar(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
    mean: ArrayLike = ABSENT,
    correction: float = ABSENT,
) -> Tensor:
    """As `var`, of the elements that are not NaN."""
    return _spread("nanvar", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = ABSENT,
    *,
    where: ArrayLike = ABSENT,
    mean: ArrayLike = ABSENT,
    correction: float = ABSENT,
) -> Tensor:
    """As `std`, of the elements that are not NaN."""
    return _spread("nanstd", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def ptp(
    a: ArrayLike, axis: Integers | None = None, out: Any = None, keepdims: bool = ABSENT
) -> Tensor:
    """The largest element less the smallest."""
    x, keepdims = asarray(a), is_set(keepdims)
    span = _core.max(x, axis, keepdims=keepdims) - _core.min(x, axis, keepdims=keepdims)
    return stored("ptp", span, out)


def spread_weights(op: str, weights: Tensor, x: Tensor, axis: Integers | None) -> Tensor:
    """Weights that have the shape of x, or that of its axes `axis`, so that they broadcast to x."""
    if weights.shape == x.shape:
        return weights
    if axis is None and _core.follows_numpy():
        raise TypeError(f"{op}: weights of shape {weights.shape} need an axis of {x.shape}")
    axes = axes_of(op, axis, x.ndim)
    if weights.shape != tuple(x.shape[i] for i in axes):
        raise ValueError(
            f"{op}: weights of shape {weights.shape} do not fit axes {axes} of {x.shape}"
        )
    in_order = _core.permute_dims(weights, [axes.index(i) for i in sorted(axes)])
    return expand_dims(in_order, [i for i in range(x.ndim) if i not in axes])


def average(
    a: ArrayLike,
    axis: Integers | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = ABSENT,
) -> Any:
    """The weighted mean, and with `returned` the sum of the weights.

    The weights have the shape of a, or that of its axes `axis`.
    """
    if weights is None:
        x = asarray(a)
        means = mean(x, axis, keepdims=keepdims)
        if not returned:
            return means
        return means, _core.full(means.shape, x.size / means.size, means.dtype, device=x.device)
    x, weights = operands_of(a, weights)
    weights, keepdims = spread_weights("average", weights, x, axis), is_set(keepdims)
    widens = x.dtype.kind in "biu" and (weights.dtype.kind in "biu" or _core.follows_numpy())
    result = result_type(x, result_type(weights, float)) if widens else result_type(x, weights)
    working = result_type(result, _core.float32)
    weights = astype(weights, working, copy=False)
    total = _core.sum(astype(x, working, copy=False) * weights, axis, keepdims=keepdims)
    scale = _core.sum(weights, axis, keepdims=keepdims)
    if _core.follows_numpy() and guarded(_core.any(scale == 0)):
        raise ZeroDivisionError("average: the weights add up to zero")
    means = astype(total / scale, result, copy=False)
    return (means, astype(_core.broadcast_to(scale, means.shape), result)) if returned else means


def _sample_weights(name: str, weights: ArrayLike, rows: Tensor, dtype: np.dtype[Any]) -> Tensor:
    weights = asarray(weights, dtype, device=rows.device)
    if name == "fweights" and guarded(_core.any(weights != _core.round(weights))):
        raise TypeError("cov: fweights must be integer")
    if weights.shape != rows.shape[1:]:
        raise RuntimeError(f"cov: {name} has shape {weights.shape}, not {rows.shape[1:]}")
    if guarded(_core.any(weights < 0)):
        raise ValueError(f"cov: {name} cannot be negative")
    return weights


def _weighted_cov(
    rows: Tensor, working: np.dtype[Any], ddof: float, fweights: Any, aweights: Any
) -> Tensor:
    frequency, importance = (
        1.0 if given is None else _sample_weights(name, given, rows, finfo(working).dtype)
        for name, given in [("fweights", fweights), ("aweights", aweights)]
    )
    weights = _core.multiply(frequency, importance)
    values, total = astype(_near_zero(rows, None, (1,)), working), _core.sum(weights)
    deviations = values - _core.sum(values * weights, 1, keepdims=True) / total
    freedom = total - ddof * (_core.sum(weights * importance) / total)
    return deviations @ _core.conj(deviations * weights).T / _core.maximum(freedom, 0)


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The covariance matrix of the variables of m and y: their rows, or else their columns."""
    shapes = [_core.shape_of("cov", table) for table in (m, y) if table is not None]
    variables = sum(shape[0 if rowvar else 1] if len(shape) == 2 else 1 for shape in shapes)
    check_size("cov", variables**2)
    ddof = int(not bias) if ddof is None else ddof
    if _core.follows_numpy() and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be integer, not {ddof}")
    tables = operands_of(m) if y is None else operands_of(m, y)
    for table in tables:
        if table.ndim > 2:
            raise ValueError(f"cov: takes vectors or matrices, not shape {table.shape}")
    rows = _core.concat([atleast_2d(table if rowvar else table.T) for table in tables])
    _check_inexact("cov", "dtype", dtype)
    inexact = result_type(rows, float if _core.follows_numpy() else 1.0)
    working = result_type(inexact if dtype is None else dtype, _core.float32)
    if fweights is None and aweights is None:
        if len(rows) and rows.shape[1] <= ddof:
            warn(_NO_FREEDOM)
        deviations = _deviations(rows, None, (1,), working)
        matrix = deviations @ _core.conj(deviations).T / max(rows.shape[1] - float(ddof), 0)
    else:
        matrix = _weighted_cov(rows, working, float(ddof), fweights, aweights)
    matrix = matrix if dtype is None else astype(matrix, dtype, copy=False)
    return matrix.reshape(()) if matrix.size == 1 else matrix


def without_nan(a: ArrayLike, filler: complex) -> Tensor:
    x = asarray(a)
    return _core.where(_core.isnan(x), filler, x) if x.dtype.kind in "fc" else x


def nansum(
    a: ArrayLike,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The sum of the elements that are not NaN."""
    return reduce_with(_core.sum, without_nan(a, 0), axis, dtype, out, keepdims, initial, where)


def _nan_extreme(
    builtin: Callable[..., Tensor],
    a: ArrayLike,
    axis: Integers | None,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: ArrayLike,
) -> Tensor:
    x, op = asarray(a), f"nan{builtin.__name__}"
    if x.dtype.kind not in "fc":
        return reduce_with(builtin, x, axis, None, out, keepdims, initial, where)
    worst = math.inf if builtin is _core.min else -math.inf
    filler = complex(worst, worst) if x.dtype.kind == "c" else worst
    is_missing = reduce_with(_core.all, _core.isnan(x), axis, None, None, keepdims, ABSENT, where)
    if initial is not ABSENT and initial is not None:
        start = initial_of(op, initial, x)
        initial, is_missing = without_nan(start, filler), is_missing & _core.isnan(start)
    extreme = reduce_with(
        builtin, without_nan(x, filler), axis, None, None, keepdims, initial, where
    )
    warn_if_any(is_missing, ALL_NAN)
    return stored(op, _core.where(is_missing, math.nan, extreme), out)


def nanmin(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The smallest element that is not NaN, or NaN if there is none."""
    return _nan_extreme(_core.min, a, axis, out, keepdims, initial, where)


def nanmax(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    keepdims: bool = ABSENT,
    initial: ArrayLike | None = ABSENT,
    where: ArrayLike = ABSENT,
) -> Tensor:
    """The largest element that is not NaN, or NaN if there is none."""
    return _nan_extreme(_core.max, a, axis, out, keepdims, initial, where)


def _edge_of(x: Tensor, values: ArrayLike, axis: int) -> Tensor:
    """What `diff` adds to one end of the axis. A scalar is repeated across the other axes."""
    # NumPy makes an array of it, so there even Python's numbers have a dtype of their own.
    edge = asarray(values, device=x.device) if _core.follows_numpy() else operands_of(x, values)[1]
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return edge if edge.ndim else _core.broadcast_to(edge, shape)


def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = ABSENT,
    append: ArrayLike | None = ABSENT,
) -> Tensor:
    """The differences between neighbours along an axis, taken `n` times."""
    before, after = ([] if end is None or end is ABSENT else [end] for end in (prepend, append))
    if before or after:
        _core.check_join("diff", [*before, a, *after])
    x, n = asarray(a), integer_of("diff", "n", n)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, but is {n}")
    if n == 0 and x.ndim == 0:
        return x
    axis = axis_of("diff", axis, x.ndim)
    if n > 0 and (before or after):
        x = _core.concat([_edge_of(x, piece, axis) for piece in (*before, x, *after)], axis)
    difference = _core.not_equal if x.dtype == _core.bool else _core.subtract
    for _ in range(min(n, x.shape[axis])):
        x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x
