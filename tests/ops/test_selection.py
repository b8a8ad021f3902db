"""What selects from long rows, and does not sort them."""

import numpy as np
import pytest
from support import (
    assert_bits,
    assert_same,
    edge_values,
    lacks_arithmetic,
    random_bits,
    whole_numbers,
    with_core,
)

import tensorpy as tp

# Rows of one tile, and of several. Neither begin at whole texels.
SHAPES = {"short": (3, 1_027), "long": (2, 41_003)}
ROWS = [
    (dtype, form)
    for dtype in ("float32", "float64", "float16", "int8", "int32", "int64", "uint64", "bool")
    for form in SHAPES
]
every_row = pytest.mark.parametrize(("dtype", "form"), ROWS)


def with_ties(rng, shape, dtype):
    """Any bits in the first row, and few values, the extreme ones, in the others."""
    array = rng.choice(edge_values(dtype), shape)
    array[0] = random_bits(rng, shape[1], dtype)
    return array


def sorting_order(array, descending=False):
    keys = array if not descending else -array if array.dtype.kind == "f" else ~array
    return np.argsort(keys, kind="stable")


@pytest.mark.broad_except("float32-long")
@pytest.mark.parametrize(("dtype", "form"), with_core(ROWS, ("float32", "long")))
def test_top_k(dtype, form, rng):
    array = with_ties(rng, SHAPES[form], dtype)
    for k, largest in [(50, True), (array.shape[1] // 2, False)]:
        values, indices = tp.top_k(tp.tensor(array), k, largest=largest)
        expected = sorting_order(array, largest)[:, :k]
        assert_same(indices, expected)
        assert_bits(values, np.take_along_axis(array, expected, 1))


@pytest.mark.broad
@every_row
def test_partition(dtype, form, rng):
    """NumPy's unstable sort of float16 can make -inf finite on some processors."""
    array = with_ties(rng, SHAPES[form], dtype)
    x, ascending = tp.tensor(array), np.take_along_axis(array, sorting_order(array), 1)
    for kth in (0, 700, -1):
        indices = tp.argpartition(x, kth).dataSync()
        assert (np.sort(indices) == np.arange(array.shape[1])).all()
        values = np.take_along_axis(array, indices, 1)
        assert_bits(tp.partition(x, kth), values)
        sides = np.split(values, [kth % array.shape[1], kth % array.shape[1] + 1], 1)
        assert_same(
            np.concatenate([np.sort(side, stable=True) for side in sides], 1),
            ascending,
            zero_signs=False,
        )


@pytest.mark.broad_except("float32-long")
@every_row
def test_elements_of_a_rank(dtype, form, rng):
    if lacks_arithmetic(dtype):
        pytest.skip("this device has no doubles")
    array = with_ties(rng, SHAPES[form], dtype)
    array[array != array] = 1
    fractions = [0, 0.01, 0.3, 0.5, 0.9, 1]
    expected = np.quantile(array, fractions, 1, method="lower")
    actual = tp.quantile(tp.tensor(array), fractions, 1, method="lower")
    assert_same(actual, expected, zero_signs=False)


@pytest.mark.broad
@pytest.mark.parametrize("length", [9_000, 9_001])
def test_medians_and_quartiles_of_columns_with_nan(length, rng):
    array = whole_numbers(rng, (length, 4), bound=10_000)
    array[5, 1] = array[::3, 2] = np.nan
    x, quartiles = tp.tensor(array), [0.25, 0.5, 0.75]
    assert_same(tp.median(x, 0), np.median(array, 0))
    assert_same(tp.nanmedian(x, 0), np.nanmedian(array, 0))
    for name in ("quantile", "nanquantile"):
        expected = getattr(np, name)(array, quartiles, 0).astype("float32")
        assert_same(getattr(tp, name)(x, quartiles, 0), expected)


@pytest.mark.broad
def test_a_selected_zero_keeps_its_sign():
    assert_bits(tp.quantile(tp.full(2000, -0.0), 0.5, method="lower"), np.float32(-0.0))


@pytest.mark.broad
def test_partition_along_the_first_of_three_axes(rng):
    array = whole_numbers(rng, (1_500, 2, 3), bound=500)
    values = tp.partition(tp.tensor(array), 40, 0).dataSync()
    assert_same(np.sort(values[:41], 0), np.sort(array, 0)[:41])
    assert_same(values[40], np.sort(array, 0)[40])


@pytest.mark.gpu
@pytest.mark.parametrize("function", [tp.median, lambda x: tp.partition(x, 9)])
def test_long_rows_are_not_sorted(function, rng):
    if tp.default_device().level == "es30":
        pytest.skip("this device has no atomics")
    x = tp.tensor(rng.random(41_003, "float32"))
    with tp.profile() as profile:
        tp.synchronize(function(x))
    names = {kernel.name.split()[0] for kernel in profile.kernels}
    assert "select" in names
    assert "sort" not in names


@pytest.mark.broad
def test_the_top_one_is_the_first_of_its_equals(rng):
    array = whole_numbers(rng, 41_003)
    assert_same(tp.top_k(tp.tensor(array), 1).indices, array.argmax(keepdims=True))


@pytest.mark.broad
def test_what_numpy_2_6_added(rng):
    array = rng.permutation(2000).astype("int32")
    x = tp.tensor(array)
    assert [each.item() for each in tp.minmax(x, initial=(-1, 5))] == [-1, 1999]
    assert tp.top_k(x, 2, mode="smallest").values.tolist() == [0, 1]
    assert tp.partition(x, 3, descending=True)[3] == 1996
    assert x[tp.argpartition(x, [3, 9], descending=True)[9]] == 1990
