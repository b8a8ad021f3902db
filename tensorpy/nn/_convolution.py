"""Convolutions. Like every network library's, they are correlations: the filter is not flipped."""

import operator
from collections.abc import Sequence

from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor
from .._functions.arguments import integer_of
from ._geometry import Geometry, Padding, Pair, PairLike, geometry
from ._operands import as_tensors, check_fits

__all__ = ["conv2d", "conv2d_transpose", "depthwise_conv2d"]


def conv2d(
    x: ArrayLike,
    filter: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    stride: PairLike = 1,
    padding: Padding = "valid",
    dilation: PairLike = 1,
    groups: int = 1,
) -> Tensor:
    """Slide a (rows, columns, inputs / groups, outputs) filter over NHWC or HWC images."""
    x, filter, bias = as_tensors(x, filter, bias)
    where = _place_filter("conv2d", x.shape, filter, stride, padding, dilation)
    _, _, inputs, outputs = filter.shape
    groups = integer_of("conv2d", "groups", groups)
    if groups < 1 or outputs % groups:
        raise _mismatch("conv2d", f"the outputs do not divide into {groups} groups", x, filter)
    if inputs * groups != where.channels:
        in_groups = f" in {groups} groups" if groups > 1 else ""
        raise _mismatch("conv2d", f"channel counts differ{in_groups}", x, filter)
    return _convolve("conv2d", x, filter, groups, where, bias)


def depthwise_conv2d(
    x: ArrayLike,
    filter: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    stride: PairLike = 1,
    padding: Padding = "valid",
    dilation: PairLike = 1,
) -> Tensor:
    """Filter each channel on its own, with a (rows, columns, channels, multiplier) filter.

    Output channel `c * multiplier + m` comes from input channel `c`.
    """
    x, filter, bias = as_tensors(x, filter, bias)
    where = _place_filter("depthwise_conv2d", x.shape, filter, stride, padding, dilation)
    _, _, channels, multiplier = filter.shape
    if channels != where.channels:
        raise _mismatch("depthwise_conv2d", "channel counts differ", x, filter)
    grouped = filter.reshape(*where.window, min(channels, 1), channels * multiplier)
    return _convolve("depthwise_conv2d", x, grouped, max(channels, 1), where, bias)


def conv2d_transpose(
    x: ArrayLike,
    filter: ArrayLike,
    output_shape: Sequence[int],
    *,
    stride: PairLike = 1,
    padding: Padding = "valid",
) -> Tensor:
    """The transpose of the conv2d that takes `output_shape` to the shape of x.

    The filter is that conv2d's: (rows, columns, output channels, channels of x).
    """
    op = "conv2d_transpose"
    x, filter = as_tensors(x, filter)
    try:
        shape = tuple(map(operator.index, output_shape))
    except TypeError:
        raise TypeError(f"{op}: output_shape must be integers, not {output_shape!r}") from None
    where = _place_filter(op, shape, filter, stride, padding, 1, "output")
    _, _, outputs, inputs = filter.shape
    if outputs != where.channels:
        raise _mismatch(op, f"channel counts differ from output_shape {shape}", x, filter)
    if x.shape != (needed := (*shape[:-3], *where.output, inputs)):
        raise _mismatch(op, f"output_shape {shape} needs an input of shape {needed}", x, filter)

    # Outputs that lie equally far into a stride meet the same taps. So one convolution of stride 1
    # makes each such phase as channels of its own, and spends nothing on the gaps between inputs.
    (top, left), (height, width) = where.before, where.size
    # A stride that leaves the output altogether needs no more phases than reach it.
    down = min(where.stride[0], max(top + height, where.window[0]))
    across = min(where.stride[1], max(left + width, where.window[1]))
    phased = _split_phases(filter, (down, across))
    rows, columns = -(-(top + height) // down), -(-(left + width) // across)
    before = phased.shape[0] - 1, phased.shape[1] - 1
    phases = _core.convolve(op, x, phased, 1, (1, 1), (1, 1), before, (rows, columns))
    phases = phases.reshape(where.batch, rows, columns, down, across, outputs)
    woven = _core.permute_dims(phases, (0, 1, 3, 2, 4, 5))
    woven = woven.reshape(*shape[:-3], rows * down, columns * across, outputs)
    return _core.asarray(woven[..., top : top + height, left : left + width, :], copy=True)


def _split_phases(filter: Tensor, stride: Pair) -> Tensor:
    """The flipped filter as (taps down, taps across, inputs, phases * outputs)."""
    rows, columns, outputs, inputs = filter.shape
    taps = -(-rows // stride[0]), -(-columns // stride[1])
    whole = taps[0] * stride[0], taps[1] * stride[1], outputs, inputs
    if whole != filter.shape:
        padded = _core.full(whole, 0, dtype=filter.dtype, device=filter.device)
        padded[:rows, :columns] = filter
        filter = padded
    flipped = filter.reshape(taps[0], stride[0], taps[1], stride[1], outputs, inputs)[::-1, :, ::-1]
    phased = _core.permute_dims(flipped, (0, 2, 5, 1, 3, 4))
    return phased.reshape(*taps, inputs, stride[0] * stride[1] * outputs)


def _place_filter(
    op: str,
    shape: tuple[int, ...],
    filter: Tensor,
    stride: PairLike,
    padding: Padding,
    dilation: PairLike,
    role: str = "input",
) -> Geometry:
    if filter.ndim != 4:
        raise ValueError(
            f"{op}: the filter must have 4 axes: {role} {shape}, filter {filter.shape}"
        )
    return geometry(op, shape, filter.shape[:2], stride, padding, dilation, role)


def _mismatch(op: str, problem: str, x: Tensor, filter: Tensor) -> ValueError:
    return ValueError(f"{op}: {problem}: input {x.shape}, filter {filter.shape}")


def _convolve(
    op: str, x: Tensor, filter: Tensor, groups: int, where: Geometry, bias: Tensor | None
) -> Tensor:
    check_fits(op, "bias", bias, (*x.shape[:-3], *where.output, filter.shape[3]))
    result = _core.convolve(
        op, x, filter, groups, where.stride, where.dilation, where.before, where.output
    )
    return result if bias is None else result + bias
