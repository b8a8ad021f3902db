"""Attention."""

import math
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, where
from .._functions.arguments import MAX_ELEMENTS, integer_of
from .._gradients.backward import summed_to
from .._gradients.tape import Pulls, tapes_of, with_rule
from ._normalisation import attention_weights
from ._operands import as_tensors, check_fits, in_dtype, real_dtypes

__all__ = ["attention"]

# The scores are made for a block of queries at a time. A block has this many for each element of
# the inputs, or else this few.
_SCORES_PER_INPUT, _FEW_SCORES = 2, 2**20
_TILE_ROWS = 64
# One kernel saves launches, but products are quicker at more scores than this. It also skips more
# of the keys that causal queries cannot see, which makes up for that up to this depth.
_MAX_FUSED_SCORES, _MAX_SKIPPING_DEPTH = 2**22, 64
_ALL = slice(None)

# The position of the first query among the keys, or None if every query sees them all.
_Offset: TypeAlias = Tensor | int | None


def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    scale: float | None = None,
    causal: bool = False,
    query_offset: int | Tensor = 0,
) -> Tensor:
    """softmax(query @ key.mT * scale + mask) @ value.

    The shapes are (..., queries, depth), (..., keys, depth) and (..., keys, features); the leading
    axes broadcast. `scale` defaults to 1 / sqrt(depth). `mask` broadcasts to (..., queries, keys):
    a bool one is true where a query may see a key, and a float one is added. With `causal`, query i
    sees keys 0 to i + query_offset, so that is the number of cached keys. A query that sees no key
    gives zeros.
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
    if scale is None:
        scale = 1 / math.sqrt(max(query.shape[-1], 1))
    elif isinstance(scale, Tensor):
        query, scale = in_dtype(query * scale, working), 1
    if mask is not None:
        mask = _as_mask(mask, working)
    offset = _offset_of(query_offset, causal)
    return in_dtype(_attention(query, key, value, mask, scale, offset), result)


def _as_mask(mask: Tensor, dtype: np.dtype[Any]) -> Tensor:
    if mask.dtype.kind not in "bf":
        raise TypeError(
            f"attention: mask must be bool (true to attend) or float (added), not {mask.dtype}"
        )
    mask = mask if mask.dtype == _core.bool else in_dtype(mask, dtype)
    return mask if mask.ndim > 1 else _core.reshape(mask, (1, mask.size))


def _offset_of(given: Any, causal: bool) -> _Offset:
    if isinstance(given, Tensor):
        if given.ndim or given.dtype.kind not in "iu":
            raise TypeError(
                f"attention: query_offset must be one integer, not {given.dtype} of shape "
                f"{given.shape}"
            )
    elif (given := integer_of("attention", "query_offset", given)) == 0:
        return 0 if causal else None
    if not causal:
        raise ValueError("attention: query_offset needs causal=True")
    return cast("_Offset", given)


class _Block(NamedTuple):
    """Some of the queries, and the keys that they may see."""

    queries: slice
    keys: slice

    def of_mask(self, mask: Tensor) -> Tensor:
        rows, columns = mask.shape[-2:]
        return mask[..., self.queries if rows > 1 else _ALL, self.keys if columns > 1 else _ALL]


def _blocks(query: Tensor, key: Tensor, value: Tensor, offset: _Offset) -> list[_Block]:
    queries, keys = query.shape[-2], key.shape[-2]
    row = math.prod(_leading_axes(query, key, value)) * keys
    most = max(_FEW_SCORES, _SCORES_PER_INPUT * (query.size + key.size + value.size))
    count = -(-queries * row // most)
    if count <= 1:
        return [_Block(slice(0, queries), _ALL)]
    # Equal blocks, of whole tiles where they can be.
    step = -(-queries // count)
    step -= step % _TILE_ROWS if step > _TILE_ROWS else 0
    blocks = []
    for start in range(0, queries, step):
        seen = max(start + step + offset, 1) if isinstance(offset, int) else keys
        blocks.append(_Block(slice(start, min(start + step, queries)), slice(seen)))
    return blocks


def _weights(
    query: Tensor, key: Tensor, mask: Tensor | None, scale: float, offset: _Offset, first: int
) -> Tensor:
    """Of a block, whose first query has this number."""
    scores = query @ key.mT * scale
    if mask is not None:
        scores = where(mask, scores, -math.inf) if mask.dtype == _core.bool else scores + mask
    if offset is not None:
        queries, keys = (_core.counter(length, scores.device) for length in scores.shape[-2:])
        scores = where(keys - queries[:, None] <= offset + first, scores, -math.inf)
    return attention_weights(scores)


def _of_attention(
    output: Tensor,
    inputs: list[Tensor],
    mask: Tensor | None,
    scale: float,
    offset: _Offset,
    g: Tensor,
) -> list[Tensor]:
    """The gradients of the query, the key, the value and, if it is the fourth input, the mask."""
    totals = [_core.zeros(x.shape, x.dtype, device=x.device) for x in inputs]
    # The sum, over the keys, of each weight times its gradient.
    means = _core.sum(g * output, -1, keepdims=True)
    blocks = _blocks(inputs[0], inputs[1], inputs[2], offset)
    for block in blocks:
        query, key, value, *_ = _parts(block, inputs)
        targets, of_output = _parts(block, totals), g[..., block.queries, :]
        part = None if mask is None else block.of_mask(mask)
        weights = _weights(query, key, part, scale, offset, block.queries.start)
        of_scores = weights * (of_output @ value.mT - means[..., block.queries, :])
        gradients = of_scores @ key * scale, of_scores.mT @ query * scale, weights.mT @ of_output
        for target, gradient in zip(targets, (*gradients, of_scores), strict=False):
            target += summed_to(gradient, target.shape)
        if len(blocks) > 1:
            _core.start(*totals)
        del weights, of_scores, gradients, gradient
    return totals


def _parts(block: _Block, tensors: Sequence[Tensor]) -> list[Tensor]:
    """Of the query, the key, the value and any mask."""
    query, key, value, *masks = tensors
    rows = query[..., block.queries, :], key[..., block.keys, :], value[..., block.keys, :]
    return [*rows, *map(block.of_mask, masks)]


def _attention_rule(
    output: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float,
    offset: _Offset,
) -> Pulls:
    inputs = [query, key, value, *([mask] if mask is not None and tapes_of(mask) else [])]
    return [(inputs, partial(_of_attention, output, inputs, mask, scale, offset))]


def _suits_one_kernel(query: Tensor, key: Tensor, value: Tensor, offset: _Offset) -> bool:
    scores = math.prod(_leading_axes(query, key, value)) * query.shape[-2] * key.shape[-2]
    skips_keys = offset is not None and max(key.shape[-1], value.shape[-1]) <= _MAX_SKIPPING_DEPTH
    most = MAX_ELEMENTS if skips_keys else _MAX_FUSED_SCORES
    if isinstance(offset, Tensor) or not 0 < scores <= most or not key.size * value.size:
        return False
    return _core.can_apply("attend", query) and _core.can_apply("attend", value)


def _in_one_kernel(inputs: list[Tensor], mask: Tensor | None, scale: float, offset: Any) -> Tensor:
    leading, queries, keys = _leading_axes(*inputs), inputs[0].shape[-2], inputs[1].shape[-2]
    batch = leading or (1,)
    operands = [_core.broadcast_to(x, batch + x.shape[-2:]) for x in inputs]
    masks = [] if mask is None else [_core.broadcast_to(mask, (*batch, queries, keys))]
    last_seen = keys if offset is None else max(-queries, min(offset, keys))
    output = _core.attend(scale, last_seen, *operands, *masks)
    if not leading:
        return output[:, 0]
    last = len(batch)
    # The kernel stores the heads side by side. Joining them so undoes this copy before it is made.
    return _core.permute_dims(output, (*range(last - 1), last, last - 1, last + 1)).copy()


@with_rule(_attention_rule)
def _attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, offset: _Offset
) -> Tensor:
    if isinstance(scale, Real) and _suits_one_kernel(query, key, value, offset):
        return _in_one_kernel([query, key, value], mask, scale, offset)
    blocks = _blocks(query, key, value, offset)
    if len(blocks) == 1:
        return _weights(query, key, mask, scale, offset, 0) @ value
    outputs = []
    for block in blocks:
        rows, seen, values = _parts(block, (query, key, value))
        part = None if mask is None else block.of_mask(mask)
        outputs.append(_weights(rows, seen, part, scale, offset, block.queries.start) @ values)
        _core.start(outputs[-1])
    return _core.concat(outputs, -2)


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
