"""Rearranging, joining, splitting and padding."""

import numpy as np
import pytest
from support import DTYPE_OF_EACH_SIZE, assert_bits, kernel_names, numbered, random_bits
from support.expressions import check_refused, check_same, check_sharing, evaluate, rows

import tensorpy as tp

X = numbered(3, 4, 5)
MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


@rows("""
    xp.expand_dims(x, 1)
    xp.expand_dims(x, axis=(-1, 0, 2))
    xp.squeeze(x[:1, :, 2:3])
    xp.squeeze(x[:1, :, 2:3], -1)
    x[:1, :1, :1].squeeze()
    xp.flip(x)
    xp.flip(x, axis=(0, -1))
    xp.flipud(x), xp.fliplr(x)
    [xp.rot90(x, k) for k in range(-1, 4)]
    [xp.rot90(x, k, axes=(2, 0)) for k in range(4)]
    xp.moveaxis(x, 0, -1)
    xp.moveaxis(x, (2, 0), (0, 1))
    xp.transpose(x), xp.transpose(x, (1, 0, 2))
    xp.swapaxes(x, 0, -1), x.swapaxes(1, 1)
    xp.ravel(x), x[1:].ravel()
    x.T.ravel(), x[..., ::2].ravel(), x[0, 0, ::-1].ravel(), x[:0].ravel()
    x.flatten()
    xp.ascontiguousarray(x[1])
    xp.ascontiguousarray(x[:, 1]), xp.ascontiguousarray(x[1, 1, 1])
    xp.array(x), xp.copy(x), x.copy(), xp.array(x, ndmin=5)
    xp.array(x, copy=False, ndmin=4)
    xp.atleast_1d(x[0, 0, 0, ...]), xp.atleast_2d(x[1, 0])
    xp.atleast_2d(x[0, 0, 0, ...], x[1, 0], x[2])
    xp.unstack(x, axis=-2)
    xp.split(x, 2, 1)
    xp.split(x, [1, 1, 3, 9], axis=-1)
    xp.split(x, xp.asarray([1, -1]))
    xp.array_split(x, 3, axis=2)
    xp.array_split(x, 5)
    xp.broadcast_arrays(x, x)
    x.real, x.conj()
    xp.tile(x, 1), xp.tile(x, ())
    xp.tile(x[0], (2, 1, 3))
    xp.tile(x.T, 2), xp.tile(x, (0, 2)), xp.tile(x[0, 0, 0], 7)
    xp.roll(x, 7), xp.roll(x.T, -61)
    * xp.roll(x, (1, -2), (0, 2))
    ? xp.roll(x, 2**40 + 1, axis=(1, 2)), xp.roll(x, (1, 2), 1)
    xp.roll(x, 0), xp.roll(x, 4, 1), xp.roll(x[:0], 1, 0), xp.roll(x[0, 0, 0], 1)
    xp.pad(x, 0)
    xp.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0])
    xp.meshgrid(x[0, 0], x[1], indexing="ij")
    xp.meshgrid(x[0, 0], x[0, :, 0], sparse=True)
    xp.meshgrid(x[0, 0])
""")
def test_views_and_copies_are_numpys(row):
    check_same(row, x=X)
    check_sharing(row, X)


@rows("""
    xp.broadcast_arrays(x[:, :1], x[0], x[0, 0, 0])
    xp.broadcast_arrays(), xp.meshgrid()
    xp.broadcast_shapes((3, 1, 0), (4, 1), 1, ())
    xp.stack([x[0], x[2]], axis=-1), xp.stack(x, 1)
    xp.concatenate([x, x[:1]])
    xp.hstack([x, x[:, :1]]), xp.hstack([x[0, 0], x[1, 1, 1]])
    xp.vstack([x[0], x[1, 1]]), xp.vstack([x, x])
    xp.dstack([x, x[..., 0]]), xp.dstack([x[0, 0], x[1, 1]])
    xp.column_stack([x[0], x[1, :, 1]])
    xp.append(x, x[0]), xp.append(x, x[:1], axis=0), xp.append(x, np.float32(0.1))
    xp.shape(x), xp.ndim(x), xp.size(x), xp.size(x, -1), xp.size([[1, 2]]), xp.ndim(1.0)
""")
def test_joins_and_shapes(row):
    check_same(row, x=X)


def test_a_joined_scalar_keeps_its_digits():
    assert_bits(tp.append(np.zeros(5), 0.1), np.append(np.zeros(5), 0.1))
    assert_bits(tp.append(np.zeros(5), [0.1]), np.append(np.zeros(5), [0.1]))
    assert_bits(tp.hstack([np.zeros(5, "uint8"), 300]), np.hstack([np.zeros(5, "uint8"), 300]))


@rows("""
    xp.tile(x, 2)
    xp.roll(x, (1, 1), (0, 31))
    xp.pad(x, [(1, 0)] + [(0, 0)] * 30 + [(0, 2)], "edge")
    xp.tril(x), xp.flip(x), xp.diff(x)
    xp.expand_dims(xp.squeeze(x), tuple(range(30)))
    xp.stack(xp.unstack(x, axis=-1), axis=-1)
""")
@pytest.mark.thorough
def test_rank_32(row):
    check_same(row, x=numbered(2, *[1] * 30, 3))


@pytest.mark.broad_except("edge", "wrap", "symmetric")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "length", [6, *(pytest.param(n, marks=pytest.mark.thorough) for n in (1, 2, 5))]
)
def test_pads_of_every_width(mode, length):
    values = numbered(5, length) + 1
    x = tp.tensor(values)
    for widths in [(0, 1), (length - 1, length - 1), (length, 0), (3 * length + 1, 2 * length)]:
        # Along one axis at a time, and against the periodic extension of each side alone.
        before, after = (np.pad(values, [(0, 0), (n, n)], mode) for n in widths)
        expected = np.hstack([before[:, : widths[0]], after[:, widths[1] :]])
        assert_bits(tp.pad(x, [(0, 0), widths], mode), expected)


@pytest.mark.broad_except("xp.pad(x, 1)")
@rows("""
    xp.pad(x, 1)
    ? xp.pad(x, (2, 0), constant_values=nan)
    xp.pad(x, [(0, 0), (1, 2), (3, 0)], constant_values=x.max())
    ? xp.pad(x, [[1], [0], [2]], constant_values=(7, 8))
    xp.pad(x[0], np.array([[1, 2], [3, 4]]), constant_values=[(1, 2), (3, 4)])
    xp.pad(x[:0], 1, constant_values=3)
    xp.pad(x[:0], [(0, 0), (1, 1), (2, 2)], "wrap")
    xp.pad(x[0, 0, 0], 2)
    ? xp.pad(x[0, 0].astype("int32"), 2, constant_values=-1.7)
    * xp.pad(x.T, 2, "reflect")
    ? xp.pad(x[::-1, ::2], (1, 7), mode="symmetric")
    ? xp.pad(x + 1, (9, 4), "wrap")
    ? xp.pad(x, [(2, 1), (0, 0), (0, 3)], "edge")
""")
def test_pad(row):
    check_same(row, x=X)


def test_pad_widths_by_axis():
    assert_bits(tp.pad(X, {1: 2, -1: (0, 1)}), np.pad(X, [(0, 0), (2, 2), (0, 1)]))


@pytest.mark.parametrize("dtype", [*DTYPE_OF_EACH_SIZE, "bool"])
@rows("""
    xp.pad(x, (1, 2))
    xp.roll(x, 3, 1)
    xp.triu(x, 1)
""")
@pytest.mark.thorough
def test_every_bit_is_kept(row, dtype, rng):
    values = random_bits(rng, (5, 7), dtype)
    assert_bits(evaluate(row, tp, x=tp.tensor(values)), evaluate(row, np, x=values))


@pytest.mark.gpu
@rows("""
    xp.pad(x, 2, "reflect")[1:] * 2
    ? xp.pad(x, 2) + 1
    xp.roll(x, (1, 2), (0, 1)) - x
""")
def test_pad_and_roll_fuse_into_what_reads_them(row):
    x = tp.tensor(numbered(40, 50))
    assert len(kernel_names(lambda: evaluate(row, tp, x=x))) == 1


@rows("""
    xp.expand_dims(x, 4) -> AxisError: expand_dims: axis 4
    xp.expand_dims(x, (0, -5)) -> ValueError: expand_dims: an axis is repeated
    xp.squeeze(x, 1) -> ValueError: squeeze: axis 1 of shape (3, 4, 5)
    xp.flip(x, 1.0) -> TypeError: flip: axis takes integers
    xp.fliplr(x[0, 0]) -> AxisError: fliplr: axis 1
    xp.rot90(x, axes=(0, 1, 2)) -> ValueError: rot90: needs two axes
    xp.moveaxis(x, (0, 1), 0) -> ValueError: moveaxis: source (0, 1) and destination 0
    xp.roll(x, (1, 2), (0, 1, 2)) -> ValueError: roll:
    xp.tile(x, -1) -> ValueError: tile: reps -1
    xp.broadcast_shapes((2,), (3,)) -> ValueError: broadcast_shapes: shapes (2,), (3,)
    xp.broadcast_arrays(x, x.T) -> ValueError: broadcast_arrays: shapes
    xp.split(x, 2) -> ValueError: split: length 3 has no 2 equal sections
    xp.array_split(x, 0) -> ValueError: array_split: needs at least one section
    xp.vstack([]) -> ValueError: vstack: needs at least one tensor
    xp.meshgrid(x, indexing="yx") -> ValueError: meshgrid: indexing
    xp.pad(x, -1) -> ValueError: pad: pad_width must not be negative
    xp.pad(x, 1.0) -> TypeError: pad: pad_width takes integers
    xp.pad(x, (1, 2, 3)) -> ValueError: pad: pad_width of shape (3,)
    xp.pad(x, 1, constant_values=[1, 2, 3]) -> ValueError: pad: constant_values of shape (3,)
    xp.pad(x, 1, "middle") -> ValueError: pad: mode must be one of
    xp.pad(x, 1, "edge", constant_values=1) -> ValueError: pad: constant_values does not apply
    xp.pad(x[:0], 1, "edge") -> ValueError: pad: mode 'edge' cannot extend an empty axis
    xp.pad(x, 2000) -> ValueError: pad: shape (4003, 4004, 4005) passes the limit
""")
def test_refusals(row):
    check_refused(row, x=X)
