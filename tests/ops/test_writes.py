"""Assignment: views write through, overlap is safe, and earlier results keep their values."""

import itertools

import numpy as np
import pytest
from support import (
    DTYPE_OF_EACH_SIZE,
    assert_bits,
    assert_same,
    compute,
    indices,
    lacks_arithmetic,
    numbered,
    random_bits,
    routed,
    with_core,
)

import tensorpy as tp

# Between them: the whole tensor, a run of texels, and fewer elements than the texels they span.
KEYS = [
    indices[...],
    indices[::-1, ::-1],
    indices[3],
    indices[1:-1],
    indices[:, 2],
    indices[5, 7],
    indices[-1, -1],
    indices[1::2, ::3],
    indices[7:2:-2, None, 9:1:-1],
    indices[4:4],
]


@pytest.mark.broad_except("3-float32-into a copy")
@pytest.mark.parametrize("is_shared", [False, True], ids=["in place", "into a copy"])
@pytest.mark.parametrize("dtype", with_core(["uint8", "float32", "complex128"], "uint8"))
@pytest.mark.parametrize("key", KEYS)
def test_assignment_changes_its_target_and_nothing_else(key, dtype, is_shared, rng, routing):
    for shape in [(9, 11), (37, 67)]:
        values = random_bits(rng, shape, dtype)
        original, written = values.copy(), random_bits(rng, values[key].shape, dtype)
        x = tp.tensor(values)
        copy = x.copy() if is_shared else None
        x[key] = tp.tensor(written)
        values[key] = written
        assert_bits(x, values)
        if is_shared:
            assert_bits(copy, original)


@pytest.mark.broad_except("float32")
@pytest.mark.parametrize("dtype", with_core(DTYPE_OF_EACH_SIZE, "uint8"))
def test_elements_that_share_a_texel_do_not_race(dtype, routing):
    values = np.zeros(4099, dtype)
    x = tp.zeros(4099, dtype)
    for fill, step in enumerate([2, 3, 17, 40], start=9):
        x[1::step] = values[1::step] = fill
        assert_bits(x, values)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_write_may_start_and_end_anywhere_in_a_texel(dtype):
    values = np.zeros(83, dtype)
    x = tp.tensor(values)
    for fill, (start, length) in enumerate(itertools.product(range(18), [1, 2, 15, 16, 17, 70])):
        x[start : start + length] = values[start : start + length] = fill
        assert_bits(x, values)


def test_sparse_writes_whose_rows_share_texels():
    values = np.zeros((5, 300, 3), "uint8")
    x = tp.tensor(values)
    x[:, ::299, ::2] = values[:, ::299, ::2] = numbered(5, 2, 2, dtype="uint8") + 1
    assert_bits(x, values)


SOURCES = {
    "scalar": 2.5,
    "NumPy scalar": np.int8(3),
    "list": [1, 2, 3, 4, 5],
    "column": numbered(3, 1),
    "float64 array": np.full(5, 0.1),
    "extra leading ones": numbered(1, 1, 5),
}


@routed
@pytest.mark.parametrize("source", SOURCES)
def test_the_value_is_broadcast_and_cast(source):
    values = numbered(4, 5)
    x = tp.tensor(values)
    x[1:] = values[1:] = SOURCES[source]
    assert_same(x, values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_tensor_is_cast_as_it_is_written(dtype):
    x, source = tp.zeros(8, "int16"), tp.tensor([1.9, -1.9, 300.5, 0, 7], dtype=dtype)
    compute(lambda: x.__setitem__(slice(2, 7), source), falls_back=lacks_arithmetic(dtype))
    assert x.tolist() == [0, 0, 1, -1, 300, 0, 7, 0]


@pytest.mark.broad
@routed
def test_views_write_through_both_ways():
    x = tp.zeros((3, 4))
    row, column, flat = x[0], x.T[1], x.reshape(-1)
    row[1] = 5
    x[2] = 7
    column += 1
    flat[-1] = 9
    assert x.tolist() == [[0, 6, 0, 0], [0, 1, 0, 0], [7, 8, 7, 9]]
    assert (row.tolist(), column.tolist()) == ([0, 6, 0, 0], [6, 1, 8])


@routed
def test_results_already_asked_for_keep_their_values():
    values = numbered(6, 6)
    x = tp.tensor(values)

    def derive(a, concat):
        return [a + 1, +a, a[0, 1], a.sum(axis=0), a @ a, a.T.reshape(-1), concat([a]), a.copy()]

    results = derive(x, tp.concat)
    x[0] = -1
    x *= 2
    for result, expected in zip(results, derive(values, np.concatenate), strict=True):
        assert_same(result, expected)


def test_writing_a_result_leaves_its_inputs_alone():
    values = numbered(20)
    x = tp.tensor(values)
    for result in (+x, tp.real(x), tp.concat([x, x[:0]]), tp.clip(x), x + 0):
        result[3] = -1
        assert result[3].item() == -1
    assert_same(x, values)


def test_a_source_may_change_after_the_write():
    x, source = tp.zeros(8), tp.tensor(numbered(8))
    x[:] = source
    source[2] = -1
    assert_same(x, numbered(8))


def add_transpose(a):
    a += a.T


def shift_forward(a):
    a[1:] = a[:-1]


def shift_backward(a):
    a[:, :-1] = a[:, 1:]


def reverse(a):
    a[...] = a[::-1, ::-1]


def row_from_column(a):
    a[2] = a[:, 3]


def small_overlap(a):
    a[0, 1:6] += a[0, :5]


def spread_one_row(a):
    a -= a[1]


def stencil(a):
    a[1:-1] = a[:-2] + a[2:]


def transpose_onto_itself(a):
    a.T[...] = a


OVERLAPS = [
    *(add_transpose, shift_forward, shift_backward, reverse, row_from_column, small_overlap),
    *(spread_one_row, stencil, transpose_onto_itself),
]


@pytest.mark.broad_except("spread_one_row")
@pytest.mark.parametrize("write", with_core(OVERLAPS, add_transpose, small_overlap))
def test_overlap_acts_as_if_the_input_were_copied_first(write, routing):
    for side in (8, 300):
        values = numbered(side, side)
        x = tp.tensor(values)
        for _ in range(2):
            write(x)
            write(values)
        assert_same(x, values)


def test_swapping_rows_through_a_copy():
    values = numbered(9, 9)
    x = tp.tensor(values)
    x[0], x[1] = x[1].copy(), x[0].copy()
    assert_same(x, values[[1, 0, *range(2, 9)]])


def test_filling_a_tensor_row_by_row_from_itself():
    values = np.ones((200, 33), "int32")
    x = tp.ones((200, 33), "int32")
    for row in range(2, 200):
        x[row] = x[row - 1] + x[row - 2]
        values[row] = values[row - 1] + values[row - 2]
    assert_same(x, values)


@routed
def test_writing_a_0d_tensor():
    x = tp.tensor(1.0)
    x[...] = 2
    x += 1
    x[()] = x * 2
    assert_same(x, np.float32(6))


def test_a_failed_write_changes_nothing():
    x = tp.ones((2, 3), "uint8")
    with pytest.raises(ValueError, match=r"shape \(2,\) does not broadcast to shape \(2, 3\)"):
        x[:] = [1, 2]
    with pytest.raises(OverflowError, match="300"):
        x[0] = 300
    with pytest.raises(TypeError, match="cannot be deleted"):
        del x[0]
    assert_same(x, np.ones((2, 3), "uint8"))


@pytest.mark.gpu
@pytest.mark.core
def test_a_small_write_does_not_copy_the_tensor(fresh_device):
    x = tp.tensor(np.zeros((512, 512), "float32"))
    for row in range(1, 20):
        x[row] = x[row - 1] + 1
    tp.synchronize(x)
    assert tp.memory().peak_bytes < 1.5 * x.nbytes
    assert x[19, 5].item() == 19
