"""Softmax and its loss, and the normalisation of layers and batches."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, chain
from .._gradients.tape import Pulls, as_constant, tapes_of, unchanged, with_rule
from ._operands import as_tensors, check_fits, in_dtype, real_dtypes

__all__ = ["batch_norm", "cross_entropy", "layer_norm", "log_softmax", "softmax"]

Axes: TypeAlias = int | Sequence[int]


def softmax(x: ArrayLike, axis: Axes = -1) -> Tensor:
    """exp(x), scaled to add up to 1 along the axis. Large values do not overflow."""
    return _over_exponentials("softmax", x, axis)


def log_softmax(x: ArrayLike, axis: Axes = -1) -> Tensor:
    """The logarithm of softmax(x), accurate where that would underflow."""
    return _over_exponentials("log_softmax", x, axis)


def attention_weights(scores: Tensor) -> Tensor:
    """The softmax of the last axis, but zeros for a row that is all -inf."""
    return _over_exponentials("attention", scores, -1)


def _over_exponentials(op: str, values: ArrayLike, axis: Axes) -> Tensor:
    x = _core.asarray(values)
    result, working = real_dtypes(op, x)
    axes = _parse_axes(op, x, axis)
    if x.size == 0:
        return x.astype(result)
    return in_dtype(_softmax(op, in_dtype(x, working), axes), result)


def _of_softmax(y: Tensor, axes: tuple[int, ...], g: Tensor) -> Tensor:
    return chain(g - _core.sum(chain(g, y), axes, keepdims=True), y)


def _of_log_softmax(y: Tensor, axes: tuple[int, ...], g: Tensor) -> Tensor:
    return g - chain(_core.sum(g, axes, keepdims=True), _core.exp(y))


def _softmax_rule(y: Tensor, op: str, x: Tensor, axes: tuple[int, ...]) -> Pulls:
    return [(x, partial(_of_log_softmax if op == "log_softmax" else _of_softmax, y, axes))]


def _has_row_kernel(x: Tensor, axes: tuple[int, ...]) -> bool:
    return axes == (x.ndim - 1,) and _core.can_apply("normalise", x)


@with_rule(_softmax_rule)
def _softmax(op: str, x: Tensor, axes: tuple[int, ...]) -> Tensor:
    if _has_row_kernel(x, axes):
        return _core.normalise(op, x)
    largest = _core.max(x, axes, keepdims=True)
    if op == "attention":
        largest = _core.maximum(largest, float(np.finfo(x.dtype).min))
    total = _core.sum(_core.exp(x - largest), axes, keepdims=True)
    if op == "log_softmax":
        return x - largest - _core.log(total)
    # The largest element adds 1, so only a row of -inf has a smaller total.
    return _core.exp(x - largest) * (1 / _core.maximum(total, 1))


def cross_entropy(logits: ArrayLike, labels: ArrayLike) -> Tensor:
    """-log_softmax(logits) at each row's label, or NaN if that is not the number of a class."""
    x, labels = as_tensors(logits, np.asarray(labels) if isinstance(labels, int | None) else labels)
    result, working = real_dtypes("cross_entropy", x)
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(f"cross_entropy: labels must be integers, not {labels.dtype}")
    if x.ndim == 0 or labels.shape != x.shape[:-1]:
        raise ValueError(
            f"cross_entropy: logits {x.shape} need a label for each row, not {labels.shape}"
        )
    if x.size == 0:
        return _core.full(labels.shape, math.nan, result, device=x.device)
    x, labels = in_dtype(x, working), in_dtype(labels, _core.int64)
    # The rule stands for how these follow from x.
    logarithms = as_constant(log_softmax, x)
    return in_dtype(_cross_entropy(x, labels, logarithms), result)


def _is_class(labels: Tensor, x: Tensor) -> Tensor:
    return (labels >= 0) & (labels < x.shape[-1])


def _of_cross_entropy(x: Tensor, labels: Tensor, logarithms: Tensor, g: Tensor) -> Tensor:
    # An outer gradient must see the chances follow from x.
    chances = softmax(x) if tapes_of(x) else _core.exp(logarithms)
    labels = _core.broadcast_to(labels[..., None], x.shape)
    slopes = _core.where(labels == _core.counter(x.shape[-1], x.device), chances - 1, chances)
    return chain(g[..., None], _core.where(_is_class(labels, x), slopes, math.nan))


def _cross_entropy_rule(y: Tensor, x: Tensor, labels: Tensor, logarithms: Tensor) -> Pulls:
    return [(x, partial(_of_cross_entropy, x, labels, logarithms))]


@with_rule(_cross_entropy_rule)
def _cross_entropy(x: Tensor, labels: Tensor, logarithms: Tensor) -> Tensor:
    classes = x.shape[-1]
    is_class = _is_class(labels, x)
    starts = _core.reshape(_core.counter(x.size, x.device)[::classes], labels.shape)
    positions = starts + _core.where(is_class, in_dtype(labels, _core.int32), 0)
    return _core.where(is_class, -_core.gather(logarithms, positions), math.nan)


def layer_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    epsilon: float = 1e-5,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, by the statistics along the axis."""
    x, scale, bias = as_tensors(x, scale, bias)
    result, working = real_dtypes("layer_norm", x, scale, bias)
    axes = _parse_axes("layer_norm", x, axis)
    _check_parameters("layer_norm", x, epsilon, scale=scale, bias=bias)
    if x.size == 0:
        return _core.asarray(x, result, copy=True)
    x = in_dtype(x, working)
    # The rule stands for how these follow from x.
    moments = () if _has_row_kernel(x, axes) else as_constant(_moments, x, axes, epsilon)
    return in_dtype(_layer_norm(x, scale, bias, axes, epsilon, *moments), result)


def _moments(x: Tensor, axes: tuple[int, ...], epsilon: float) -> tuple[Tensor, Tensor]:
    """The mean, and the factor that takes the deviation to 1."""
    count = math.prod(x.shape[axis] for axis in axes)
    mean = _core.sum(x, axes, keepdims=True) / count
    variance = _core.sum(_core.square(x - mean), axes, keepdims=True) / count
    return mean, 1 / _core.sqrt(variance + epsilon)


def _of_layer_norm(
    x: Tensor,
    scale: Tensor | None,
    axes: tuple[int, ...],
    epsilon: float,
    moments: Sequence[Tensor],
    g: Tensor,
) -> list[Tensor]:
    """The gradients of x, and of a scale and a bias."""
    # It is read three times, and storing it now takes in any product under it.
    _core.start(g)
    # An outer gradient must see the moments follow from x.
    mean, factor = moments if moments and not tapes_of(x) else _moments(x, axes, epsilon)
    values, count = (x - mean) * factor, math.prod(x.shape[axis] for axis in axes)
    scale_varies = _varies_along(scale, x.ndim, axes)
    inner = _scaled(g, scale, None) if scale_varies else g
    total, along = (_core.sum(y, axes, keepdims=True) for y in (inner, inner * values))
    centred = inner - (total + values * along) * (1 / count)
    if scale_varies:
        return [centred * factor, g * values, g]
    return [_scaled(centred * factor, scale, None), along, total]


def _varies_along(parameter: Tensor | None, rank: int, axes: tuple[int, ...]) -> bool:
    shape = () if parameter is None else parameter.shape
    return any(length > 1 and axis in axes for axis, length in enumerate(shape, rank - len(shape)))


def _layer_norm_rule(
    y: Tensor,
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    axes: tuple[int, ...],
    epsilon: float,
    *moments: Tensor,
) -> Pulls:
    # The sums that the gradient of x needs also serve a bias that is constant along the axes.
    is_apart = _varies_along(bias, x.ndim, axes)
    pull = partial(_of_layer_norm, x, scale, axes, epsilon, moments)
    yield [x, scale, None if is_apart else bias], pull
    if is_apart:
        yield bias, partial(unchanged)


@with_rule(_layer_norm_rule)
def _layer_norm(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    axes: tuple[int, ...],
    epsilon: float,
    *moments: Tensor,
) -> Tensor:
    if moments:
        return _scaled((x - moments[0]) * moments[1], scale, bias)
    if scale is not None and bias is not None and scale.shape == bias.shape == x.shape[-1:]:
        return _core.normalise("layer_norm", x, epsilon, scale, bias)
    return _scaled(_core.normalise("layer_norm", x, epsilon), scale, bias)


def batch_norm(
    x: ArrayLike,
    mean: ArrayLike,
    variance: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    epsilon: float = 1e-5,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, by statistics from training."""
    x, mean, variance, scale, bias = as_tensors(x, mean, variance, scale, bias)
    result, working = real_dtypes("batch_norm", x, mean, variance, scale, bias)
    _check_parameters(
        "batch_norm", x, epsilon, mean=mean, variance=variance, scale=scale, bias=bias
    )
    deviation = _core.sqrt(in_dtype(variance, working) + epsilon)
    factor = (1 if scale is None else scale) / deviation
    centred = in_dtype(x, working) - mean
    return in_dtype(_scaled(centred, factor, bias), result)


def _scaled(x: Tensor, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if scale is None else x * scale
    return x if bias is None else x + bias


def _parse_axes(op: str, x: Tensor, axis: Axes) -> tuple[int, ...]:
    # The default, for which NumPy's parser would take a tenth of a small layer's time.
    if type(axis) is int and axis == -1 and x.ndim:
        return (x.ndim - 1,)
    try:
        return normalize_axis_tuple(axis, x.ndim)
    except np.exceptions.AxisError:
        raise np.exceptions.AxisError(
            f"{op}: axis {axis} is out of range for shape {x.shape}"
        ) from None
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{op}: axis must be one or more distinct integers, not {axis!r}"
        ) from None


def _check_parameters(op: str, x: Tensor, epsilon: float, **parameters: Tensor | None) -> None:
    if not epsilon >= 0:
        raise ValueError(f"{op}: epsilon must not be negative, but is {epsilon}")
    for name, parameter in parameters.items():
        check_fits(op, name, parameter, x.shape)
