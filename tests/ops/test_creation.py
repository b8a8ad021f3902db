"""Making tensors: from Python values, from arrays of any layout, and from nothing."""

import array
import weakref

import numpy as np
import pytest
from support import (
    DTYPES,
    assert_bits,
    assert_same,
    compute,
    lacks_arithmetic,
    numbered,
    random_bits,
    routed,
    with_core,
)

import tensorpy as tp


@routed
@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (True, "bool"),
        (7, "int64"),
        (2.5, "float32"),
        (1j, "complex64"),
        ([], "float32"),
        ([[], []], "float32"),
        ([True, 2], "int64"),
        ([1, 2.5], "float32"),
        ([[1, 2, 3], [4, 5, 2**62 + 1]], "int64"),
        (((1.0, 2j), (3, 4)), "complex64"),
        (range(9), "int64"),
        (np.float64(0.1), "float64"),
        (np.uint16(9), "uint16"),
        ([np.ones(3), np.zeros(3)], "float64"),
        (array.array("h", [1, -2, 3, 4, 5]), "int16"),
    ],
    ids=str,
)
def test_dtype_follows_the_values(values, dtype):
    assert_bits(tp.tensor(values), np.array(values, dtype))


def test_shape_and_dtype_arguments():
    assert_bits(tp.tensor(range(6), (2, 3), "int16"), numbered(2, 3, dtype="int16"))
    assert_bits(tp.tensor(numbered(3, 4), shape=(-1, 2)), numbered(6, 2))
    assert_bits(tp.tensor([0.1], dtype="float64"), np.array([0.1]))
    assert_bits(tp.tensor([2**64 - 1, 1], dtype=tp.uint64), np.array([2**64 - 1, 1], "uint64"))
    assert_bits(tp.tensor([0, 2, -0.5], dtype=bool), np.array([False, True, True]))


@routed
@pytest.mark.parametrize("size", [1, 100, 10_000, 1_000_000])
@pytest.mark.parametrize("create", [tp.tensor, tp.asarray])
def test_a_tensor_is_a_snapshot_of_its_array(create, size, rng):
    values = random_bits(rng, size, "int32")
    original = values.copy()
    x = create(values)
    values[:] = 0
    assert_bits(x, original)


def test_writing_a_tensor_leaves_its_array_alone():
    values = numbered(3)
    tp.asarray(values)[:] = 9
    assert values.tolist() == [0, 1, 2]


def test_asarray_returns_a_tensor_that_needs_no_conversion():
    x = tp.tensor(numbered(6))
    assert tp.asarray(x) is x
    assert tp.asarray(x, "float32", device=x.device, copy=False) is x
    assert_same(tp.asarray(x, "int32"), numbered(6, dtype="int32"))
    for needs_copy in (
        lambda: tp.asarray(x, "int32", copy=False),
        lambda: tp.asarray([1], copy=False),
    ):
        with pytest.raises(ValueError, match="copy=False"):
            needs_copy()


@pytest.mark.parametrize("copy", [tp.tensor, tp.Tensor.copy, lambda x: tp.asarray(x, copy=True)])
def test_copies_share_no_writes(copy):
    x = tp.tensor(numbered(6))
    y = copy(x)
    x[0] = 7
    y[1] = 8
    assert x.tolist() == [7, 1, 2, 3, 4, 5]
    assert y.tolist() == [0, 8, 2, 3, 4, 5]


@pytest.mark.parametrize("dtype", with_core(DTYPES, "float32", "bool"))
def test_zeros_ones_and_full(dtype, routing):
    for shape in [(), 0, 3, (2, 0, 3), (5, 7), (33, 31)]:
        assert_bits(tp.zeros(shape, dtype), np.zeros(shape, dtype))
        assert_bits(tp.ones(shape, dtype), np.ones(shape, dtype))
        assert_bits(tp.full(shape, 7, dtype), np.full(shape, 7, dtype))


@routed
@pytest.mark.parametrize("size", [3, 100, 4099])
def test_zeros_never_shows_recycled_memory(size):
    tp.synchronize(tp.tensor(np.full(size, 7, "float32")), tp.ones(size))
    assert_bits(tp.zeros(size), np.zeros(size, "float32"))


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (True, "bool"),
        (2**62 + 1, "int64"),
        (-0.0, "float32"),
        (np.inf, "float32"),
        (1 - 2j, "complex64"),
        (np.float64(0.1), "float64"),
        (np.arange(5, dtype="uint8"), "uint8"),
    ],
    ids=str,
)
def test_full_takes_the_dtype_of_its_value(fill, dtype):
    result = tp.full((3, 5), fill)
    expected = np.full((3, 5), fill, dtype)
    assert_bits(result, expected)
    result[0] = expected[0] = 0
    assert_bits(result, expected)


@pytest.mark.broad_except("(7.0,)-float32")
@pytest.mark.parametrize(
    ("bounds", "dtype"),
    with_core(
        [
            ((10,), "int64"),
            ((3, 1000, 7), "int64"),
            ((5, -6, -2), "int64"),
            ((5, 5), "int64"),
            ((5, 0), "int64"),
            ((2**60, 2**60 + 9), "int64"),
            ((7.0,), "float32"),
            ((-3, 40, 0.25), "float32"),
        ],
        ((5, -6, -2), "int64"),
        ((-3, 40, 0.25), "float32"),
    ),
    ids=str,
)
def test_arange(bounds, dtype, routing):
    assert_same(tp.arange(*bounds), np.arange(*bounds, dtype=dtype))


@pytest.mark.broad_except("complex64")
@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((0, 250, 3), "uint8"),
        ((200, 0, -7), "uint8"),
        ((-100, 100, 1), "int8"),
        ((2**24, 2**24 + 50, 1), "int32"),
        ((0, 10, 0.25), "float16"),
        ((0, 10, 0.125), "float64"),
        ((0, 9, 1), "complex64"),
    ],
    ids=str,
)
def test_arange_with_a_dtype(bounds, dtype):
    result = compute(lambda: tp.arange(*bounds, dtype), falls_back=lacks_arithmetic(dtype))
    assert_same(result, np.arange(*bounds).astype(dtype))


def test_attributes(device):
    x = tp.zeros((2, 3, 4), "int16")[:, 1:]
    assert (x.shape, x.ndim, x.size, x.nbytes, len(x)) == ((2, 2, 4), 3, 16, 32, 2)
    assert (x.dtype, x.device, x.disposed) == (np.dtype("int16"), device, False)


def test_a_tensor_can_be_weakly_referenced():
    x = tp.zeros(3)
    reference = weakref.ref(x)
    assert reference() is x
    del x
    assert reference() is None


@pytest.mark.parametrize("bounds", [(100, 200, 0.01), (1000, 1001, 0.001), (1e4, 1e4 + 1, 1e-4)])
def test_arange_of_python_floats_does_not_drift(bounds):
    np.testing.assert_array_max_ulp(tp.arange(*bounds).dataSync(), np.arange(*bounds).astype("f4"))


def test_a_list_is_double_only_if_something_in_it_is():
    assert tp.tensor([np.float32(1), 2.0]).dtype == tp.float32
    assert tp.tensor([tp.arange(3)[1], 0.5]).dtype == tp.float32
    assert tp.tensor([np.float64(1), 2.0]).dtype == tp.float64
