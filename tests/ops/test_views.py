"""Basic indexing, and the other views: reshape, transposes and broadcasts."""

import itertools

import numpy as np
import pytest
from support import assert_same, indices, numbered, routed

import tensorpy as tp

KEYS = [
    indices[()],
    indices[...],
    indices[2],
    indices[-1, -2],
    indices[1, 2, 3],
    indices[1, 2, 3, ...],
    indices[1:3],
    indices[::-1],
    indices[:, ::2, 1::3],
    indices[-2:0:-1, 3, ::-4],
    indices[..., 5],
    indices[None, 1, ..., None, 2:],
    indices[3:3],
    indices[:, 9:],
    indices[-100:100, 100:-100:-1],
    indices[:: 2**40, :: -(2**40)],
    indices[np.int8(1), np.uint64(2) :],
]


@pytest.mark.broad_except("2")
@routed
@pytest.mark.parametrize("key", KEYS)
def test_basic_indexing(key):
    values = numbered(4, 5, 6)
    assert_same(tp.tensor(values)[key], values[key])


@pytest.mark.parametrize("key", KEYS)
def test_indexing_a_lazy_result(key):
    values, row = numbered(4, 5, 6), numbered(6)
    assert_same((tp.tensor(values) * tp.tensor(row))[key], (values * row)[key])


def test_every_slice_of_a_short_axis():
    values = numbered(6)
    x = tp.tensor(values)
    bounds = [None, -7, -6, -2, 0, 1, 5, 6, 7]
    for key in itertools.starmap(slice, itertools.product(bounds, bounds, [None, 2, -1, -4])):
        assert_same(x[key], values[key])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])
def test_a_slice_may_start_and_end_anywhere_in_a_texel(dtype):
    values = numbered(100, dtype=dtype)
    x = tp.tensor(values)
    for start, length in itertools.product(range(18), [2, 3, 4, 15, 16, 17, 64]):
        assert_same(x[start : start + length], values[start : start + length])


def test_views_of_views():
    def chain(a):
        return a[1:, ::-1].T[::2, None][..., 1:].reshape(3, 5, 2)[::-1, 2]

    values = numbered(4, 5, 6)
    assert_same(chain(tp.tensor(values)), chain(values))


def test_a_0d_integer_tensor_is_an_index():
    values = numbered(4, 5)
    x = tp.tensor(values)
    assert_same(x[x[:, 0].argmax()], values[3])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (4, r"index 4 is out of bounds for axis 0 of shape \(4, 5\)"),
        ((0, -6), "index -6 is out of bounds for axis 1"),
        ((0, 0, 0), "too many indices"),
        ((..., ...), "only one ellipsis"),
        (1.0, "float"),
        ("row", "str"),
        ((None,) * 31, "limit of 32 axes"),
    ],
)
def test_a_bad_index_raises_index_error(key, message):
    x = tp.zeros((4, 5))
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 1


RESHAPES = {
    "flatten": (lambda a: a, (-1,)),
    "split and join": (lambda a: a, (2, 10, 6)),
    "ones": (lambda a: a, (1, 20, 1, 6, 1)),
    "strided rows": (lambda a: a[::2], (2, 30)),
    "strided columns": (lambda a: a[..., ::2], (60,)),
    "reversed": (lambda a: a[::-1, ::-1, ::-1], (120,)),
    "split of a transpose": (lambda a: a.T, (2, 3, 5, 2, 2)),
    "join of a transpose": (lambda a: a.T, (30, 4)),
    "join across a gap": (lambda a: a[:, :4], (16, 6)),
    "one element": (lambda a: a[:1, 2:3, 3:4], ()),
}


@routed
@pytest.mark.parametrize("case", RESHAPES)
def test_reshape_is_a_view_just_when_numpy_makes_one(case):
    view, shape = RESHAPES[case]
    values = numbered(4, 5, 6)
    x = tp.tensor(values)
    result, expected = view(x).reshape(shape), view(values).reshape(shape)
    assert_same(result, expected)
    x[...] = values[...] = -1
    assert_same(result, expected)


def test_reshape_arguments():
    x = tp.tensor(numbered(2, 6))
    assert x.reshape(3, 4).shape == x.reshape([3, -1]).shape == tp.reshape(x, (3, 4)).shape
    assert x[:0].reshape(3, 0, 5).shape == (3, 0, 5)
    tp.reshape(x, 12, copy=True)[:] = 0
    assert_same(x, numbered(2, 6))
    with pytest.raises(ValueError, match="needs a copy"):
        x.T.reshape(12, copy=False)


def test_reshaping_a_lazy_broadcast():
    def chain(a, b):
        return (a.T + b).reshape(4, 15)[:, 1::2].T * 2

    a, b = numbered(10, 6), numbered(10)
    assert_same(chain(tp.tensor(a), tp.tensor(b)), chain(a, b))


def test_every_permutation_of_four_axes():
    values = numbered(2, 3, 4, 5)
    x = tp.tensor(values)
    for axes in itertools.permutations(range(4)):
        assert_same(tp.permute_dims(x, axes), values.transpose(axes))


@routed
def test_spellings_of_transpose():
    values = numbered(2, 3, 4)
    x = tp.tensor(values)
    assert_same(x.T, values.T)
    assert_same(x.mT, values.mT)
    assert_same(x.transpose(), values.T)
    assert_same(x.transpose(-1, 0, 1), values.transpose(2, 0, 1))
    assert_same(x.transpose((1, 0, 2)), values.transpose(1, 0, 2))


@routed
@pytest.mark.parametrize(
    ("shape", "target"), [((), (3, 5)), ((5, 1), (2, 5, 7)), ((1,), (0,))], ids=str
)
def test_broadcast_to(shape, target):
    values = numbered(*shape) + 1
    assert_same(tp.broadcast_to(tp.tensor(values), target), np.broadcast_to(values, target))


def test_a_broadcast_view_is_read_only_but_follows_its_base():
    x = tp.zeros(5)
    wide = tp.broadcast_to(x, (2, 5))
    for view in (wide, wide[0], wide.T):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    x[1] = 3
    assert wide.tolist() == [[0, 3, 0, 0, 0]] * 2


@pytest.mark.gpu
def test_making_views_runs_nothing():
    x = tp.tensor(numbered(40, 60))
    with tp.profile() as profile:
        tp.synchronize(x[1:, ::2], x.T, x.reshape(-1), tp.broadcast_to(x, (9, 40, 60)))
    assert (profile.kernels, profile.host_ops, profile.downloaded_bytes) == ([], 0, 0)
