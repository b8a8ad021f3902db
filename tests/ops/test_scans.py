"""Running sums and products."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import (
    DTYPES,
    INTEGERS,
    assert_same,
    assert_within_ulps,
    compute,
    indices,
    kernel_names,
    lacks_arithmetic,
    numbered,
    random_values,
    routed,
    whole_numbers,
)

import tensorpy as tp

# Around a texel, a window and a window of windows, in each form of the kernel.
LENGTHS = [5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 257, 1023, 1025, 4096, 4097]


def check_sums(values, axis):
    assert_same(tp.cumsum(tp.tensor(values), axis), np.cumsum(values, axis), zero_signs=False)


@pytest.mark.broad
@pytest.mark.core
def test_vectors(rng):
    for length in [*LENGTHS, 16_384, 16_385, 65_537, 262_145, 1_100_001]:
        check_sums(whole_numbers(rng, length), 0)


@pytest.mark.broad
@pytest.mark.core
def test_rows_begin_anywhere_in_a_window(rng):
    for length in [2, 3, 4, *LENGTHS, 9001]:
        check_sums(whole_numbers(rng, (37, length)), 1)


@pytest.mark.broad
def test_rows_that_span_several_tiles_of_a_group(rng):
    for shape in [(1, 9_000_001), (1801, 5003), (901, 10_007)]:
        check_sums(whole_numbers(rng, shape), 1)


@pytest.mark.broad_except("3")
@pytest.mark.parametrize("inner", [3, pytest.param(4, marks=pytest.mark.core), 130, 132])
def test_columns(rng, inner):
    for length in [2, *LENGTHS]:
        check_sums(whole_numbers(rng, (3, length, inner)), 1)


def check_dtype(rng, dtype, name, shapes):
    for shape, axis in shapes:
        if dtype in INTEGERS:
            values = random_values(rng, shape, dtype) | 1
        elif name == "cumprod":
            units = [1, -1, 1j] if "complex" in dtype else [1, -1]
            values = rng.choice(units, shape).astype(dtype)
        else:
            values = whole_numbers(rng, shape, dtype)
        x = tp.tensor(values)
        result = compute(
            lambda x=x, axis=axis: getattr(tp, name)(x, axis), falls_back=lacks_arithmetic(dtype)
        )
        assert_same(result, getattr(np, name)(values, axis), zero_signs=False)


@pytest.mark.broad_except("bool")
@pytest.mark.parametrize(
    "dtype, name", [("bool", "cumsum"), ("int32", "cumprod"), ("complex128", "cumsum")]
)
def test_some_dtypes(rng, dtype, name):
    check_dtype(rng, dtype, name, [((3, 1500), 1)])


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(rng, dtype, name):
    check_dtype(rng, dtype, name, [((3, 1500), 1), ((70, 4), 0), ((70, 3), 0)])


@pytest.mark.parametrize("dtype", ["int8", "bool", "int32", "float32"])
def test_dtype_argument(rng, dtype):
    values = rng.integers(0, 1000, 50, "int32") * (np.arange(50) > 3).astype("int32")
    assert_same(tp.cumsum(tp.tensor(values), dtype=dtype), np.cumsum(values, dtype=dtype))


@pytest.mark.parametrize("key", [indices[::-1, 1::2], indices[3:, None, :-1]])
def test_views(rng, key):
    values = whole_numbers(rng, (20, 30))
    for axis in (None, 0):
        expected = np.cumsum(values[key].T, axis)
        assert_same(tp.cumsum(tp.tensor(values)[key].T, axis), expected, zero_signs=False)


@pytest.mark.gpu
def test_the_input_is_fused(rng):
    x, y = (tp.tensor(whole_numbers(rng, 12)) for _ in range(2))
    tp.synchronize(x, y)
    assert kernel_names(lambda: tp.cumsum(x * y + 1)) == ["scan"]


def test_long_sums_keep_their_digits(rng):
    values = rng.random(1_000_000, "float32")
    exact = np.cumsum(values, dtype="float64")
    if tp.default_device().backend == "cpu":
        assert_same(tp.cumsum(values), np.cumsum(values))
    else:
        assert_within_ulps(tp.cumsum(values), exact, "float32", 8)


def test_float16_adds_up_in_float32():
    assert_same(tp.cumsum(np.ones(5000, "float16")), np.arange(1, 5001).astype("float16"))


def test_special_values_reach_only_what_follows_in_their_row():
    values = np.full((3, 201), -0.0, "float32")
    values[0, 100], values[0, 150], values[2, 70] = np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_same(tp.cumsum(values, 1), np.cumsum(values, 1))


@pytest.mark.broad
def test_a_product_that_reaches_zero_stays_there():
    values = numbered(2, 300)
    values[1] = [*[1e-10] * 100, *[1e10] * 199, np.inf]
    with np.errstate(all="ignore"):
        assert_same(tp.cumprod(values, 1), np.cumprod(values, 1), may_flush=True)


@pytest.mark.broad
@routed
def test_include_initial():
    assert_same(tp.cumulative_sum([1, 2, 3], include_initial=True), [0, 1, 3, 6])


@pytest.mark.parametrize("shape, axis", [((2, 3), -1), ((0, 3), 0), ((0, 3), 1), ((5, 1), 1)])
def test_initial_values_of_small_shapes(shape, axis):
    values = numbered(*shape, dtype="int64") + 2
    widths = [(0, 0), (0, 0)]
    widths[axis] = (1, 0)
    expected = np.pad(np.cumprod(values, axis), widths, constant_values=1)
    assert_same(tp.cumulative_prod(values, axis=axis, include_initial=True), expected)


def test_a_scalar_is_a_vector_of_one():
    assert_same(tp.cumsum(tp.tensor(3)), [3])


def test_the_result_is_not_a_view():
    x = tp.ones((5, 1))
    tp.cumsum(x, 1)[:] = 7
    assert_same(x, np.ones((5, 1), "float32"))


def test_errors():
    x = tp.ones((2, 3))
    with pytest.raises(ValueError, match=r"cumulative_sum: needs an axis for shape \(2, 3\)"):
        tp.cumulative_sum(x)
    with pytest.raises(AxisError, match="cumprod: axis 2"):
        tp.cumprod(x, 2)
    with pytest.raises(TypeError, match="cumsum: axis takes integers"):
        tp.cumsum(x, (0, 1))
