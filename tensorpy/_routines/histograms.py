"""Histograms. The samples stay on the device, and only their extremes and spread are read."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Tensor, asarray, result_type
from .._functions.arguments import (
    array_of,
    check_size,
    device_of,
    integer_of,
    is_sequence,
    joined,
    values_of,
)
from .._functions.arithmetic import distance
from .._functions.quantiles import quantile
from .._functions.searching import comparable, true_positions
from .._functions.sorting import sorted_rows
from .._functions.statistics import mean, std, warn
from .._indexing.combining import totals_in_bins
from .._jit.steps import guarded

__all__ = ["histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

_ESTIMATORS = ("auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt")


def _extremes(x: Tensor) -> NDArray[Any]:
    return _core.concat([_core.min(x).reshape(1), _core.max(x).reshape(1)]).dataSync()


def _bounds(op: str, x: Tensor, span: Any) -> tuple[Any, Any]:
    """The outer edges, as Python's or NumPy's numbers, whose dtypes decide that of the edges."""
    if span is None:
        low, high = _extremes(x) if x.size else (0, 1)
    else:
        low, high = (end if type(end) in (int, float) else values_of(op, end)[()] for end in span)
        if low > high:
            raise ValueError(f"{op}: max must be larger than min in range=, not ({low}, {high})")
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError(f"{op}: the range [{low}, {high}] is not finite")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def _gap(low: Any, high: Any) -> Any:
    """Integers subtract as Python's, which do not wrap."""
    return operator.sub(*(int(x) if isinstance(x, np.integer) else x for x in (high, low)))


def _best_cross_validated(x: Tensor, low: float, high: float) -> int:
    """The number of bins with the least leave-one-out error, after Stone (1984)."""
    most = max(100, math.isqrt(x.size))
    steps, numbers = _core.counter(most + 1, x.device), _core.counter(most, x.device)[:, None] + 1
    scale = asarray(numbers, x.dtype)
    edges = asarray(steps, x.dtype) * ((high - low) / scale) + low
    below = _core.search("histogram", sorted_rows("histogram", x), edges, False)
    below = _core.where(steps < numbers, below, x.size)
    shares = asarray(below[:, 1:] - below[:, :-1], x.dtype) / x.size
    errors = (2 - (x.size + 1) * _core.sum(shares * shares, 1)) * scale[:, 0]
    best = int(_core.argmin(errors)) + 1
    if best == most:
        warn(f"histogram: the best number of bins may be over {most}, the most that is tried")
    return best


def _bin_width(rule: str, x: Tensor, extent: float, low: float, high: float) -> float:
    """What a rule gives for two floats or more, which span `extent`. Zero asks for one bin."""
    n = x.size
    if rule == "auto":
        by_quartiles, by_root, by_log = (
            _bin_width(each, x, extent, low, high) for each in ("fd", "sqrt", "sturges")
        )
        return min(max(by_quartiles, by_root / 2), by_log)
    if rule == "fd":
        lower, upper = quantile(x, [0.25, 0.75]).tolist()
        return float(2 * (upper - lower) * n ** (-1 / 3))
    if rule == "scott":
        return float((24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(std(x)))
    if rule == "stone":
        return extent / _best_cross_validated(x, low, high)
    if rule == "doane":
        if n == 2:
            return 0
        scores = (x - mean(x)) / std(x)
        skew = abs(float(mean(scores * scores * scores)))
        usual_skew = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return extent / (1 + math.log2(n) + math.log2(1 + skew / usual_skew))
    numbers = {"sqrt": math.sqrt(n), "sturges": math.log2(n) + 1, "rice": 2 * n ** (1 / 3)}
    return float(extent / numbers[rule])


def _inside(op: str, x: Tensor, low: Any, high: Any) -> Tensor:
    keys, ends = comparable(op, x, np.array([low, high], np.result_type(low, high, x.dtype)))
    return _core.gather(x, true_positions((keys >= ends[0]) & (keys <= ends[1])))


def _estimated_count(rule: str, x: Tensor, low: Any, high: Any) -> int:
    least, greatest = _extremes(x) if x.size else (0, 0)
    if least == greatest:
        return 1
    are_whole, span, origin = x.dtype.kind in "iu", float(_gap(low, high)), 0
    if are_whole:
        # Large integers, such as timestamps, would lose their differences in the cast.
        working = _core.float64 if _core.has_doubles(x.device) else _core.float32
        x, origin = asarray(distance(x, _core.min(x)), working), least
    ends = (float(_gap(origin, end)) for end in (low, high))
    x = asarray(x, result_type(x, _core.float32))
    width = _bin_width(rule, x, float(_gap(least, greatest)), *ends)
    if not width > 0:
        return 1
    return math.ceil(span / (max(width, 1) if are_whole else width))


def _even_edges(op: str, low: Any, high: Any, count: Any, dtype: Any) -> NDArray[Any]:
    """Made on the host, so that a sample on an edge falls in NumPy's bin, on any device."""
    if count < 1:
        raise ValueError(f"{op}: bins must be positive, not {count}")
    count = integer_of(op, "bins", count)
    check_size(op, count + 2)
    return np.linspace(low, high, count + 1, dtype=dtype)


def _given_edges(op: str, bins: Any, x: Tensor) -> Any:
    edges = array_of(op, bins, x.device)
    if edges.ndim != 1:
        raise ValueError(f"{op}: bins must be 1d, not of shape {edges.shape}")
    keys = comparable(op, edges, edges)[0] if isinstance(edges, Tensor) else edges
    if guarded((keys[:-1] > keys[1:]).any()):
        raise ValueError(f"{op}: bins must increase monotonically")
    return joined(bins, x.device)


def _bins_per_unit(edges: NDArray[Any]) -> float | None:
    """If the edges are so even that arithmetic in their dtype finds an edge of a sample's bin.

    Their own unevenness, and the rounding of four float32 ops, each stay under a quarter of a bin.
    """
    span = float(edges[-1]) - float(edges[0])
    if len(edges) > 2**19 or not 1e-25 < span < 1e30:
        return None
    scale = (len(edges) - 1) / span
    errors = (edges.astype(np.float64) - edges[0]) * scale - np.arange(len(edges))
    return scale if np.abs(errors).max() < 0.25 else None


def _even_bins(x: Tensor, edges: NDArray[Any], bins_per_unit: float) -> Tensor:
    """Unlike a search, this fuses into the kernel that counts.

    Floats are slow to compare by NumPy's rules, so it compares a sample with one edge alone.
    """
    count, bounds = len(edges) - 1, np.concatenate([edges, edges[-1:]])
    # The last bin holds its upper edge.
    with np.errstate(under="ignore"):
        bounds[count] = np.nextafter(edges[-1], edges.dtype.type(np.inf))
    nearest = asarray((x - float(edges[0])) * bins_per_unit + 0.5, _core.int32)
    # As unsigned, what is far below the edges is above them, and has the spare one.
    nearest = asarray(_core.minimum(asarray(nearest, _core.uint32), count + 1), _core.int32)
    is_above = x >= _core.gather(asarray(bounds, device=x.device), nearest)
    numbers = _core.where(is_above, nearest, nearest - 1)
    return _core.where(numbers < count, numbers, -1)


class _Bins:
    """The bins along one axis. Each holds its lower edge, and the last its upper edge too."""

    def __init__(self, x: Tensor, exact: Any, *, is_given: bool) -> None:
        self._x, self._exact = x, exact
        is_our_choice = not is_given and exact.dtype == _core.float64 != x.dtype
        self.edges = asarray(exact, float if is_our_choice else None, device=x.device)
        self.count = max(len(self.edges) - 1, 0)

    def numbers(self, op: str) -> Tensor:
        """The bin of each sample, or -1 for none."""
        if self.count == 0:
            return _core.full(self._x.shape, -1, _core.int32, device=self._x.device)
        edges, x = comparable(op, self._exact, self._x)
        is_known = isinstance(self._exact, np.ndarray) and x.dtype in (_core.float32, _core.float64)
        known = self._exact.astype(x.dtype) if is_known else None
        scale = None if known is None else _bins_per_unit(known)
        if known is None or scale is None:
            return _core.where(x <= edges[-1], _core.search(op, edges[:-1], x, True) - 1, -1)
        return _even_bins(x, known, scale)

    def widths(self, op: str, dtype: np.dtype[Any]) -> Tensor:
        edges: Any = array_of(op, self._exact, self._x.device)
        return asarray(edges[1:] - edges[:-1], dtype, device=self._x.device)


def _bins_of(op: str, x: Tensor, bins: Any, span: Any, weights: Any) -> _Bins:
    if not isinstance(bins, str) and is_sequence(bins):
        return _Bins(x, _given_edges(op, bins, x), is_given=True)
    if not isinstance(bins, str):
        bins = integer_of(op, "bins", bins)
    elif bins not in _ESTIMATORS:
        raise ValueError(
            f"{op}: bins must be a number, edges or one of {_ESTIMATORS}, not {bins!r}"
        )
    elif weights is not None:
        raise TypeError(f"{op}: the rule {bins!r} takes no weights")
    low, high = _bounds(op, x, span)
    if isinstance(bins, str):
        bins = _estimated_count(bins, x if span is None else _inside(op, x, low, high), low, high)
    dtype = np.result_type(low, high, x.dtype)
    edges = _even_edges(op, low, high, bins, dtype if dtype.kind in "fc" else np.float64)
    if (edges[:-1] >= edges[1:]).any():
        raise ValueError(
            f"{op}: Too many bins for data range: {bins} in [{low}, {high}], of {edges.dtype}"
        )
    return _Bins(x, edges, is_given=False)


def _samples(op: str, a: ArrayLike, bins: Any, weights: Any) -> tuple[Tensor, Tensor | None]:
    """Both flat."""
    x = asarray(a, device=device_of(a, weights, bins))
    if x.dtype == _core.bool:
        warn("Converting input from bool to uint8 for a histogram")
        x = asarray(x, _core.uint8)
    if weights is None:
        return x.reshape(-1), None
    weights = asarray(weights, device=x.device)
    if weights.shape != x.shape:
        raise ValueError(
            f"{op}: weights must have the same shape as the samples, {x.shape}, not {weights.shape}"
        )
    return x.reshape(-1), weights.reshape(-1)


def _totals(op: str, axes: list[_Bins], weights: Tensor | None) -> Tensor:
    """Int32 counts, or the sums of weights in their dtype."""
    shape = [bins.count for bins in axes]
    check_size(op, math.prod(shape) + 1)
    cells = axes[0].numbers(op)
    for bins in axes[1:]:
        numbers = bins.numbers(op)
        cells = _core.where((cells >= 0) & (numbers >= 0), cells * bins.count + numbers, -1)
    return totals_in_bins(cells, math.prod(shape), weights).reshape(shape)


def _as_floats(x: Tensor) -> Tensor:
    return asarray(x, result_type(result_type(x, 1.0), result_type(float)))


def _densities(op: str, totals: Tensor, axes: list[_Bins]) -> Tensor:
    densities = totals = _as_floats(totals)
    for axis, bins in enumerate(axes):
        widths = bins.widths(op, totals.dtype)
        densities = densities / widths.reshape(-1, *[1] * (len(axes) - 1 - axis))
    return densities / _core.sum(totals)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> Tensor:
    """The edges that `histogram` would use."""
    op = "histogram_bin_edges"
    return _bins_of(op, _samples(op, a, bins, weights)[0], bins, range, weights).edges


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Tensor, Tensor]:
    """The count or the weight of the elements in each bin, and the bins' edges.

    `bins` is the edges, a number of equal bins over `range`, or the name of a rule for that number.
    """
    x, weights = _samples("histogram", a, bins, weights)
    axis = _bins_of("histogram", x, bins, range, weights)
    result = _core.int64 if weights is None else weights.dtype
    if weights is not None and weights.itemsize < 4:
        weights = asarray(weights, _core.float32 if result.kind == "f" else _core.int32)
    totals = _totals("histogram", [axis], weights)
    if density:
        return _densities("histogram", totals, [axis]), axis.edges
    return asarray(totals, result, copy=True), axis.edges


def _coordinates(op: str, sample: Any, weights: Any) -> list[Tensor]:
    """The columns of a matrix, or the items of a sequence of vectors."""
    if hasattr(sample, "shape") or not (len(sample) and is_sequence(sample[0])):
        points = asarray(sample, device=device_of(sample, weights))
        if points.ndim > 2:
            raise ValueError(f"{op}: takes a row for each sample, not shape {points.shape}")
        columns = list(points.T) if points.ndim == 2 else [points.reshape(-1)]
    else:
        device = device_of(*sample, weights)
        columns = [asarray(column, device=device) for column in sample]
    shapes = {column.shape for column in columns}
    if len(shapes) != 1 or columns[0].ndim != 1:
        raise ValueError(f"{op}: the coordinates must have the same length, not {sorted(shapes)}")
    if _core.follows_numpy():
        return [asarray(column, result_type(*columns)) for column in columns]
    return columns


def _joint_histogram(
    op: str, sample: Any, bins: Any, spans: Any, density: bool | None, weights: Any
) -> tuple[Tensor, list[Tensor]]:
    columns = _coordinates(op, sample, weights)
    bins = bins if is_sequence(bins) else [bins] * len(columns)
    spans = [None] * len(columns) if spans is None else spans
    for name, given in [("bins", bins), ("range", spans)]:
        if len(given) != len(columns):
            raise ValueError(f"{op}: {name} has {len(given)} items, for {len(columns)} coordinates")
    axes = []
    for x, own, span in zip(columns, bins, spans, strict=True):
        is_given = is_sequence(own)
        edges = (
            _given_edges(op, own, x)
            if is_given
            else _even_edges(op, *_bounds(op, x, span), own, None)
        )
        axes.append(_Bins(x, edges, is_given=is_given))
    if weights is not None:
        weights = _as_floats(asarray(weights, device=columns[0].device))
        if weights.shape != columns[0].shape:
            raise ValueError(f"{op}: weights has shape {weights.shape}, not {columns[0].shape}")
    totals = _totals(op, axes, weights)
    values = _densities(op, totals, axes) if density else _as_floats(totals).copy()
    return values, [each.edges for each in axes]


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """As `histogram`, in floats, of points: the rows of a matrix, or a vector for each coordinate.

    `bins` and `range` have an item for each coordinate. One number of bins serves them all.
    """
    return _joint_histogram("histogramdd", sample, bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """As `histogramdd` of x and y, with the two vectors of edges apart. One may serve both."""
    if is_sequence(bins) and len(bins) > 2:
        bins = [bins, bins]
    values, edges = _joint_histogram("histogram2d", [x, y], bins, range, density, weights)
    return values, edges[0], edges[1]
