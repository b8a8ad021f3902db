"""Sorting, top_k, and the median and quantiles."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import (
    DTYPES,
    assert_bits,
    assert_same,
    edge_values,
    indices,
    random_bits,
    random_values,
    routed,
    whole_numbers,
)

import tensorpy as tp

# Around a texel, a merged run, the longest row of the network, and a tile of the radix sort.
SHORT = [2, 3, 4, 5, 7, 8, 9, 16, 17, 63, 65, 255, 256]
LONG = [257, 512, 513, 1024, 1025, 2047, 2049, 4095, 4096, 4097, 9001]


def hard_values(rng, shape, dtype="float32"):
    """Any bits, edge cases, and many ties."""
    choices = [
        random_bits(rng, shape, dtype),
        rng.choice(edge_values(dtype), shape),
        whole_numbers(rng, shape, dtype),
    ]
    return np.choose(rng.integers(0, 3, shape), choices)


def stable_order(values, axis=-1, descending=False):
    if descending:
        values = np.negative(values) if values.dtype.kind in "fc" else np.invert(values)
    return np.argsort(values, axis, kind="stable")


def check_sort(values, axis=-1, descending=False):
    expected = np.take_along_axis(values, stable_order(values, axis, descending), axis)
    assert_bits(tp.sort(tp.tensor(values), axis, descending=descending), expected)


def check_argsort(values, axis=-1, descending=False):
    order = tp.argsort(tp.tensor(values), axis, descending=descending)
    assert_same(order, stable_order(values, axis, descending))


CHECKS = [check_sort, check_argsort]


@pytest.mark.core
@pytest.mark.parametrize("check", CHECKS)
def test_short_rows(rng, check):
    for length in SHORT:
        check(hard_values(rng, (37, length)), descending=length % 3 == 0)


@pytest.mark.core
def test_rows_of_several_tiles(rng):
    check_sort(hard_values(rng, (3, 4501), "float16"))


@pytest.mark.parametrize("check", CHECKS)
def test_long_rows(rng, check):
    for length in LONG:
        check(hard_values(rng, (3, length)), descending=length % 3 == 0)


@pytest.mark.parametrize("check", CHECKS)
def test_large_inputs(rng, check):
    check(hard_values(rng, 100_003))
    check(hard_values(rng, (20_000, 8)))


@pytest.mark.thorough
@pytest.mark.parametrize("check", CHECKS)
def test_very_large_inputs(rng, check):
    check(hard_values(rng, 1_100_001))
    check(hard_values(rng, (700, 1500)))


@pytest.mark.parametrize("check", CHECKS)
def test_input_that_has_an_order_already(check):
    ramp = np.arange(5000, dtype="float32")
    for values in (ramp, -ramp, 0 * ramp, ramp % 2):
        check(values)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(
    "dtype",
    [
        dtype
        if dtype in ("float64", "complex64")
        else pytest.param(dtype, marks=pytest.mark.thorough)
        for dtype in DTYPES
    ],
)
def test_dtypes(rng, dtype, check):
    for shape in [(50, 7), (3, 250), (2, 1000), (2, 4500)]:
        for descending in (False, True):
            check(hard_values(rng, shape, dtype), descending=descending)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("axis", [0, -2])
def test_other_axes(rng, check, axis):
    check(hard_values(rng, (9, 20, 3)), axis)


@pytest.mark.parametrize("key", [indices[::-1, 1::2], indices[3:]])
def test_views_of_pending_work(rng, key):
    values = whole_numbers(rng, (20, 30))
    assert_same(tp.sort((tp.tensor(values) + 1)[key]), np.sort((values + 1)[key]))


@routed
def test_nans_are_last_and_zeros_are_equal():
    x = tp.tensor([np.nan, 0.0, 1.0, -0.0])
    assert_same(tp.sort(x), np.float32([0.0, -0.0, 1.0, np.nan]))
    assert_same(tp.sort(x, descending=True), np.float32([1.0, 0.0, -0.0, np.nan]))


@pytest.mark.parametrize("shape", [(0,), (1,), (0, 5), (5, 0), (5, 1)])
def test_nothing_to_sort(rng, shape):
    for check in CHECKS:
        check(random_values(rng, shape))
    assert tp.top_k(tp.zeros(shape), 0).values.shape == (*shape[:-1], 0)


def test_numpys_arguments():
    x = tp.tensor([[3.0, 1.0, 5.0], [2.0, 0.0, 4.0]])
    assert_same(tp.sort(x, None, "mergesort"), np.arange(6, dtype="float32"))
    assert_same(tp.argsort(x, axis=None, kind="stable"), [4, 1, 3, 0, 5, 2])


def test_the_result_is_not_a_view():
    x = tp.ones((5, 1))
    tp.sort(x)[:] = 7
    assert_same(x, np.ones((5, 1), "float32"))


@pytest.mark.parametrize("axis, largest", [(-1, True), (-1, False), (0, True)])
def test_top_k(rng, axis, largest):
    values = hard_values(rng, (12, 40))
    for k in (0, 1, 5, values.shape[axis]):
        result = tp.top_k(tp.tensor(values), k, axis=axis, largest=largest)
        expected = stable_order(values, axis, largest).take(np.arange(k), axis)
        assert_same(result.indices, expected)
        assert_bits(result.values, np.take_along_axis(values, expected, axis))


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_median(rng, axis):
    values = random_values(rng, (4, 6, 5))
    if axis is not None:
        values[1, 2, 3] = np.nan
    for keepdims in (False, True):
        expected = np.median(values, axis, keepdims=keepdims)
        assert_same(tp.median(tp.tensor(values), axis, keepdims=keepdims), expected)


@pytest.mark.thorough
def test_medians_do_not_overflow():
    assert_same(tp.median(np.uint8([250, 255, 0, 255, 251, 1])), np.float32(250.5))
    assert_same(tp.median(np.full(6, 60000, "float16")), np.float16(60000))


@pytest.mark.broad_except("0.3")
@pytest.mark.parametrize(
    "q, axis", [(0.3, None), (1, 1), ([0, 0.25, 0.5, 0.9, 1], 0), ([[0.1], [0.7]], (0, 1))]
)
def test_quantile(rng, q, axis):
    values = random_values(rng, (11, 8, 3))
    if axis is not None:
        values[1, 2, 0] = np.nan
    expected = np.quantile(values, q, axis, keepdims=True).astype("float32")
    x = tp.tensor(values)
    for result in (
        tp.quantile(x, q, axis, keepdims=True),
        tp.percentile(x, np.multiply(q, 100), axis, keepdims=True),
    ):
        np.testing.assert_allclose(result.dataSync(), expected, rtol=0, atol=5e-7, strict=True)


def test_quantiles_of_integers_and_of_nothing():
    assert_same(tp.percentile(np.int8([-128, 127, 127, -128, 0]), 37.5), np.float32(-64))
    assert_same(tp.median(tp.zeros((0, 2)), 0), np.float32([np.nan, np.nan]))


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: tp.sort(x, 1), AxisError, "sort: axis 1"),
        (lambda x: tp.sort(x[0]), AxisError, "sort: axis -1"),
        (lambda x: tp.argsort(x, kind="bubble"), ValueError, "argsort: kind must be"),
        (lambda x: tp.top_k(x, 6), ValueError, "top_k: k must be from 0 to .* 5, not 6"),
        (lambda x: tp.top_k(x, 1.5), TypeError, "top_k: k takes integers"),
        (lambda x: tp.quantile(x, 1.5), ValueError, "quantile: q must be from 0 to 1,"),
        (lambda x: tp.percentile(x, np.nan), ValueError, "percentile: q must be from 0 to 100"),
        (lambda x: tp.quantile(x * 1j, 0.5), TypeError, "quantile: not defined for complex64"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(tp.ones(5))


def test_the_quantiles_0_and_1_are_the_extremes_even_if_infinite():
    values = np.array([3, np.inf, 1, -np.inf, 2], "float32")
    assert_same(tp.quantile(tp.tensor(values), [0, 1]), np.float32([-np.inf, np.inf]))
