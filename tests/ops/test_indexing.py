"""Indexing with arrays and masks, and the functions that take, put and count by index."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    DTYPE_OF_EACH_SIZE,
    INTEGERS,
    READERS,
    assert_bits,
    assert_same,
    kernel_names,
    numbered,
    profiled,
    random_bits,
    routed,
    whole_numbers,
    with_core,
)

import tensorpy as tp

ALL = slice(None)
ROWS = np.array([3, 0, -1, 3, 2, 2])
MASK = numbered(5, 6) % 3 == 0
KEYS = {
    "list": [1, -1, 1],
    "rows": ROWS,
    "columns": (ALL, ROWS),
    "pairs": (ROWS, ROWS[::-1]),
    "outer": (ROWS[:, None], ROWS),
    "parted by a slice": (ROWS, slice(1, 5, 2), ROWS),
    "parted from an integer": (1, ALL, ROWS),
    "parted by an empty ellipsis": (ALL, ROWS, ..., ROWS),
    "beside an integer": (ALL, 1, ROWS),
    "new axes": (None, ROWS, None, slice(None, None, -1)),
    "mask of rows": MASK[:, 1] | True,
    "mask of two axes": MASK,
    "mask of all": numbered(5, 6, 7) % 5 < 2,
    "trailing mask": (..., np.arange(7) % 2 == 0),
    "mask and array": (MASK, np.arange(10) % 7),
    "true": True,
    "false": (ALL, False),
    "nothing": [],
    "empty mask": np.zeros((5, 0), bool),
    "no true": np.zeros((5, 6), bool),
}


def on_device(key):
    if isinstance(key, tuple):
        return tuple(map(on_device, key))
    return tp.tensor(key) if isinstance(key, np.ndarray) else key


def assert_indexes_like_numpy(base, view, key, tensor_key):
    x = tp.tensor(base)
    expected = base.copy()
    assert_bits(view(x)[tensor_key], view(expected)[key])
    for value in (-1, -numbered(*view(expected)[key].shape, dtype=base.dtype)):
        view(x)[tensor_key] = view(expected)[key] = value
        assert_bits(x, expected)


@pytest.mark.broad_except("rows")
@pytest.mark.parametrize("name", with_core(KEYS, "pairs", "mask of two axes"))
def test_keys_read_and_write(name, routing):
    key = KEYS[name]
    for tensor_key in (key, on_device(key)):
        assert_indexes_like_numpy(numbered(5, 6, 7), lambda x: x, key, tensor_key)


@pytest.mark.broad_except("mask of all")
@pytest.mark.parametrize("name", ["rows", "outer", "mask of two axes", "mask of all"])
def test_keys_on_a_view(name):
    def view(x):
        return x[::-1, 1:7, 2:12:2].transpose(2, 1, 0)

    assert_indexes_like_numpy(numbered(7, 8, 13), view, KEYS[name], on_device(KEYS[name]))


@st.composite
def keys(draw, shape):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    items, axis, arrays = [], 0, 0
    while axis < len(shape):
        length = shape[axis]
        kind = draw(st.sampled_from(["slice", "integer", "array", "mask", "none", "bool", "stop"]))
        if kind == "stop":
            break
        if kind == "mask":
            covered = shape[axis : axis + draw(st.integers(1, 2))]
            items.append(rng.random(covered) < 0.5)
            axis += len(covered) - 1
        elif kind == "array":
            items.append(rng.integers(-length, length, draw(st.sampled_from([(5,), (2, 1), (1,)]))))
        elif kind == "slice":
            items.append(draw(st.slices(length)))
        else:
            items.append({"integer": -1, "none": None, "bool": True}[kind])
        axis += kind not in ("none", "bool")
        arrays += kind in ("array", "mask", "bool")
    items.insert(draw(st.integers(0, len(items))), draw(st.sampled_from([None, ...])))
    return tuple(items)


@pytest.mark.thorough
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(keys((3, 5, 4, 6)))
def test_random_keys(key):
    base = numbered(3, 5, 4, 6, dtype="int32")
    try:
        base[key]
    except IndexError:
        with pytest.raises(IndexError):
            tp.tensor(base)[on_device(key)].dataSync()
    else:
        assert_indexes_like_numpy(base, lambda x: x, key, on_device(key))


@pytest.mark.broad_except("sparse-float32")
@pytest.mark.parametrize("dtype", with_core(DTYPE_OF_EACH_SIZE, "uint8"))
@pytest.mark.parametrize("count", [9, 30_000], ids=["sparse", "dense"])
def test_bits_move_and_the_last_write_wins(dtype, count, rng):
    expected, values = random_bits(rng, 20_011, dtype), random_bits(rng, count, dtype)
    positions = rng.integers(0, expected.size, count)
    positions[:6] = [20_010, 17, 16, 17, 0, 18]
    x, key = tp.tensor(expected), tp.tensor(positions)
    before = x[key]
    assert_bits(before, expected[positions])
    snapshot, old = x.copy(), expected.copy()
    for _ in ("shared with the snapshot", "in place"):
        values = values[::-1]
        x[key] = expected[positions] = values
        assert_bits(x, expected)
    assert_bits(snapshot, old)


@pytest.mark.broad_except("uint64", "uint32")
@pytest.mark.parametrize("dtype", INTEGERS)
def test_indices_of_any_integer_dtype(dtype):
    indices = np.array([0, 5, 99, 127, 3, -100 if dtype[0] == "i" else 1], dtype)
    table = numbered(300)
    for key in (indices, indices.astype(indices.dtype.newbyteorder()), tp.tensor(indices)):
        assert_same(tp.tensor(table)[key], table[indices])


def test_a_result_is_a_copy_and_a_write_may_read_its_target():
    x, expected = tp.arange(40), np.arange(40)
    order = expected[::-1].copy()
    taken = x[order]
    taken[0] = -5
    x[order] = x
    x[x % 2 == 0] += 100
    assert_same(x, order + 100 * (order % 2 == 0))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ([0, 5], r"index 5 is out of bounds for axis 0 of shape \(5, 6\)"),
        ((ALL, np.array([-7])), "index -7 is out of bounds for axis 1"),
        (np.array([2**63 + 1], "uint64"), "out of bounds"),
        (([9], slice(0, 0)), "index 9 is out of bounds"),
        (([0, 1], [0, 1, 2]), r"shapes \(2,\), \(3,\) do not broadcast"),
        (np.ones(6, bool), r"mask of shape \(6,\) does not match shape \(5, 6\)"),
        (([0], [0], [0]), "too many indices"),
        ((..., [0], ...), "one ellipsis"),
        (np.zeros(2), "not an array of float64"),
        (1.0, "not float"),
        ("a", "not str"),
    ],
)
def test_bad_keys_change_nothing(key, message):
    x = tp.tensor(numbered(5, 6))
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 0
    assert_same(x, numbered(5, 6))


def stray_indices(stray=10):
    return tp.tensor([0, 1, 2, 3, 4, stray])


OBSERVERS = {
    **READERS,
    "synchronize": tp.synchronize,
    "synchronize all": lambda y: tp.synchronize(),
    "a later result": lambda y: float((y + 1).sum()),
}


@pytest.mark.parametrize("name", with_core(OBSERVERS, "dataSync"))
@pytest.mark.parametrize("stray", [10, -11, 2**32 + 1])
def test_a_stray_index_on_the_device_raises_by_the_time_of_the_read(name, stray):
    x = tp.arange(10.0)
    with pytest.raises(IndexError, match=r"out of bounds for axis 0 of shape \(10,\)"):
        OBSERVERS[name](x[stray_indices(stray)])
    tp.synchronize()
    assert_same(x + 1, numbered(10) + 1)


@pytest.mark.gpu
@pytest.mark.parametrize("layout", ["dense", "buffer"])
def test_a_stray_index_raises_on_export(layout):
    with pytest.raises(IndexError, match="out of bounds"):
        tp.arange(10.0)[stray_indices()].dataToGPU(layout=layout)


@pytest.mark.core
@pytest.mark.parametrize("key", [slice(0, 6), [0, 1, 2, 3, 4, 5], np.arange(10) < 6], ids=str)
def test_a_stray_index_never_spoils_the_target_of_a_write(key):
    x = tp.arange(10.0)
    with pytest.raises(IndexError):
        x[stray_indices()] = 0
    with pytest.raises(IndexError):
        x[key] += tp.ones(10)[stray_indices()]
    assert_same(x, numbered(10))


@pytest.mark.parametrize("size", [10, 10**5])
@pytest.mark.parametrize("stray", [10**5, -(10**5) - 1, 2**32 + 1])
def test_a_write_of_many_values_checks_its_indices_first(size, stray):
    x = tp.arange(float(size))
    key = stray_indices(stray)
    for values in (tp.ones(6), tp.ones(5)):
        for target, index in ((x, key), (x.reshape(2, -1), (key * 0, key))):
            with pytest.raises(IndexError, match="out of bounds"):
                target[index] = values
    tp.synchronize()
    assert_same(x, numbered(size))


def test_a_stray_index_is_the_first_error_of_a_write():
    stray = stray_indices()
    for shape, key, axis in [
        ((0, 4), stray, 0),
        ((3, 0), (slice(None), stray), 1),
        ((2, 0, 3), (stray * 0, stray), 1),
        ((3, 4), (stray, [0, 1, 2, 3, 7, 0]), 0),
    ]:
        with pytest.raises(IndexError, match=f"out of bounds for axis {axis}"):
            tp.zeros(shape)[key] = 1


@pytest.mark.broad
@pytest.mark.core
def test_one_expression_reads_many_large_tallies(rng):
    """Their slots may stay in buffers, of which a shader can read only so many."""
    length = 2**18
    positions = rng.integers(0, length, (20, 5000), np.uint32)
    counts = [tp.bincount(row, minlength=length) for row in tp.tensor(positions)]
    expected = np.bincount(positions.ravel(), minlength=length)
    assert_same(sum(counts), expected)
    assert_same(sum(counts).argmax(), expected.argmax())


def test_bad_writes():
    x = tp.zeros((5, 6))
    for key in ([0, 1], np.arange(5) < 2):
        with pytest.raises(ValueError, match="does not broadcast"):
            x[key] = tp.ones(5)
        with pytest.raises(ValueError, match="read-only"):
            tp.broadcast_to(x[0], (5, 6))[key] = 1
    with pytest.raises(OverflowError):
        tp.zeros(9, tp.uint8)[[1, 2]] = 256


@pytest.mark.gpu
def test_nothing_is_downloaded_and_gathers_fuse(rng):
    table, pixels = tp.tensor(numbered(256, 3)), tp.tensor(random_bits(rng, (40, 50), "uint8"))
    indices = pixels.astype(tp.int32)
    assert kernel_names(lambda: table[pixels, 0] * 2 + 1) == ["map"]
    assert profiled(lambda: table[indices]).downloaded_bytes == 0
    assert profiled(lambda: table.__setitem__(table > 9, 0)).downloaded_bytes == 0


@pytest.mark.gpu
def test_threads_that_write_to_different_elements_lose_nothing():
    x = tp.zeros(64, tp.int32)

    def count_up(first):
        mine = np.arange(first, 64, 4)
        for _ in range(40):
            x[mine] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    assert_same(x, np.full(64, 40, "int32"))


@pytest.mark.thorough
def test_a_scatter_wider_than_a_storage_block(rng):
    size = min(2**25 + 5, (tp.default_device().max_bytes or 2**30) // 4)
    positions = rng.integers(0, size, size // 200)
    positions[0] = size - 1
    x, expected = tp.zeros(size, tp.uint8), np.zeros(size, "uint8")
    x[positions] = expected[positions] = random_bits(rng, positions.size, "uint8")
    assert_bits(x, expected)


FUNCTIONS = {
    "take flat": lambda xp, x: xp.take(x, [[0, -1], [7, 7]]),
    "take one": lambda xp, x: xp.take(x, 2, axis=1),
    "take wrap": lambda xp, x: xp.take(x, xp.arange(-9, 9), axis=-1, mode="wrap"),
    "take clip": lambda xp, x: xp.take(x, xp.arange(-9, 9), axis=0, mode="clip"),
    "take along": lambda xp, x: xp.take_along_axis(x, xp.arange(10).reshape(5, 2) - 4, axis=1),
    "take along a row": lambda xp, x: xp.take_along_axis(x, xp.arange(6)[None] % 5, axis=0),
    "repeat": lambda xp, x: xp.repeat(x, 3),
    "repeat rows": lambda xp, x: xp.repeat(x.T[::-1], 2, axis=0),
    "repeat nothing": lambda xp, x: xp.repeat(x[:0], 2**40, axis=0),
    "repeat never": lambda xp, x: xp.repeat(x, 0, axis=1),
    "repeat each": lambda xp, x: xp.repeat(x.T, xp.asarray([2, 0, 0, 7, 1]), axis=1),
}


@pytest.mark.broad_except("take along")
@pytest.mark.parametrize("name", with_core(FUNCTIONS, "repeat each"))
def test_functions(name, routing):
    x = numbered(5, 6)
    assert_same(FUNCTIONS[name](tp, tp.tensor(x)), FUNCTIONS[name](np, x))


@pytest.mark.parametrize("shape", [(0, 3), (0, 3, 2), (0, 0)], ids=str)
def test_take_from_no_lines_checks_no_index(shape):
    values = np.zeros(shape, np.float32)
    for indices in ([5], 5, tp.arange(5, 7)):
        assert_same(tp.take(tp.tensor(values), indices, 1), np.take(values, np.array(indices), 1))


def test_an_empty_take_may_clip_to_an_empty_axis():
    values = np.zeros((0, 0), np.float32)
    assert_same(tp.take(tp.tensor(values), [5], 0, mode="clip"), values.take([5], 0, mode="clip"))
    with pytest.raises(IndexError, match="out of bounds"):
        tp.take(tp.zeros((0, 2)), [5], 0, mode="clip")


def test_put_along_axis():
    x, expected = tp.tensor(numbered(5, 6)), numbered(5, 6)
    indices = np.array([[0, 5], [1, 1], [2, 3], [-1, 0], [4, 2]])
    tp.put_along_axis(x, indices, [-1, -2], axis=1)
    np.put_along_axis(expected, indices, [-1, -2], axis=1)
    assert_same(x, expected)


@pytest.mark.broad_except("uniforms-30")
@routed
@pytest.mark.parametrize("count", [0, 30, 5000])
def test_bincount(count, rng):
    bins, weights = rng.integers(0, 37, count), whole_numbers(rng, count)
    assert_same(tp.bincount(tp.tensor(bins)), np.bincount(bins))
    expected = np.bincount(bins, weights, 50).astype("float32")
    assert_same(tp.bincount(tp.tensor(bins), weights, minlength=50), expected)


def test_a_weighted_bin_adds_pairwise():
    count = 2**17
    total = tp.bincount(tp.zeros(count, tp.int32), tp.full(count, 0.1))
    assert_same(total, [np.float32(0.1) * count])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tp.take(x, [0.5]), TypeError, "take: indices must be integers"),
        (lambda x: tp.take(x, [0], axis=2), np.exceptions.AxisError, "take"),
        (lambda x: tp.take(x, [0], mode="near"), ValueError, "mode must be"),
        (lambda x: tp.take(x[:0], [0], mode="clip"), IndexError, "out of bounds"),
        (lambda x: tp.take_along_axis(x, [0]), ValueError, "differ in their axes"),
        (lambda x: tp.repeat(x, -1), ValueError, "must not be negative"),
        (lambda x: tp.repeat(x, [1, 2], axis=0), ValueError, "do not fit"),
        (lambda x: tp.repeat(x, [2**62] * 5, axis=0), ValueError, "limit"),
        (lambda x: tp.bincount(x[0]), TypeError, "must be integers"),
        (lambda x: tp.bincount([-1]), ValueError, "must not be negative"),
        (lambda x: tp.bincount([2**40]), ValueError, "limit"),
        (lambda x: tp.bincount([1], [1, 2]), ValueError, "weights have shape"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(tp.zeros((5, 6)))
