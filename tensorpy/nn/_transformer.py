"""Attention."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from ._normalisation import attention_weights
from ._operands import as_tensors, check_fits, in_dtype, real_dtypes

__all__ = ["attention"]


def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    scale: float | None = None,
    causal: bool = False,
) -> Tensor:
    """softmax(query @ key.mT * scale + mask) @ value.

    The shapes are (..., queries, depth), (..., keys, depth) and (..., keys, features); the leading
    axes broadcast. `scale` defaults to 1 / sqrt(depth). `mask` broadcasts to (..., queries, keys):
    a bool one is true where a query may see a key, and a float one is added. With `causal`, query i
    sees keys 0 to i. A query that sees no key gives zeros.
    """
    given_mask = mask
    query, key, value, mask = as_tensors(query, key, value, mask)
    result, working = real_dtypes("attention", query, key, value)
    if isinstance(given_mask, np.ndarray) and given_mask.dtype == np.float64:
        # NumPy's masks tend to be float64, which not every device can cast.
        with np.errstate(over="ignore"):
            mask = _core.asarray(given_mask.astype(working), device=query.device)
    leading = _leading_axes(query, key, value)
    check_fits("attention", "mask", mask, (*leading, query.shape[-2], key.shape[-2]))
    query, key, value = (in_dtype(x, working) for x in (query, key, value))
    scores = query @ key.mT
    scores = scores * (1 / math.sqrt(max(query.shape[-1], 1)) if scale is None else scale)
    if mask is not None:
        scores = _masked(scores, mask)
    if causal:
        queries, keys = (_core.counter(length, scores.device) for length in scores.shape[-2:])
        scores = _masked(scores, queries[:, None] >= keys)
    return in_dtype(attention_weights(scores) @ value, result)


def _masked(scores: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype == _core.bool:
        return _core.where(mask, scores, -math.inf)
    if mask.dtype.kind != "f":
        raise TypeError(
            f"attention: mask must be bool (true to attend) or float (added), not {mask.dtype}"
        )
    return scores + in_dtype(mask, scores.dtype)


def _leading_axes(query: Tensor, key: Tensor, value: Tensor) -> tuple[int, ...]:
    shapes = query.shape, key.shape, value.shape
    if min(map(len, shapes)) < 2:
        problem = "each needs at least two axes"
    elif shapes[0][-1] != shapes[1][-1]:
        problem = "query and key differ in depth"
    elif shapes[1][-2] != shapes[2][-2]:
        problem = "key and value differ in length"
    elif (leading := _broadcast({shape[:-2] for shape in shapes})) is None:
        problem = "the leading axes do not broadcast"
    else:
        return leading
    raise ValueError(f"attention: {problem}: query {shapes[0]}, key {shapes[1]}, value {shapes[2]}")


def _broadcast(shapes: set[tuple[int, ...]]) -> tuple[int, ...] | None:
    try:
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        return None
