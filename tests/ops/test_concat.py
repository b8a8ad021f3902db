"""concat and stack: any axis, any count, and any mix of inputs."""

import itertools

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import (
    assert_bits,
    assert_same,
    compute,
    lacks_arithmetic,
    numbered,
    profiled,
    random_bits,
    routed,
    whole_numbers,
    with_core,
)

import tensorpy as tp


@routed
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3, None])
def test_each_axis(axis, rng):
    shape, pieces = [3, 4, 5], []
    for length in (2, 0, 1, 5):
        shape[axis or 0] = length
        pieces.append(random_bits(rng, shape, "float32"))
    result = tp.concat([tp.tensor(piece) for piece in pieces], axis=axis)
    assert_bits(result, np.concatenate(pieces, axis=axis))


# A kernel joins 2, 4 or as many pieces as it has sources, from 3 to 16; more take rounds.
COUNTS = [1, 2, 3, 4, 5, 7, 8, 10, 16, 17, 33, 256, 257, 1500]


@pytest.mark.broad_except("float32-1500")
@pytest.mark.parametrize(
    ("dtype", "count"),
    with_core(itertools.product(["float32", "uint8", "int64"], COUNTS), ("float32", 257)),
)
def test_any_count(dtype, count, rng, routing):
    pieces = [random_bits(rng, (3, length), dtype) for length in rng.integers(1, 6, count)]
    assert_bits(tp.concat([tp.tensor(piece) for piece in pieces], 1), np.concatenate(pieces, 1))


@pytest.mark.gpu
def test_the_count_of_pieces_does_not_reach_the_shader(fresh_device):
    pieces = [tp.tensor(numbered(5 + index % 7)) for index in range(1500)]
    assert profiled(lambda: tp.concat(pieces)).compiles == 1
    assert profiled(lambda: tp.concat(pieces[:777])).compiles == 0


@pytest.mark.parametrize(
    ("dtypes", "result"),
    [
        (["int32", "float32", "bool"], "float32"),
        (["uint8", "int8"], "int16"),
        (["float32", "float64"], "float64"),
    ],
    ids=str,
)
def test_mixed_dtypes_are_promoted(dtypes, result, rng):
    pieces = [whole_numbers(rng, 9, dtype, bound=100) for dtype in dtypes]
    tensors = [tp.tensor(piece) for piece in pieces]
    joined = compute(lambda: tp.concat(tensors), falls_back=lacks_arithmetic(result))
    assert_same(joined, np.concatenate(pieces, dtype=result))


def test_empty_pieces():
    assert_same(tp.concat([tp.zeros((5, 0))] * 3, 1), np.zeros((5, 0), "float32"))
    assert_same(tp.concat([tp.zeros((0, 2)), tp.zeros((0, 3))], 1), np.zeros((0, 5), "float32"))
    assert_same(tp.concat([tp.zeros(0), tp.arange(5), tp.zeros(0)]), numbered(5))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_views_and_lazy_pieces(axis):
    def pieces(a, broadcast_to):
        cube = a[:4, 1:5, 2:]
        spread = broadcast_to(a[0, 0, :4], cube.shape)
        return [cube, cube.T, cube[::-1, ::-1], a[1:, :4, 4:0:-1], cube + 1, spread, cube]

    values = numbered(5, 5, 6)
    result = tp.concat(pieces(tp.tensor(values), tp.broadcast_to), axis)
    assert_same(result, np.concatenate(pieces(values, np.broadcast_to), axis))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_pieces_of_whole_texels(axis, dtype, rng):
    values = random_bits(rng, (6, 96), dtype)

    def join(xp, x):
        return xp.concatenate([x[:, 16:48], x[::-1, :32], x[:, 64:]], axis)

    assert_bits(join(tp, tp.tensor(values)), join(np, values))


def test_arrays_and_lists_among_the_pieces():
    assert tp.concat((tp.tensor([1]), np.array([2, 3]), [4])).tolist() == [1, 2, 3, 4]


def test_large_pieces(rng):
    pieces = [random_bits(rng, (301, columns), "uint8") for columns in (2001, 1, 999)]
    assert_bits(tp.concat([tp.tensor(piece) for piece in pieces], 1), np.concatenate(pieces, 1))


@routed
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_stack(axis, rng):
    pieces = list(random_bits(rng, (3, 4, 5), "float32"))
    assert_bits(tp.stack(map(tp.tensor, pieces), axis=axis), np.stack(pieces, axis))


def test_stack_of_1500_scalars():
    assert_same(tp.stack([tp.tensor(float(value)) for value in range(1500)]), numbered(1500))


@pytest.mark.parametrize(
    ("join", "shapes", "axis", "error", "message"),
    [
        (tp.concat, [], 0, ValueError, "at least one"),
        (tp.stack, [], 0, ValueError, "at least one"),
        (tp.concat, [(2, 3), (2, 4)], 0, ValueError, r"\(2, 3\) and \(2, 4\) \(input 1\)"),
        (tp.concat, [(2, 3), (3,)], 1, ValueError, r"\(2, 3\) and \(3,\)"),
        (tp.stack, [(2,), (3,)], 0, ValueError, r"\(2,\) and \(3,\) differ"),
        (tp.concat, [(2,), (2,)], 1, AxisError, "axis 1"),
        (tp.concat, [(), ()], 0, AxisError, "axis 0"),
        (tp.stack, [(2,), (2,)], -3, AxisError, "axis -3"),
    ],
)
def test_bad_arguments(join, shapes, axis, error, message):
    with pytest.raises(error, match=message):
        join([tp.ones(shape) for shape in shapes], axis)
