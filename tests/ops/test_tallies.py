"""Counts, histograms and `ufunc.at`, in the forms that atomics give them."""

import math
import operator

import numpy as np
import pytest
from support import (
    assert_bits,
    assert_same,
    edge_values,
    every_pair,
    lacks_arithmetic,
    random_bits,
    random_values,
    whole_numbers,
    with_core,
)

import tensorpy as tp

# Slots that fit in shared memory, slots that do not, and so many that the positions are sorted.
LENGTHS = {"few": 37, "many": 20_011, "sparse": 200_003}
COUNT = 5_003


@pytest.fixture
def atomics():
    device = tp.default_device()
    if device.backend == "cpu" or device.level == "es30":
        pytest.skip("this device has no atomics")


def require_dtype(dtype):
    if lacks_arithmetic(dtype):
        pytest.skip("this device has no doubles")


def check_at(name, target, positions, values, **options):
    x, expected = tp.tensor(target), target.copy()
    getattr(tp, name).at(x, tp.tensor(positions), tp.tensor(values))
    with np.errstate(all="ignore"):
        getattr(np, name).at(expected, positions, values)
    assert_same(x, expected, **options)


AT_ROWS = [
    *(("add", dtype) for dtype in ("float32", "float64", "complex64", "int8", "int32", "int64")),
    *(("maximum", dtype) for dtype in ("float16", "float64", "int16", "uint32", "int64")),
    *(("minimum", dtype) for dtype in ("float32", "uint8", "int32", "uint64", "bool")),
    *[("subtract", "uint64"), ("bitwise_and", "int8"), ("bitwise_or", "uint64")],
    *[("bitwise_xor", "int32"), ("add", "bool"), ("logical_and", "bool"), ("logical_xor", "bool")],
]
AT_ROWS = [(*row, form) for row in AT_ROWS for form in ("few", "many")]
AT_ROWS += [("add", "float32", "sparse"), ("minimum", "int32", "sparse")]


@pytest.mark.broad_except("add-float32-few")
@pytest.mark.parametrize(("name", "dtype", "form"), with_core(AT_ROWS, ("add", "float32", "few")))
def test_at(name, dtype, form, rng):
    require_dtype(dtype)
    draw = whole_numbers if name == "add" and np.dtype(dtype).kind in "fc" else random_values
    length = LENGTHS[form]
    positions = rng.choice(rng.integers(-length, length, COUNT // 3, "int32"), COUNT)
    check_at(name, draw(rng, length, dtype), positions, draw(rng, COUNT, dtype), zero_signs=False)


@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_one_value_serves_all_positions(dtype, rng):
    positions = rng.integers(0, 37, COUNT, "int32")
    check_at("add", np.zeros(37, dtype), positions, np.array(-3, dtype))


@pytest.mark.broad
@pytest.mark.parametrize("dtype", with_core(["float32", "float16", "int8", "uint64"], "float32"))
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_value_for_all_indices_of_an_axis(axis, dtype, rng):
    """It is added or stored by how often each index occurs."""
    values = whole_numbers(rng, (9, 11, 14), dtype)
    indices = rng.integers(-7, 7, (20, 3))
    before = (slice(None),) * axis
    for given in 3, whole_numbers(rng, (9, 11, 7)[axis + 1 :], dtype):
        for write in np.add.at, operator.setitem:
            x, expected = tp.tensor(values), values.copy()
            write(x[::-1, :, ::2], (*before, tp.tensor(indices)), given)
            write(expected[::-1, :, ::2], (*before, indices), given)
            assert_same(x, expected)


@pytest.mark.parametrize("value", [0.1, -0.0, 5e-39, np.inf, np.nan, 3e38])
def test_one_value_is_added_as_its_copies_are(value, atomics, rng):
    old = rng.choice(np.float32([0, -0.0, 1, -np.inf]), 300)
    indices = tp.tensor(rng.integers(0, 200, 2000))
    x, y = tp.tensor(old), tp.tensor(old)
    np.add.at(x, indices, np.float32(value))
    np.add.at(y, indices, np.full(2000, value, "float32"))
    assert_same(x, y.dataSync())


def test_at_reports_a_stray_index_before_a_wrong_shape():
    with pytest.raises(IndexError, match="out of bounds"):
        tp.add.at(tp.ones((3, 2)), np.array([5, 5, 7]), np.ones(3, "float32"))


def test_at_on_a_view_with_a_broadcast_row(rng):
    array, row = whole_numbers(rng, (40, 30)), whole_numbers(rng, 9)
    x, rows = tp.tensor(array), rng.integers(0, 18, 200)
    tp.maximum.at(x[37:2:-2, 3::3], tp.tensor(rows), tp.tensor(row))
    np.maximum.at(array[37:2:-2, 3::3], rows, row)
    assert_same(x, array, zero_signs=False)


@pytest.mark.broad
def test_wider_integers_are_compared_before_they_are_cast(rng):
    values = np.where(rng.random(COUNT) < 0.5, 2**40 - 999, rng.integers(-900, 900, COUNT))
    check_at("minimum", np.zeros(37, "int32"), rng.integers(0, 37, COUNT, "int32"), values)


@pytest.mark.broad
def test_maximum_of_64_bits_goes_by_both_halves(rng):
    values = rng.integers(-2, 2, COUNT) << 32 | rng.integers(0, 2**32, COUNT)
    check_at("maximum", np.full(37, -(2**40)), rng.integers(0, 37, COUNT, "int32"), values)


@pytest.mark.broad_except("add-float32")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["add", "maximum", "minimum", "fmax", "fmin"])
def test_pairs_of_edge_values(name, dtype):
    require_dtype(dtype)
    pairs = np.stack(every_pair(edge_values(dtype)), 1)
    positions = np.arange(pairs.size, dtype="int32") // 2
    target = np.full(len(pairs), -0.0 if name == "add" else 0.5, dtype)
    check_at(name, target, positions, pairs.ravel(), zero_signs=name == "add", may_flush=True)


@pytest.mark.broad
@pytest.mark.parametrize("name", ["add", "minimum"])
def test_other_elements_keep_their_bits(name, rng):
    array = random_bits(rng, COUNT, "float32")
    array[:4] = 1, -0.0, 1e-42, np.nan
    x = tp.tensor(array)
    getattr(tp, name).at(x, tp.tensor([0, 0], dtype=tp.int32), tp.tensor([1.0, 2.0]))
    assert_bits(x[1:], array[1:])


def exact_sums(bins, weights, length):
    return np.array([math.fsum(weights[bins == each].tolist()) for each in range(length)])


@pytest.mark.usefixtures("atomics")
@pytest.mark.broad_except("float32")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_sum_is_rounded_once_however_the_bins_differ(dtype, rng):
    require_dtype(dtype)
    limits, bins = np.finfo(dtype), rng.integers(0, 300, COUNT, "int32")
    # The lowest bins hold subnormals.
    scales = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 40, 300).astype(int)
    weights = np.ldexp(rng.normal(size=COUNT), scales[bins] + rng.integers(0, 12, COUNT))
    weights = weights.astype(dtype)
    expected = exact_sums(bins, weights, 300).astype(dtype)
    for order in (slice(None), rng.permutation(COUNT)):
        assert_bits(tp.bincount(tp.tensor(bins[order]), tp.tensor(weights[order])), expected)


@pytest.mark.gpu
@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_small_weights_count_beside_a_large_one(dtype):
    require_dtype(dtype)
    count, step = 2**19, np.finfo(dtype).eps
    weights = np.full(count + 1, 4 * step / count, dtype)
    weights[0] = 1
    total = tp.bincount(tp.zeros(count + 1, tp.int32), tp.tensor(weights)).item()
    # Without atomics the first partial sums round.
    assert abs(total - (1 + 4 * step)) <= step


@pytest.mark.broad_except("uint8-200")
@pytest.mark.parametrize(
    ("dtype", "length"),
    with_core([("uint8", 200), ("int8", 100), ("int32", 3000), ("int64", 70_000)], ("uint8", 200)),
)
def test_counts(dtype, length, rng):
    values = rng.integers(0, length, 50_021, dtype)
    assert_same(tp.bincount(tp.tensor(values)), np.bincount(values))
    assert_same(tp.bincount(tp.tensor(values), None, 230), np.bincount(values, None, 230))


@pytest.mark.broad
def test_a_group_counts_for_several_rounds(rng):
    values = rng.integers(0, 99, 2_500_003, "int32")
    assert_same(tp.bincount(tp.tensor(values)), np.bincount(values))


@pytest.mark.broad
def test_more_slots_than_one_buffer_may_have(rng):
    """Where a shader's buffers stop at 128 MiB, as llvmpipe's do."""
    length = min(2**23, tp.default_device().max_bytes // 16) + 7
    bins, weights = rng.integers(0, length, COUNT, "int32"), whole_numbers(rng, COUNT)
    bins[:3] = length - 1, length // 2, length // 2 + 1
    expected = np.bincount(bins, weights).astype("float32")
    assert_same(tp.bincount(tp.tensor(bins), tp.tensor(weights)), expected)


@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_negative_values_on_the_device_are_refused(dtype):
    with pytest.raises(ValueError, match="must not be negative"):
        tp.bincount(tp.tensor([3, -128, 5], dtype=dtype), minlength=1000)


@pytest.mark.broad_except("0.1-0.7-1000")
@pytest.mark.parametrize(
    ("low", "high", "count"),
    [(0.1, 0.7, 1000), (-3e20, 1e21, 7), (1000, 1000.01, 100), (-1, 1, 400_000), (0, 1e-36, 10)],
)
def test_samples_beside_an_edge_fall_in_its_bins(low, high, count):
    edges = np.linspace(low, high, count + 1, dtype="float32")
    beside = [np.nextafter(edges, np.float32(end)) for end in (-np.inf, np.inf)]
    beside += [edges + np.float32((high - low) * part) for part in (-1.5, 1.5)]
    x = np.concatenate([edges, *beside, np.float32([np.nan, np.inf, -np.inf, 3e38])])
    assert_same(tp.histogram(tp.tensor(x), edges)[0], np.histogram(x, edges)[0])


@pytest.mark.usefixtures("atomics")
def test_positions_are_made_in_the_kernel_that_counts_them(rng):
    x = tp.tensor(rng.random(COUNT, "float32"))
    with tp.profile() as profile:
        tp.synchronize(tp.histogram(x, 1000, (0.1, 0.7))[0])
    names = [kernel.name for kernel in profile.kernels]
    assert names[:2] == ["clear", "tally"]
    assert len(names) <= 4
    assert profile.downloaded_bytes == 0
