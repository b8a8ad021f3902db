"""Where the windows of a convolution or a pooling lie."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

Pair: TypeAlias = tuple[int, int]
PairLike: TypeAlias = int | Sequence[int]
Padding: TypeAlias = Literal["valid", "same"] | int | Sequence[int] | Sequence[Sequence[int]]

# Positions, padding included, are computed in int32.
_MAX_POSITION = 2**31 - 1


class Geometry(NamedTuple):
    """Along each axis, tap `k` of output `i` reads input `i * stride + k * dilation - before`."""

    batch: int  # 1 for an HWC image
    size: Pair  # every pair is (rows, columns)
    channels: int
    window: Pair
    stride: Pair
    dilation: Pair
    before: Pair
    after: Pair
    output: Pair


def parse_pair(op: str, name: str, value: Any) -> Pair:
    """One integer for both axes, or one for each."""
    if type(value) is int:
        return value, value
    try:
        first, second = (
            value if getattr(value, "ndim", isinstance(value, Sequence)) else [value] * 2
        )
        return operator.index(first), operator.index(second)
    except (TypeError, ValueError):
        raise TypeError(
            f"{op}: {name} must be an integer or a pair of them, not {value!r}"
        ) from None


def _parse_padding(op: str, padding: Any) -> Literal["same"] | tuple[Pair, Pair]:
    """Either "same", or (top, bottom) and (left, right)."""
    if type(padding) is int:
        return (padding, padding), (padding, padding)
    if isinstance(padding, str):
        if padding in ("valid", "same"):
            return "same" if padding == "same" else ((0, 0), (0, 0))
    else:
        try:
            axes = (
                padding
                if getattr(padding, "ndim", isinstance(padding, Sequence))
                else [padding] * 2
            )
            pairs = [parse_pair(op, "padding", axis) for axis in axes]
        except TypeError:
            pairs = []
        if len(pairs) == 2:
            return pairs[0], pairs[1]
        # TF.js lists the batch and the channels too. Four plain numbers would be ambiguous.
        if len(pairs) == 4 and pairs[0] == pairs[3] == (0, 0) and hasattr(axes[0], "__len__"):
            return pairs[1], pairs[2]
    raise ValueError(
        f"{op}: padding must be 'valid', 'same', an integer, (rows, columns) "
        f"or ((top, bottom), (left, right)), not {padding!r}"
    )


def geometry(
    op: str,
    shape: tuple[int, ...],
    window: PairLike,
    stride: PairLike,
    padding: Padding,
    dilation: PairLike,
    role: str = "input",
) -> Geometry:
    """Checks a caller's arguments against an HWC or NHWC shape, which errors call its `role`."""
    return _geometry(
        op,
        role,
        shape,
        parse_pair(op, "window", window),
        parse_pair(op, "stride", stride),
        _parse_padding(op, padding),
        parse_pair(op, "dilation", dilation),
    )


# A model asks for the same few dozen on every pass.
@functools.lru_cache(maxsize=1024)
def _geometry(
    op: str,
    role: str,
    shape: tuple[int, ...],
    window: Pair,
    stride: Pair,
    padding: Literal["same"] | tuple[Pair, Pair],
    dilation: Pair,
) -> Geometry:
    def refuse(reason: str) -> ValueError:
        return ValueError(f"{op}: {reason}: {role} {shape}, window {window}")

    if len(shape) not in (3, 4) or min(shape) < 0:
        raise refuse(f"the {role} must be HWC or NHWC")
    for name, pair in ("window", window), ("stride", stride), ("dilation", dilation):
        if not 1 <= min(pair) <= max(pair) <= _MAX_POSITION:
            raise refuse(f"{name} must be from 1 to 2**31 - 1, not {pair}")

    def along(axis: int) -> tuple[int, int, int]:
        length, step = shape[axis - 3], stride[axis]
        extent = (window[axis] - 1) * dilation[axis] + 1
        if padding == "same":
            total = max((length - 1) // step * step + extent - length, 0)
            before, after = total // 2, total - total // 2
        else:
            before, after = padding[axis]
        padded = before + length + after
        if min(before, after) < 0 or padded > _MAX_POSITION:
            raise refuse(f"padding {(before, after)} is negative or too large")
        if extent > padded or length == 0:
            dilated = f" dilated by {dilation}" if max(dilation) > 1 else ""
            raise refuse(
                f"the window{dilated} is larger than the {'padded ' * (padded > length)}{role}"
            )
        return before, after, (padded - extent) // step + 1

    before, after, output = zip(along(0), along(1), strict=True)
    batch = shape[0] if len(shape) == 4 else 1
    size = shape[-3], shape[-2]
    return Geometry(batch, size, shape[-1], window, stride, dilation, before, after, output)
